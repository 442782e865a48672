//! Follows a path as the kernel will for the tracee: from its root, folder or descriptor, through its mounts and links.

use std::ffi::OsStr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use nix::errno::Errno;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, open, openat, openat2, readlinkat};
use nix::sys::stat::{Mode, fstat};
use nix::sys::statfs::{PROC_SUPER_MAGIC, fstatfs};

use super::tracee::Tracee;

const HANDLE: OFlag = OFlag::O_PATH.union(OFlag::O_CLOEXEC);
const MOST_LINKS: usize = 40;

/// As far as a path leads.
pub(super) struct Resolved {
    /// The file itself, or the last thing on the way to it that exists.
    pub(super) reached: OwnedFd,
    /// The rest of the way. Empty if the file exists.
    pub(super) missing: PathBuf,
}

/// A path that a tracee has given, and how it is to be read.
pub(super) struct Lookup<'a> {
    pub(super) tracee: Tracee,
    pub(super) start: i32,
    pub(super) path: &'a [u8],
    pub(super) follow: bool,
    /// Whether `start` also stands for `/`.
    pub(super) start_is_root: bool,
}

fn handle(path: &str) -> nix::Result<OwnedFd> {
    open(path, HANDLE, Mode::empty())
}

/// The names of a path, the first one last.
fn names(path: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    path.rsplit(|byte| *byte == b'/').filter(|name| !name.is_empty()).map(<[u8]>::to_vec)
}

fn identity(file: impl AsFd) -> nix::Result<(u64, u64)> {
    fstat(file).map(|status| (status.st_dev, status.st_ino))
}

impl Lookup<'_> {
    fn start(&self) -> nix::Result<OwnedFd> {
        if self.start == libc::AT_FDCWD {
            return handle(&self.tracee.entry("cwd"));
        }
        let found = handle(&self.tracee.entry(format_args!("fd/{}", self.start)));
        found.map_err(|error| if error == Errno::ENOENT { Errno::EBADF } else { error })
    }

    fn root(&self) -> nix::Result<OwnedFd> {
        if self.start_is_root { self.start() } else { handle(&self.tracee.entry("root")) }
    }

    pub(super) fn resolve(&self) -> nix::Result<Resolved> {
        let mut reached = if self.path.starts_with(b"/") { self.root()? } else { self.start()? };
        let mut pending: Vec<_> = names(self.path).collect();
        // Most paths have no link or `..` before their last name, and one call covers all that.
        if let [_, folders @ ..] = &pending[..]
            && !folders.is_empty()
        {
            let way = folders.iter().rev().map(Vec::as_slice).collect::<Vec<_>>().join(&b'/');
            let plainly = ResolveFlag::RESOLVE_BENEATH | ResolveFlag::RESOLVE_NO_SYMLINKS;
            if let Ok(folder) = openat2(&reached, &way[..], OpenHow::new().flags(HANDLE).resolve(plainly)) {
                reached = folder;
                pending.truncate(1);
            }
        }
        let (follow, mut links) = (self.follow || self.path.ends_with(b"/"), 0);
        while let Some(name) = pending.pop() {
            if name == b".." && identity(&reached)? == identity(self.root()?)? {
                continue;
            }
            let next = match openat(&reached, &name[..], HANDLE | OFlag::O_NOFOLLOW, Mode::empty()) {
                Ok(next) => next,
                Err(Errno::ENOENT | Errno::ENOTDIR | Errno::EACCES | Errno::ENAMETOOLONG) => {
                    let rest = pending.iter().chain([&name]).rev();
                    return Ok(Resolved { reached, missing: rest.map(|name| OsStr::from_bytes(name)).collect() });
                }
                Err(error) => return Err(error),
            };
            if (pending.is_empty() && !follow) || fstat(&next)?.st_mode & libc::S_IFMT != libc::S_IFLNK {
                reached = next;
                continue;
            }
            links += 1;
            if links > MOST_LINKS {
                return Err(Errno::ELOOP);
            }
            reached = self.through_link(reached, &name, &mut pending)?;
        }
        Ok(Resolved { reached, missing: PathBuf::new() })
    }

    /// Gives the place to go on from, and adds to `pending` what the link says.
    fn through_link(&self, folder: OwnedFd, name: &[u8], pending: &mut Vec<Vec<u8>>) -> nix::Result<OwnedFd> {
        if fstatfs(&folder)?.filesystem_type() == PROC_SUPER_MAGIC {
            match name {
                // Read by the tracer, these would lead to the tracer.
                b"self" | b"thread-self" => return handle(&self.tracee.entry("")),
                b"mounts" | b"net" => {}
                // The other links of /proc lead to an open file, whatever their text says.
                _ => return openat(&folder, name, HANDLE, Mode::empty()),
            }
        }
        let text = readlinkat(&folder, name)?.into_vec();
        pending.extend(names(&text));
        if text.starts_with(b"/") { self.root() } else { Ok(folder) }
    }
}
