//! The tmpfs at `/`: mount points, links and the few settings that describe the sandbox and not the host.

use std::ffi::CStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use super::parts::Parts;
use super::{MESSAGE_QUEUES, PRIVATE_FOLDERS};
use crate::os::linux::namespaces::HOSTNAME;
use crate::policy::Policy;

const LINKS: [(&str, &str); 6] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/etc/mtab", "/proc/self/mounts"),
];

/// Room for the sandbox's own entries and for copies of loaders. The watchdog counts from what they really take.
const OWN_BYTES: u64 = 64 << 10;
const LOADER_BYTES: u64 = 4 << 20;
const OWN_INODES: u64 = 1024;
/// tmpfs refuses limits near the top of the range, and no host has this much.
const UNREACHABLE: u64 = 1 << 50;

/// The tmpfs's options. Its limits stop a burst that is faster than the watchdog.
pub(super) fn options(policy: &Policy) -> Vec<(&'static CStr, String)> {
    let own_bytes = if policy.programs.is_empty() { OWN_BYTES } else { LOADER_BYTES };
    let size = policy.caps.bytes.into_iter().chain(policy.caps.memory).map(|size| size.0).min();
    let mut options = vec![(c"mode", "0755".into())];
    options.extend(size.map(|size| (c"size", (size.min(UNREACHABLE) + own_bytes).to_string())));
    options.extend(policy.caps.inodes.map(|count| (c"nr_inodes", (count.min(UNREACHABLE) + OWN_INODES).to_string())));
    options
}

/// Must run before any part of the host is attached, so that whatever the paths are, nothing is created there.
pub(super) fn create(policy: &Policy, parts: &Parts) -> io::Result<()> {
    for folder in ["/etc", "/dev/pts", MESSAGE_QUEUES].iter().chain(&PRIVATE_FOLDERS) {
        fs::create_dir_all(folder)?;
    }
    for folder in PRIVATE_FOLDERS {
        fs::set_permissions(folder, Permissions::from_mode(0o1777))?;
    }
    fs::write("/etc/hosts", format!("127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n"))?;
    fs::write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")?;
    for part in &parts.mounts {
        if part.mount.is_folder()? {
            fs::create_dir_all(&part.path)?;
        } else {
            create_parents(&part.path)?;
            File::create(&part.path)?;
        }
    }
    for (link, target) in LINKS {
        symlink(target, link)?;
    }
    for (link, target) in &parts.links {
        create_parents(link)?;
        symlink(target, link)?;
    }
    for alias in &policy.aliases {
        // It fails if the spelling already leads somewhere, as it does through `/lib`.
        let _ = create_parents(&alias.spelled).and_then(|()| symlink(&alias.canonical, &alias.spelled));
    }
    Ok(())
}

fn create_parents(path: &Path) -> io::Result<()> {
    path.parent().filter(|parent| !parent.exists()).map_or(Ok(()), fs::create_dir_all)
}
