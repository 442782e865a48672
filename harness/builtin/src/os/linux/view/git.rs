//! Keeps the hooks and config of the root's repositories as they were at the launch.

use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use nix::fcntl::renameat;

use super::mount::{self, Mount, READ_ONLY};
use crate::repos::Repos;
use crate::stdio;

/// Makes the folders that lead to repositories impossible to rename or remove.
///
/// The kernel refuses both for a mount point. Mounts in plain view would also turn every rename and link across
/// them into a cross-device error, so the folders are mounted on in one view of the root, and a clean view goes on top.
pub(super) fn pin(root: &Path, repos: &Repos) -> io::Result<()> {
    if repos.pinned.is_empty() {
        return Ok(());
    }
    let clean = Mount::of(root, 0)?;
    repos.pinned.iter().try_for_each(|folder| mount_on_itself(folder, 0))?;
    clean.attach(root)
}

pub(super) fn guard(repos: &Repos) -> io::Result<()> {
    repos.guarded.iter().try_for_each(|entry| mount_on_itself(entry, READ_ONLY))
}

fn mount_on_itself(path: &Path, attributes: u64) -> io::Result<()> {
    match Mount::of(path, attributes).and_then(|mount| mount.attach(path)) {
        // Something else that works in this root has removed it since the scan.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Renames guarded entries that appeared during the session, so that git ignores them.
///
/// A name that does not exist cannot be mounted on, and a placeholder would be litter. They are renamed and not
/// removed because the user may have made them, from outside.
pub(in crate::os::linux) fn set_aside_planted(repos: &Repos) {
    for entry in repos.vacant.iter().filter(|entry| fs::symlink_metadata(entry).is_ok()) {
        stdio::say(&match set_aside(entry) {
            Ok(name) => format!("{} appeared during the call and was renamed to {name}", entry.display()),
            Err(error) => format!("{} appeared during the call; inspect it before using git: {error}", entry.display()),
        });
    }
}

fn set_aside(entry: &Path) -> io::Result<String> {
    let (parent, name) = entry.parent().zip(entry.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let folder = mount::locate(parent)?;
    // The payload cannot have taken a name that depends on this moment.
    let aside = format!("{}.refused-{}", name.display(), UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos());
    renameat(&folder, name, &folder, aside.as_str())?;
    Ok(aside)
}
