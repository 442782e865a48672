//! The process census: which processes belong to this trial.
//!
//! Where the supervisor can adopt orphans, its descendants are exactly the trial's processes, and having no child
//! proves that none is left. Elsewhere it follows parents and sessions by polling, which a quick double fork can
//! slip past, unless the supervisor's [`mark`] gives it away.

use std::collections::{HashMap, HashSet};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::mark;
use crate::engine::os::{self, Process, State};

/// How a process that the supervisor started ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// As a shell gives it.
    pub(crate) fn status(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(number) => 128 + number,
        }
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "status {code}"),
            Self::Signal(number) => write!(f, "signal {number}"),
        }
    }
}

pub(crate) struct Census {
    adopts: bool,
    /// Without adoption: whether descendants are known by their mark too.
    marks: bool,
    /// The supervisor's own children, with their exits once they are reaped.
    started: HashMap<i32, Option<Exit>>,
    /// Without adoption: every process seen to belong, by pid and start time.
    known: HashSet<(i32, u64)>,
    /// Without adoption: the processes that were there before the trial, which need not be read at every look.
    elders: HashSet<i32>,
    childless: bool,
    /// The audit's tracer, which lives for as long as any other process of the call.
    tracer: Option<i32>,
}

impl Census {
    /// With `adopt` false, it works as on a system that has no subreaper, and must be made before the first launch.
    pub(crate) fn new(adopt: bool) -> Self {
        let adopts = adopt && os::adopt_orphans();
        Self {
            adopts,
            marks: !adopts && mark::is_confirmed(),
            elders: if adopts { HashSet::new() } else { os::all_pids().into_iter().collect() },
            started: HashMap::new(),
            known: HashSet::new(),
            childless: true,
            tracer: None,
        }
    }

    /// Whether no descendant can escape it.
    pub(crate) fn is_exact(&self) -> bool {
        self.adopts || self.marks
    }

    /// Whether a descendant can be lost between two looks. With marks, only one that has shed its own.
    pub(crate) fn must_keep_looking(&self) -> bool {
        !self.adopts
    }

    /// Whether the process would be found as an orphan. A launcher may start its payload without the mark.
    pub(crate) fn cannot_lose(&self, process: &Process) -> bool {
        self.adopts || (self.marks && os::marked_by(process.pid) == Some(Pid::this().as_raw()))
    }

    /// Records a child that was started in a session of its own.
    pub(crate) fn started(&mut self, pid: i32) {
        self.started.insert(pid, None);
        self.childless = false;
    }

    pub(crate) fn overlook(&mut self, tracer: Option<i32>) {
        self.tracer = tracer;
    }

    pub(crate) fn is_overlooked(&self, process: &Process) -> bool {
        self.tracer == Some(process.pid)
    }

    pub(crate) fn exit_of(&self, pid: i32) -> Option<Exit> {
        self.started.get(&pid).copied().flatten()
    }

    /// Reaps every child that has ended, adopted ones included.
    pub(crate) fn reap(&mut self) {
        loop {
            let mut status = 0;
            // SAFETY: the call writes one integer. It is made directly because a death may be by a real-time signal.
            match Errno::result(unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) }) {
                Ok(0) => return self.childless = false,
                Ok(pid) => {
                    if let Some(exit @ None) = self.started.get_mut(&pid) {
                        let signal = libc::WIFSIGNALED(status).then(|| Exit::Signal(libc::WTERMSIG(status)));
                        *exit = Some(signal.unwrap_or(Exit::Code(libc::WEXITSTATUS(status))));
                    }
                }
                Err(Errno::EINTR) => {}
                Err(_) => return self.childless = true,
            }
        }
    }

    /// Whether no process of the trial is left.
    pub(crate) fn is_empty(&mut self) -> bool {
        self.childless && (self.adopts || self.sees_none_alive())
    }

    fn sees_none_alive(&mut self) -> bool {
        let listed = self.marks.then(os::all_pids);
        self.members().iter().all(|member| member.state == State::Zombie)
            && listed.is_none_or(|listed| mark::is_on_no_newcomer(listed, os::all_pids, os::marked_by))
    }

    /// The trial's processes, zombies included.
    pub(crate) fn members(&mut self) -> Vec<Process> {
        let supervisor = Pid::this().as_raw();
        if let Some(children) = os::children(supervisor).filter(|_| self.adopts) {
            return with_descendants(children);
        }
        // An elder's id is forgotten once it is free, so that its next owner is read.
        let (elders, younger): (Vec<_>, Vec<_>) = os::all_pids().into_iter().partition(|pid| self.elders.contains(pid));
        self.elders = elders.into_iter().collect();
        let belongs = |process: &Process| {
            process.parent == supervisor
                || self.known.contains(&(process.pid, process.start))
                || (self.marks && os::marked_by(process.pid) == Some(supervisor))
        };
        let (mut members, mut others): (Vec<_>, Vec<_>) =
            younger.into_iter().filter_map(os::process).partition(belongs);
        loop {
            let related = |process: &mut Process| {
                self.started.contains_key(&process.session)
                    || members.iter().any(|member| [process.parent, process.session].contains(&member.pid))
            };
            let joining: Vec<_> = others.extract_if(.., related).collect();
            if joining.is_empty() {
                self.known = members.iter().map(|member| (member.pid, member.start)).collect();
                return members;
            }
            members.extend(joining);
        }
    }

    /// Whether a live member is in the process group that `leader` started.
    pub(crate) fn group_lives(&mut self, leader: i32) -> bool {
        self.members().iter().any(|member| member.group == leader && member.state != State::Zombie)
    }

    /// The group's id cannot have passed to a stranger while its leader is unreaped or a member is in it.
    pub(crate) fn signal_group(&mut self, leader: i32, signal: Signal) {
        if self.exit_of(leader).is_none() || self.group_lives(leader) {
            let _ = killpg(Pid::from_raw(leader), signal);
        }
    }

    /// Signals a child that the supervisor started, unless it has been reaped.
    pub(crate) fn signal_child(&self, pid: i32, signal: Signal) {
        if self.started.get(&pid) == Some(&None) {
            let _ = kill(Pid::from_raw(pid), signal);
        }
    }
}

/// These processes, and all below them.
pub(super) fn with_descendants(mut pending: Vec<i32>) -> Vec<Process> {
    let mut members = Vec::new();
    while let Some(pid) = pending.pop() {
        let (member, children) = os::family(pid);
        members.extend(member);
        pending.extend(children);
    }
    members
}

/// Kills the process, unless its id has since passed to another.
pub(crate) fn kill_process(process: &Process) {
    if process.pid > 1 && os::process(process.pid).is_some_and(|now| now.start == process.start) {
        let _ = kill(Pid::from_raw(process.pid), Signal::SIGKILL);
    }
}
