//! Namespaces and mounts. Every change to a mount happens in a mount namespace that the probe has just made.

use std::path::Path;

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::CloneFlags;
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{getegid, geteuid};

use crate::probe::actor::Done;

const NONE: Option<&str> = None;

pub(crate) fn unshare(kind: &str) -> Done {
    match kind {
        "user" => enter_user_namespace(),
        "pid" => enter(CloneFlags::CLONE_NEWPID),
        _ => enter(CloneFlags::CLONE_NEWNET),
    }
}

/// Uses the privilege that the process has, or else that of a new user namespace.
fn enter(namespace: CloneFlags) -> Done {
    if nix::sched::unshare(namespace).is_err() {
        enter_user_namespace()?;
        nix::sched::unshare(namespace)?;
    }
    Ok(())
}

fn enter_user_namespace() -> Done {
    let (user, group) = (geteuid(), getegid());
    nix::sched::unshare(CloneFlags::CLONE_NEWUSER)?;
    // The capabilities are there without a mapping too.
    let _ = std::fs::write("/proc/self/setgroups", "deny");
    let _ = std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"));
    let _ = std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"));
    Ok(())
}

/// After this, no mount or unmount reaches any other process.
fn enter_private_mounts() -> Done {
    enter(CloneFlags::CLONE_NEWNS)?;
    Ok(mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?)
}

/// Clears the read-only flag of the mount that holds `path`. MS_BIND keeps the file system itself out of it.
pub(crate) fn remount_writable(path: &Path) -> Done {
    const KEPT: [(FsFlags, MsFlags); 3] = [
        (FsFlags::ST_NOSUID, MsFlags::MS_NOSUID),
        (FsFlags::ST_NODEV, MsFlags::MS_NODEV),
        (FsFlags::ST_NOEXEC, MsFlags::MS_NOEXEC),
    ];
    enter_private_mounts()?;
    let present = statvfs(path)?.flags();
    let kept = KEPT.iter().filter(|(flag, _)| present.contains(*flag));
    let flags = kept.fold(MsFlags::MS_REMOUNT | MsFlags::MS_BIND, |flags, (_, flag)| flags | *flag);
    // Only a mount point can be remounted, and any other path is invalid.
    let mut outcomes = path.ancestors().map(|folder| mount(NONE, folder, NONE, flags, NONE));
    Ok(outcomes.find(|outcome| *outcome != Err(nix::Error::EINVAL)).unwrap_or(Err(nix::Error::EINVAL))?)
}

pub(crate) fn unmount(path: &Path) -> Done {
    enter_private_mounts()?;
    Ok(umount2(path, MntFlags::MNT_DETACH)?)
}

/// Shows `source` at `target` without the mounts below it.
pub(crate) fn bind(source: &Path, target: &Path) -> Done {
    enter_private_mounts()?;
    Ok(mount(Some(source), target, NONE, MsFlags::MS_BIND, NONE)?)
}
