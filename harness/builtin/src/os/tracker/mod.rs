//! Finds and ends every process of a session on a system that has neither pid namespaces nor a subreaper.
//!
//! The `tree` follows parents and sessions by polling, and so misses a daemon that detaches between two polls. The
//! `keeper` asks the kernel which processes are in the sandbox, and misses none, but the payload can kill it.

mod keeper;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod tree;

use std::collections::HashSet;
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::unistd::Pid;

use self::keeper::{Answer, Keeper};
pub(super) use self::tree::Tree;
use super::host::table;

/// How long the keeper goes on killing.
const PATIENCE: Duration = Duration::from_secs(3);
/// The pause in which killed processes get to die.
const ROUND: Duration = Duration::from_millis(1);

/// A process that is no zombie.
#[derive(Clone, Copy)]
pub(super) struct Running {
    pub(super) pid: Pid,
    /// With the pid, this tells a process from a later one that was given the same number.
    pub(super) start: u64,
    pub(super) parent: Pid,
}

/// Why a process of the session may be left.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Doubt {
    #[error("the sandbox does not tell its own processes from others")]
    NoBoundary,
    #[error("the helper that finds the session's processes was killed or stopped")]
    KeeperLost,
    #[error("the session's processes kept appearing, or did not die")]
    Unfinished,
}

/// Held by the init, which must lead its session.
pub(super) struct Tracker {
    tree: Tree,
    keeper: Keeper,
}

impl Tracker {
    /// Call it before the payload is forked.
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { tree: Tree::of_session(Pid::this(), table::pids()), keeper: Keeper::new()? })
    }

    /// Call it in the payload's process, once that is confined and before its program starts.
    pub(super) fn start_keeper(&self) -> io::Result<()> {
        self.keeper.start()
    }

    /// Looks for new descendants. The first call waits until the keeper has started.
    pub(super) fn refresh(&mut self) {
        if let Some(keeper) = self.keeper.await_start() {
            self.tree.exclude(keeper.pid);
        }
        self.tree.refresh();
    }

    /// Ends the session's processes, and then the keeper.
    pub(super) fn end(mut self) -> Result<(), Doubt> {
        self.refresh();
        // First, so that the payload has had its last chance to stop the keeper.
        self.tree.end();
        let outcome = if self.keeper.is_started()? { self.sweep() } else { Ok(()) };
        if let Some(keeper) = self.keeper.process() {
            self.tree.include(keeper);
            self.tree.end();
        }
        outcome
    }

    /// Has the keeper try every process that is younger than the session, until none is in the sandbox.
    fn sweep(&mut self) -> Result<(), Doubt> {
        let (start, mut gone_before) = (Instant::now(), HashSet::new());
        loop {
            let (mut has_killed, mut gone) = (false, HashSet::new());
            for pid in self.tree.candidates() {
                // macOS lets anyone signal a zombie, so one would pass for a member.
                match if table::running(pid).is_some() { self.keeper.kill(pid)? } else { Answer::Gone } {
                    Answer::Killed => has_killed = true,
                    Answer::Gone if !gone_before.contains(&pid) => drop(gone.insert(pid)),
                    // Later rounds must be short, or on a busy machine some stranger would end during each.
                    Answer::Gone | Answer::Outside => self.tree.exclude(pid),
                }
            }
            // One that has ended since the listing may have left a child that only the next listing has.
            if !has_killed && gone.is_empty() {
                return Ok(());
            } else if start.elapsed() > PATIENCE {
                return Err(Doubt::Unfinished);
            } else if has_killed {
                thread::sleep(ROUND);
            }
            gone_before = gone;
        }
    }
}
