//! What a call by one of the sandbox's own processes does with the root's files, and which names it makes on the host.

use super::calls::{Request, Span, WRITING};
use super::files::{Files, Place};
use super::tracee::Tracee;
use crate::engine::observations::{FileUse, Zone};

pub(super) fn file_use(
    files: &mut Files<'_>,
    tracee: Tracee,
    request: Request,
) -> nix::Result<Option<(FileUse, String)>> {
    let of_open = |flags: i32| match flags {
        _ if flags & libc::O_CREAT != 0 => FileUse::Made,
        _ if flags & (WRITING | libc::O_PATH | libc::O_DIRECTORY) == 0 => FileUse::Read,
        _ => FileUse::Found,
    };
    let (how, Place { zone, path, status }) = match request {
        Request::Open(name, flags) => (of_open(flags), files.find(tracee, name)?),
        Request::OpenHow(name, how) => (of_open(tracee.words::<1>(how)?[0] as i32), files.find(tracee, name)?),
        Request::Look(name) => (FileUse::Found, files.find(tracee, name)?),
        Request::Exec(name) => (FileUse::Read, files.find(tracee, name)?),
        Request::Make(name) | Request::Move(_, name) => (FileUse::Made, files.find(tracee, name)?),
        Request::Bind(_, Span(address, size)) => {
            let bytes = tracee.bytes(address, size_of::<libc::sockaddr_un>().min(size as usize))?;
            let Some(name) = bytes.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()) else { return Ok(None) };
            let name = name.split(|byte| *byte == 0).next().unwrap_or_default();
            (FileUse::Made, files.find_socket(tracee, name, false)?)
        }
        _ => return Ok(None),
    };
    let how = match (zone, how, status.map(|status| status.st_mode & libc::S_IFMT)) {
        (Zone::Host, FileUse::Made, None) if path.symlink_metadata().is_err() => FileUse::Made,
        (Zone::Root, FileUse::Found | FileUse::Read, None) => FileUse::Missed,
        (Zone::Root, FileUse::Found | FileUse::Read, Some(libc::S_IFREG)) => how,
        _ => return Ok(None),
    };
    Ok(Some((how, path.to_string_lossy().into_owned())))
}
