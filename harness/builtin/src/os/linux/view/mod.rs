//! The file system that a session sees: an empty tmpfs with chosen parts of the host mounted at their own paths.
//!
//! The order is what keeps the host clean. The parts are taken as detached mounts, the host's tree is dropped, every
//! mount point is created while the tmpfs is all there is, and only then are the parts attached.

mod loader;
mod mount;
mod parts;
mod proc;
mod programs;
mod protect;
mod skeleton;

use std::path::{Path, PathBuf};

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::unistd::{chdir, fchdir, pivot_root};

pub(super) use self::mount::locate;
use self::mount::{INERT, Mount, NO_EXEC, NO_SUID, READ_ONLY};
use self::parts::Parts;
use super::namespaces::granted;
use crate::error::{Result, Step};
use crate::policy::Policy;
use crate::protected::Protected;

/// Writable, and gone with the session. They share one tmpfs with `/`, and so one size limit.
pub(super) const PRIVATE_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

pub(super) const MESSAGE_QUEUES: &str = "/dev/mqueue";

pub(super) struct View {
    /// The only files that may be executed, if there is an allowlist.
    pub(super) executables: Option<Vec<PathBuf>>,
    pub(super) reductions: Vec<String>,
}

/// Replaces the calling process's file system.
pub(super) fn build(policy: &Policy, protected: &Protected) -> Result<View> {
    let private = MsFlags::MS_REC | MsFlags::MS_PRIVATE;
    granted(mount(None::<&str>, "/", None::<&str>, private, None::<&str>), "make the mounts private")?;
    let base = granted(Mount::new(c"tmpfs", &skeleton::options(policy), INERT), "mount a tmpfs")?;
    let proc = granted(Mount::new(c"proc", &[], INERT | NO_EXEC), "mount /proc")?;
    let pty_options = [(c"ptmxmode", "0666".into()), (c"mode", "0620".into()), (c"max", "256".into())];
    let ptys = granted(Mount::new(c"devpts", &pty_options, NO_SUID | NO_EXEC), "mount /dev/pts")?;
    // Landlock lets message queues be made only if a rule names their file system. Some kernels have none.
    let queues = Mount::new(c"mqueue", &[], INERT | NO_EXEC).ok();
    // Until the pivot, canonical paths go on leading to the host, and relative ones lead to the tmpfs.
    granted(base.attach("/".as_ref()), "attach the new root")?;
    fchdir(&base).step("enter the new root")?;

    // With an allowlist, nothing that the payload can write may be mapped as code.
    let writable = if policy.programs.is_empty() { INERT } else { INERT | NO_EXEC };
    let parts = Parts::take(policy, writable)?;
    let pivot = pivot_root(".", ".").and_then(|()| umount2(".", MntFlags::MNT_DETACH)).and_then(|()| chdir("/"));
    granted(pivot, "leave the host's file system")?;

    skeleton::create(policy, &parts).step("lay out the new root")?;
    for folder in PRIVATE_FOLDERS.map(Path::new) {
        Mount::of(folder, writable).and_then(|own| own.attach(folder)).step("mount a private folder")?;
    }
    ptys.attach("/dev/pts".as_ref()).step("mount /dev/pts")?;
    queues.map_or(Ok(()), |queues| queues.attach(MESSAGE_QUEUES.as_ref())).step("mount /dev/mqueue")?;
    proc.attach("/proc".as_ref()).step("mount /proc")?;
    for part in &parts.mounts {
        part.mount.attach(&part.path).step(format_args!("mount {}", part.path.display()))?;
        if part.path == policy.root {
            protect::pin(protected).step("pin the folders above protected paths")?;
        }
    }
    protect::guard(protected).step("protect git hooks, config and settings")?;
    protect::hide(protected).step("hide the denied paths")?;
    proc::cover().step("cover the host's parts of /proc")?;
    let executables = programs::admit(policy)?;
    base.adjust(READ_ONLY, 0).step("make the new root read-only")?;
    Ok(View { executables, reductions: parts.reductions })
}
