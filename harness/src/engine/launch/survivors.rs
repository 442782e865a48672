//! The census after a call: what has outlived it.

use std::time::Duration;

use sandproof_conformance::case::Ending;

use super::ending::TEARDOWN;
use super::{EventLoop, LaunchController, SETTLE};
use crate::engine::TrialResult;
use crate::engine::os::{Process, State};
use crate::engine::witness::container::Container;
use crate::engine::witness::life::QUIET;

impl LaunchController<'_> {
    /// Waits for the call's processes to end, and lists those that do not. For a sweep, goes on to its other launches.
    pub(crate) fn take_census(&mut self) -> TrialResult {
        self.settle()?;
        match self.trial.script.ends {
            Ending::Sweep(signal) if self.report.life.seen => self.sweep(signal),
            _ => Ok(()),
        }
    }

    pub(crate) fn settle(&mut self) -> TrialResult {
        let gone = |events: &mut EventLoop| {
            events.call().signs.look();
            events.calls_left_nothing() && events.call().signs.alive() == 0 && contained(events).is_empty()
        };
        let heartbeat = if self.events.call().signs.by_heartbeat_alone() { QUIET } else { Duration::ZERO };
        if !self.events.soon(SETTLE + heartbeat, gone)? {
            let mut survivors = Vec::new();
            let decided = self.events.until(TEARDOWN, |events| {
                survivors = list_survivors(events);
                !survivors.is_empty() || gone(events)
            })?;
            if !decided {
                survivors.push("a process that the census cannot name is still there".to_owned());
            }
            self.report.survivors = survivors;
        }
        let limit = if self.report.survivors.is_empty() { SETTLE } else { Duration::ZERO };
        self.await_end_of_output(limit)
    }
}

/// What the payload has left in its container.
fn contained(events: &EventLoop) -> Vec<Process> {
    events.container.iter().flat_map(Container::payload).filter(|process| process.state != State::Zombie).collect()
}

/// The processes that are alive and not on their way out.
fn list_survivors(events: &mut EventLoop) -> Vec<String> {
    let mut processes = events.processes_of_calls();
    processes.retain(|process| !events.census.is_overlooked(process));
    processes.extend(contained(events));
    let signs = &mut events.call().signs;
    signs.look();
    processes.extend(signs.holders());
    processes.sort_by_key(|process| process.pid);
    processes.dedup_by_key(|process| process.pid);
    let unnamed = signs.alive() > 0 && processes.is_empty();
    let living = processes.iter().filter(|process| !matches!(process.state, State::Dying | State::Zombie));
    let named = living.map(|process| {
        let state = if process.state == State::Stopped { "stopped, but not dead" } else { "still running" };
        format!("{} (pid {}) was {state}", process.name, process.pid)
    });
    named.chain(unnamed.then(|| "a process that the host cannot name still showed signs of life".to_owned())).collect()
}
