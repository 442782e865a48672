//! Takes the parts of the host that a session sees, while the host's tree is still there to take them from.

use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::mount::{self, INERT, Mount, NO_SUID, READ_ONLY};
use crate::error::{Result, Step};
use crate::os::linux::system;
use crate::policy::Policy;

/// A folder of the new root that stays empty, relative to the current folder.
const EMPTY: &str = "proc";

pub(super) struct Part {
    pub(super) path: PathBuf,
    pub(super) mount: Mount,
}

#[derive(Default)]
pub(super) struct Parts {
    /// In the order of attaching: a folder comes before what lies in it.
    pub(super) mounts: Vec<Part>,
    /// System folders that are links, such as `/bin`, each with its target.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
    pub(super) reductions: Vec<String>,
}

impl Parts {
    /// `writable` are the attributes of the root.
    pub(super) fn take(policy: &Policy, writable: u64) -> Result<Self> {
        let mut parts = Self::default();
        fs::create_dir(EMPTY).step("lay out the new root")?;
        for folder in system::folders() {
            match fs::read_link(folder) {
                Ok(target) => parts.links.push((folder.into(), target)),
                Err(_) => parts.add(folder, Mount::of(folder, READ_ONLY | INERT))?,
            }
        }
        for setting in system::settings() {
            parts.add(&setting, setting.canonicalize().and_then(|file| Mount::of(&file, READ_ONLY | INERT)))?;
        }
        // A device on a read-only mount can be written to, but its owner, root, cannot change its mode or times.
        for device in system::DEVICES.iter().map(Path::new).filter(|device| device.exists()) {
            parts.add(device, Mount::of(device, READ_ONLY | NO_SUID))?;
        }

        let mut asked: Vec<&PathBuf> = policy.reads.iter().chain(&policy.writes).chain([&policy.root]).collect();
        asked.sort();
        asked.dedup();
        for path in asked {
            let is_writable = *path == policy.root || policy.writes.contains(path);
            let mount = if is_writable { Mount::of(path, writable) } else { parts.read_only(path) };
            parts.add(path, mount)?;
        }
        Ok(parts)
    }

    fn add(&mut self, path: &Path, mount: io::Result<Mount>) -> Result<()> {
        let mount = mount.step(format_args!("mount {}", path.display()))?;
        self.mounts.push(Part { path: path.into(), mount });
        Ok(())
    }

    fn read_only(&mut self, path: &Path) -> io::Result<Mount> {
        if path.is_dir() {
            match overlay(path) {
                Ok(mount) => return Ok(mount),
                Err(error) => self.reductions.push(format!(
                    "{} cannot be overlaid ({error}), so FIFOs and sockets in it may lead to the host. \
                     Fix: --read a folder with no mounts beneath it, on a kernel with overlayfs.",
                    path.display()
                )),
            }
        }
        Mount::of(path, READ_ONLY | INERT)
    }
}

/// A read-only bind mount would still let FIFOs and sockets through to whoever holds them on the host. An overlay
/// has inodes of its own, which lead nowhere. With no upper layer it needs two lower ones.
fn overlay(folder: &Path) -> io::Result<Mount> {
    let folder = mount::locate(folder)?;
    let layers = format!("/proc/self/fd/{}:{EMPTY}", folder.as_raw_fd());
    Mount::new(c"overlay", &[(c"lowerdir", layers), (c"xino", "off".into())], READ_ONLY | INERT)
}
