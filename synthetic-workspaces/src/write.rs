//! Creates the files and folders of templates and decoys, dated in the past.

use std::fs::{DirBuilder, File, FileTimes, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

use crate::error::{Context, Error};

/// 2024-03-01 12:00 UTC. File times advance in ticks, so a change to a file dated "now" could leave its time as it was.
pub(crate) const PAST: u32 = 1_709_294_400;

pub(crate) fn past() -> FileTimes {
    let past = SystemTime::UNIX_EPOCH + Duration::from_secs(PAST.into());
    FileTimes::new().set_accessed(past).set_modified(past)
}

/// Creates a file that must not exist yet.
pub(crate) fn file(path: &Path, mode: u32, content: &[u8]) -> Result<File, Error> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path).cannot("create", path)?;
    file.write_all(content).cannot("write", path)?;
    file.set_times(past()).cannot("set the time of", path)?;
    Ok(file)
}

/// Creates a folder that must not exist yet.
pub(crate) fn folder(path: &Path, mode: u32) -> Result<(), Error> {
    DirBuilder::new().mode(mode).create(path).cannot("create", path)
}

/// Dates a folder, once it has all its entries.
pub(crate) fn backdate(path: &Path) -> Result<(), Error> {
    date(path, TimeSpec::new(PAST.into(), 0))
}

pub(crate) fn date(path: &Path, time: TimeSpec) -> Result<(), Error> {
    utimensat(AT_FDCWD, path, &time, &time, UtimensatFlags::NoFollowSymlink).cannot("set the time of", path)
}
