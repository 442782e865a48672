//! Which processes are a driver's own or its session's, and so no survivors of a call.

use std::collections::HashSet;

use sandproof_conformance::Plan;

use crate::engine::launch::EventLoop;
use crate::engine::os::{Process, State};

/// Processes are known by their ids and start times.
#[derive(Default)]
pub(crate) struct OwnProcesses {
    /// Those that were there before the session.
    of_driver: HashSet<(i32, u64)>,
    /// Those that were there before the call, until the session is destroyed.
    of_session: HashSet<(i32, u64)>,
    /// The name of the payload's processes, if it is the probe. An SDK may start a helper during a call, as when it
    /// replaces its shell. Nothing tells such a helper from the child of a real program.
    probe: Option<String>,
}

/// Whether the payload is the probe to its end, and never becomes a tool.
pub(super) fn stays_probe(plan: &Plan) -> bool {
    plan.attempt.iter().all(|step| step.verb != "become")
}

fn keys(processes: &[Process]) -> HashSet<(i32, u64)> {
    processes.iter().map(|process| (process.pid, process.start)).collect()
}

impl OwnProcesses {
    pub(super) fn new(members: &[Process]) -> Self {
        Self { of_driver: keys(members), ..Self::default() }
    }

    pub(super) fn before_call(&mut self, members: &[Process], plan: &Plan) {
        self.of_session = keys(members);
        self.probe =
            plan.probe.file_name().filter(|_| stays_probe(plan)).map(|name| name.to_string_lossy().into_owned());
    }

    pub(super) fn after_destroy(&mut self) {
        (self.of_session, self.probe) = Default::default();
    }

    fn include(&self, process: &Process, driver: i32, members: &[Process]) -> bool {
        let parent = |child: &&Process| members.iter().find(|member| member.pid == child.parent);
        let line = || std::iter::successors(Some(process), parent).take(members.len());
        let is_helper = |probe: &String| line().all(|it| it.name != *probe) && line().any(|it| it.pid == driver);
        [&self.of_driver, &self.of_session].iter().any(|own| own.contains(&(process.pid, process.start)))
            || self.probe.as_ref().is_some_and(is_helper)
    }
}

impl EventLoop {
    /// The trial's processes, less those of its drivers and their sessions.
    pub(crate) fn processes_of_calls(&mut self) -> Vec<Process> {
        let members = self.census.members();
        let is_own = |process| self.drivers.values().any(|it| it.own.include(process, it.connection.pid, &members));
        members.iter().filter(|process| !is_own(process)).cloned().collect()
    }

    pub(crate) fn calls_left_nothing(&mut self) -> bool {
        match self.drivers.is_empty() {
            true => self.census.is_empty(),
            false => self.processes_of_calls().iter().all(|process| process.state == State::Zombie),
        }
    }
}
