//! Makes a used tree as good as new, and keeps those of its files and folders that nothing but their content tells from
//! new ones.
//!
//! Every call is relative to an open folder, and none follows a link or enters a mount.

use std::collections::HashMap;
use std::ffi::{CString, OsStr};
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use nix::dir::Dir;
use nix::fcntl::{OFlag, openat};
use nix::libc::mode_t;
use nix::sys::stat::{Mode, fchmod, mkdirat};
use nix::unistd::{getegid, geteuid};

use super::layout::Entry;
use crate::remove::remove_from;
use crate::{os, write};

/// A folder that has grown past this would slow every later trial.
const LARGEST_FOLDER: u64 = 4096;

/// Leaves the first of `entries` holding the others and nothing else, all dated in the past.
pub(super) fn renew(entries: &[Entry]) -> io::Result<()> {
    let top = entries.first().ok_or(io::ErrorKind::InvalidInput)?;
    let above = os::open_in_place(top.path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
    let mut inside = HashMap::<_, Vec<_>>::new();
    for entry in entries {
        inside.entry(entry.path.parent().map(Path::as_os_str)).or_default().push(entry);
    }
    Renewal { inside, owner: (geteuid().as_raw(), getegid().as_raw()) }.renew(&above.into(), top)
}

/// Whether the kind, mode, size and time of the entry are still as [`renew`] left them.
pub(super) fn looks_renewed(entry: &Entry) -> bool {
    entry.path.symlink_metadata().is_ok_and(|stat| fits(entry, &stat) && stat.mtime() == i64::from(write::PAST))
}

fn fits(Entry { mode, text, .. }: &Entry, stat: &Metadata) -> bool {
    let has_shape = match text {
        Some(text) => stat.is_file() && stat.len() == text.len() as u64 && stat.nlink() == 1,
        None => stat.is_dir() && stat.len() <= LARGEST_FOLDER,
    };
    has_shape && stat.mode() & 0o7777 == *mode
}

struct Renewal<'a> {
    /// By folder.
    inside: HashMap<Option<&'a OsStr>, Vec<&'a Entry>>,
    owner: (u32, u32),
}

impl Renewal<'_> {
    fn renew(&self, above: &File, entry: &Entry) -> io::Result<()> {
        let open = self.reopen(above, entry).map_or_else(|| replace(above, entry), Ok)?;
        match &entry.text {
            Some(text) => open.write_all_at(text.as_bytes(), 0)?,
            None => self.fill(&open, &entry.path)?,
        }
        open.set_times(write::past())
    }

    /// The file or folder, if it can stay.
    fn reopen(&self, above: &File, entry: &Entry) -> Option<File> {
        let open = File::from(os::open_plain(above.as_fd(), name(&entry.path), entry.text.is_some())?);
        let stat = open.metadata().ok()?;
        (fits(entry, &stat) && (stat.uid(), stat.gid()) == self.owner).then_some(open)
    }

    fn fill(&self, folder: &File, path: &Path) -> io::Result<()> {
        let wanted = self.inside.get(&Some(path.as_os_str())).map_or(&[][..], Vec::as_slice);
        let names: Vec<_> = wanted.iter().map(|entry| name(&entry.path).as_bytes()).chain([&b"."[..], b".."]).collect();
        for found in Dir::from_fd(folder.try_clone()?.into())?.into_iter().collect::<Result<Vec<_>, _>>()? {
            if !names.contains(&found.file_name().to_bytes()) {
                remove_from(folder.as_fd(), path, found.file_name().to_owned(), found.file_type())?;
            }
        }
        wanted.iter().try_for_each(|entry| self.renew(folder, entry))
    }
}

fn replace(above: &File, Entry { path, mode, text }: &Entry) -> io::Result<File> {
    let (name, mode) = (name(path), Mode::from_bits_truncate(*mode as mode_t));
    remove_from(above.as_fd(), path.parent().unwrap_or(path), CString::new(name.as_bytes())?, None)?;
    let access = match text {
        Some(_) => OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL,
        None => mkdirat(above, name, mode).map(|()| OFlag::O_DIRECTORY)?,
    };
    let open = openat(above, name, access | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, mode)?;
    fchmod(&open, mode)?;
    Ok(open.into())
}

fn name(path: &Path) -> &OsStr {
    path.file_name().unwrap_or_default()
}
