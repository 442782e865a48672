//! Ties the lives of the launcher, the init and the session together.

use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpgid, getsid};

use super::process;
use crate::os::Confinement;

/// The pause in which killed processes get to die.
const ROUND: Duration = Duration::from_micros(200);
/// When pid 1 exits the kernel ends whatever is left, so it need not try for long.
const NAMESPACE_PATIENCE: Duration = Duration::from_millis(250);

/// While this lives, the init dies with the launcher. It covers the set-up, which can be long in a large root and
/// leaves nothing to clear up. A launcher that died before it was tied shows on the channel.
pub(crate) struct Tether(());

impl Tether {
    pub(crate) fn to_parent() -> Self {
        let _ = prctl::set_pdeathsig(Signal::SIGKILL);
        Self(())
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        let _ = prctl::set_pdeathsig(None);
    }
}

/// The launcher's hold on what a killed init leaves behind when there is no pid namespace to end with it.
pub(crate) struct Orphans {
    are_adopted: bool,
}

impl Orphans {
    pub(crate) fn adopt(confinement: &Confinement) -> Self {
        // A launcher that took over a shell's process may have children that are no part of the session.
        let is_wanted = matches!(confinement, Confinement::Reduced { .. }) && process::children().is_empty();
        Self { are_adopted: is_wanted && prctl::set_child_subreaper(true).is_ok() }
    }

    pub(crate) fn end(self, _init: Pid) {
        if self.are_adopted {
            end_descendants();
        }
    }
}

/// Kills and reaps the other processes of the pid namespace whose first process this is.
pub(super) fn empty_namespace() {
    assert_eq!(Pid::this().as_raw(), 1, "only in the session's own /proc is every process the session's");
    let start = Instant::now();
    while has_children() && start.elapsed() < NAMESPACE_PATIENCE {
        for other in process::pids().into_iter().flatten().filter(|&pid| pid != Pid::this()) {
            let _ = kill(other, Signal::SIGKILL);
        }
        thread::sleep(ROUND);
    }
}

/// Kills and reaps until this process, a subreaper, has no child left.
///
/// Only its own children and their groups are signalled: their ids cannot be reused until it has reaped them. Each
/// round of deaths hands it the next generation.
pub(super) fn end_descendants() {
    while has_children() {
        for child in process::children() {
            let _ = kill(child, Signal::SIGKILL);
            // A whole group at once cannot be outrun by forking. One in another session holds only descendants.
            if getsid(Some(child)).is_ok_and(|session| Ok(session) != getsid(None))
                && let Ok(group) = getpgid(Some(child))
                && group.as_raw() > 1
            {
                let _ = killpg(group, Signal::SIGKILL);
            }
        }
        thread::sleep(ROUND);
    }
}

/// Reaps the children that have ended, and says whether others remain.
fn has_children() -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WALL)) {
            Ok(WaitStatus::StillAlive) => return true,
            Err(Errno::ECHILD) => return false,
            // EINVAL: reaped, after a real-time signal that nix has no name for.
            Ok(_) | Err(Errno::EINVAL | Errno::EINTR) => {}
            Err(_) => return true,
        }
    }
}
