//! Renames protected entries that appeared during the session, so that nothing on the host takes them up.
//!
//! A name that does not exist cannot be mounted on, a Seatbelt rule knows only one spelling of it, and a placeholder
//! would be litter. They are renamed and not removed because the user may have made them, from outside.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use nix::fcntl::renameat;

use super::Protected;
use crate::stdio;

/// Opens a folder, and fails if a link lies on the way.
type OpenFolder = fn(&Path) -> io::Result<OwnedFd>;

impl Protected {
    /// Call it once no process of the session is left.
    pub(crate) fn set_aside_planted(&self, open_folder: OpenFolder) {
        for vacant in &self.vacant {
            // No link lay on the way at the launch. One that does now could lead anywhere, later if not yet.
            let way: Vec<_> = vacant.ancestors().take_while(|step| *step != self.root).collect();
            let is_planted =
                |step: &&Path| fs::symlink_metadata(step).is_ok_and(|it| it.is_symlink() || step == vacant);
            let Some(entry) = way.into_iter().rev().find(is_planted) else { continue };
            stdio::say(&match set_aside(entry, open_folder) {
                Ok(name) => format!("{} appeared during the call and was renamed to {name}", entry.display()),
                Err(error) => {
                    format!("{} appeared during the call; inspect it before you go on: {error}", entry.display())
                }
            });
        }
    }
}

fn set_aside(entry: &Path, open_folder: OpenFolder) -> io::Result<String> {
    let (parent, name) = entry.parent().zip(entry.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let folder = open_folder(parent)?;
    // The payload cannot have taken a name that depends on this moment.
    let aside = format!("{}.refused-{}", name.display(), UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos());
    renameat(&folder, name, &folder, aside.as_str())?;
    Ok(aside)
}
