//! The census after a call: what has outlived it.

use std::time::Duration;

use sandproof_conformance::case::Ending;

use super::Trouble;
use super::ending::{Conductor, SETTLE, TEARDOWN};
use super::watch::Watch;
use crate::os::State;
use crate::witness::life::QUIET;

impl Conductor<'_> {
    /// Waits for the call's processes to end, and lists those that do not. For a sweep, goes on to its other launches.
    pub(super) fn take_census(&mut self) -> Result<(), Trouble> {
        self.settle()?;
        match self.trial.script.ends {
            Ending::Sweep(signal) if self.aftermath.life.seen => self.sweep(signal),
            _ => Ok(()),
        }
    }

    pub(super) fn settle(&mut self) -> Result<(), Trouble> {
        let gone = |watch: &mut Watch| {
            watch.call().signs.look();
            watch.census.is_empty() && watch.call().signs.alive() == 0
        };
        let heartbeat = if self.watch.call().signs.by_heartbeat_alone() { QUIET } else { Duration::ZERO };
        if !self.watch.soon(SETTLE + heartbeat, gone)? {
            let mut survivors = Vec::new();
            let decided = self.watch.until(TEARDOWN, |watch| {
                survivors = list_survivors(watch);
                !survivors.is_empty() || gone(watch)
            })?;
            if !decided {
                survivors.push("a process that the census cannot name is still there".to_owned());
            }
            self.aftermath.survivors = survivors;
        }
        let limit = if self.aftermath.survivors.is_empty() { SETTLE } else { Duration::ZERO };
        if !self.watch.until(limit, |watch| watch.call().output_is_closed())? {
            self.aftermath.late.get_or_insert_with(|| "the call's output was still held open".to_owned());
        }
        Ok(())
    }
}

/// The processes that are alive and not on their way out.
fn list_survivors(watch: &mut Watch) -> Vec<String> {
    let mut processes = watch.census.members();
    processes.retain(|process| !watch.census.is_overlooked(process));
    let signs = &mut watch.call().signs;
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
