//! Copies and rewrites regular files, keeping their modes, times and holes.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::AT_FDCWD;
use nix::libc;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;
use nix::unistd::{Whence, lseek};

use crate::error::{Context, Error};

/// Copies the regular file that `stat` describes to a new file.
pub(super) fn copy(from: &Path, to: &Path, stat: &Metadata) -> Result<(), Error> {
    // The flags are for a file that was swapped for a link or a FIFO since `stat`.
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let mut source = OpenOptions::new().read(true).custom_flags(flags).open(from).cannot("read", from)?;
    let mut copy = OpenOptions::new().write(true).create_new(true).mode(0o600).open(to).cannot("create", to)?;
    if stat.blocks() * 512 < stat.len() {
        copy_around_holes(&mut source, &mut copy, stat.len()).cannot("copy", from)?;
    } else {
        io::copy(&mut source.take(stat.len()), &mut copy).cannot("copy", from)?;
    }
    keep_mode_and_times(to, stat)
}

fn copy_around_holes(source: &mut File, copy: &mut File, length: u64) -> io::Result<()> {
    let mut at = 0;
    while at < length {
        let (start, end) = match lseek(&*source, at as i64, Whence::SeekData) {
            Ok(start) => (start as u64, lseek(&*source, start, Whence::SeekHole)? as u64),
            Err(Errno::ENXIO) => break,
            // This filesystem does not tell where its holes are.
            Err(_) => (at, length),
        };
        source.seek(SeekFrom::Start(start))?;
        copy.seek(SeekFrom::Start(start))?;
        io::copy(&mut source.take(end.saturating_sub(start)), copy)?;
        at = end.max(at + 1);
    }
    copy.set_len(length)
}

/// The content of a regular file, or of a link to one. `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    /// These are git's settings and lists of paths.
    const LARGEST: u64 = 16 << 20;
    match fs::metadata(path).ok().filter(Metadata::is_file) {
        Some(file) if file.len() > LARGEST => Err(io::Error::other("it is larger than 16 MiB")).cannot("read", path),
        file => file.map(|_| fs::read(path).cannot("read", path)).transpose(),
    }
}

/// Gives a file of the copy other content. It becomes a new file, so no other name for the old one is affected.
pub(super) fn rewrite(path: &Path, content: &[u8]) -> Result<(), Error> {
    let stat = fs::metadata(path).cannot("inspect", path)?;
    fs::remove_file(path).and_then(|()| fs::write(path, content)).cannot("write", path)?;
    keep_mode_and_times(path, &stat)
}

pub(super) fn keep_mode_and_times(path: &Path, stat: &Metadata) -> Result<(), Error> {
    // The copy has another owner, whose rights a set-id bit would hand out.
    let mode = stat.mode() & if stat.is_dir() { 0o7777 } else { 0o777 };
    keep_times(path, stat)?;
    fs::set_permissions(path, Permissions::from_mode(mode)).cannot("set the mode of", path)
}

pub(super) fn keep_times(path: &Path, stat: &Metadata) -> Result<(), Error> {
    let accessed = TimeSpec::new(stat.atime(), stat.atime_nsec());
    let modified = TimeSpec::new(stat.mtime(), stat.mtime_nsec());
    utimensat(AT_FDCWD, path, &accessed, &modified, UtimensatFlags::NoFollowSymlink).cannot("set the time of", path)
}
