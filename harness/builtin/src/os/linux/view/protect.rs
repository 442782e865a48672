//! Keeps the protected parts of the root as they were at the launch, and the denied ones out of sight.

use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::mount::{INERT, Mount, READ_ONLY};
use crate::protected::Protected;

/// Makes the folders that lead to them impossible to rename or remove.
///
/// The kernel refuses both for a mount point. Mounts in plain view would also turn every rename and link across
/// them into a cross-device error, so the folders are mounted on in one view of the root, and a clean view goes on top.
pub(super) fn pin(protected: &Protected) -> io::Result<()> {
    if protected.pinned.is_empty() {
        return Ok(());
    }
    let clean = Mount::of(&protected.root, 0)?;
    protected.pinned.iter().try_for_each(|folder| mount_on_itself(folder, 0))?;
    clean.attach(&protected.root)
}

pub(super) fn guard(protected: &Protected) -> io::Result<()> {
    protected.guarded.iter().try_for_each(|entry| mount_on_itself(entry, READ_ONLY))
}

/// Covers each hidden entry with one that nobody may open. An empty file would be taken for the real one, and
/// committed in its place.
pub(super) fn hide(protected: &Protected) -> io::Result<()> {
    if protected.hidden.is_empty() {
        return Ok(());
    }
    let (file, folder) = (Path::new("/dev/.denied-file"), Path::new("/dev/.denied-folder"));
    fs::File::options().write(true).create_new(true).mode(0o000).open(file)?;
    fs::DirBuilder::new().mode(0o000).create(folder)?;
    let is_outermost = |entry: &&PathBuf| !entry.ancestors().skip(1).any(|parent| protected.hidden.contains(parent));
    protected
        .hidden
        .iter()
        .filter(is_outermost)
        .try_for_each(|entry| Mount::of(if entry.is_dir() { folder } else { file }, READ_ONLY | INERT)?.attach(entry))
}

fn mount_on_itself(path: &Path, attributes: u64) -> io::Result<()> {
    match Mount::of(path, attributes).and_then(|mount| mount.attach(path)) {
        // Something else that works in this root has removed it since the scan.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
