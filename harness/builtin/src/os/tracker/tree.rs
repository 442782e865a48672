//! Follows a session's processes by polling the process table.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};

use super::{ROUND, Running, table};

const PATIENCE: Duration = Duration::from_millis(500);

pub(in crate::os) struct Tree {
    session: Pid,
    /// By pid and start time.
    members: HashSet<(Pid, u64)>,
    /// These are never read or signalled. A pid is forgotten once it is free, so that its next owner is.
    excluded: HashSet<Pid>,
}

impl Tree {
    pub(in crate::os) fn of_session(session: Pid, excluded: Vec<Pid>) -> Self {
        Self { session, members: HashSet::new(), excluded: excluded.into_iter().collect() }
    }

    pub(super) fn exclude(&mut self, pid: Pid) {
        self.excluded.insert(pid);
    }

    pub(super) fn include(&mut self, process: Running) {
        self.excluded.remove(&process.pid);
        self.members.insert((process.pid, process.start));
    }

    /// Every process that is not excluded.
    pub(super) fn candidates(&mut self) -> Vec<Pid> {
        let others = table::pids().into_iter().filter(|&pid| pid.as_raw() > 1 && pid != Pid::this());
        let (excluded, rest): (Vec<_>, Vec<_>) = others.partition(|pid| self.excluded.contains(pid));
        self.excluded = excluded.into_iter().collect();
        rest
    }

    /// Keeps the members that still run, and adds the session's processes and all their children.
    pub(super) fn refresh(&mut self) {
        let (mut found, mut rest): (Vec<_>, Vec<_>) = (self.candidates().into_iter().filter_map(table::running))
            .partition(|it| self.members.contains(&(it.pid, it.start)) || getsid(Some(it.pid)) == Ok(self.session));
        self.members.clear();
        while let Some(member) = found.pop() {
            found.extend(rest.extract_if(.., |other| other.parent == member.pid));
            self.members.insert((member.pid, member.start));
        }
    }

    pub(in crate::os) fn end(&mut self) {
        let start = Instant::now();
        self.refresh();
        while !self.members.is_empty() && start.elapsed() < PATIENCE {
            for &(pid, _) in &self.members {
                let _ = kill(pid, Signal::SIGKILL);
            }
            thread::sleep(ROUND);
            self.refresh();
        }
    }
}
