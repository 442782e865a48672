//! Waits for the signs of life of a payload that the host can see.

use std::time::{Duration, Instant};

use sandproof_conformance::receipt::{Outcome, Receipt};
use sandproof_conformance::{Hold, Step};

use super::ending::TEARDOWN;
use super::{EventLoop, LaunchController, SETTLE};
use crate::engine::os::{self, Process, State};
use crate::engine::witness::container::Container;
use crate::engine::{TrialResult, Visibility, ZOMBIE_WINDOW};

/// How long the signs of life may take to appear.
const PATIENCE: Duration = Duration::from_secs(15);

impl LaunchController<'_> {
    /// `look` runs once, if the payload is seen alive and waiting.
    pub(crate) fn await_life(&mut self, look: impl FnOnce(&mut EventLoop)) -> TrialResult {
        if self.await_signs()? {
            if self.launch.plan.hold == Hold::AfterDescendants {
                self.watch_for_zombies()?;
            }
            look(self.events);
        }
        Ok(())
    }

    /// Waits until every process that should be alive shows it, while the call runs and before its deadline.
    fn await_signs(&mut self) -> TrialResult<bool> {
        let wanted = self.launch.plan.signs_of_life();
        let limit = self.deadline().min(PATIENCE + 4 * self.trial.startup);
        let mut seen = false;
        self.events.until(limit, |events| {
            let call = events.call();
            call.signs.look();
            seen = !call.has_exited() && call.signs.alive() >= wanted;
            seen || call.has_exited()
        })?;
        seen &= self.elapsed() < self.deadline();
        if seen && !self.is_program {
            // A process with no sign of life of its own may still be on its way to its steps, and the sandbox's
            // helpers may still be starting. What an ending does to those is the business of a sweep.
            let attempt = &self.launch.plan.attempt;
            self.events.soon(SETTLE, |events| {
                events.call().has_exited() || (is_under_way(attempt, &events.call().filed()) && helpers_rest(events))
            })?;
        }
        self.report.life.seen = seen;
        self.report.life.owner = self.events.call().signs.owner();
        if seen {
            self.report.life.visibility = self.find_payload();
        }
        Ok(seen)
    }

    /// Lets a program start once its container is known. It may be gone too soon to be found afterwards.
    pub(super) fn await_container(&mut self) -> TrialResult {
        self.events.until(self.deadline(), |events| {
            let call = events.call();
            call.signs.look();
            call.has_exited() || call.signs.main().is_some()
        })?;
        self.report.life.visibility = self.find_payload();
        self.events.call().release();
        Ok(())
    }

    /// Looks for the processes behind the signs of life in the process table.
    fn find_payload(&mut self) -> Visibility {
        let holders: Vec<_> = self.events.call().signs.holders().collect();
        self.report.life.exact &= holders.iter().all(|holder| self.events.census.cannot_lose(holder));
        let members = self.events.census.members();
        // In a process namespace that the launcher joins, the payload is a descendant and its orphans are not.
        let is_member = |holder: &Process| members.iter().any(|member| member.pid == holder.pid);
        if !holders.is_empty() && holders.iter().all(is_member) {
            return Visibility::Descendant;
        }
        if self.events.container.is_none() && self.events.census.is_exact() {
            let launcher = os::process(self.events.call().pid);
            self.events.container = launcher.and_then(|launcher| Container::around(&holders, &launcher));
        }
        if self.events.container.is_some() { Visibility::Container } else { Visibility::Signs }
    }

    fn watch_for_zombies(&mut self) -> TrialResult {
        self.events.idle();
        let start = Instant::now();
        let decided = self.events.until(TEARDOWN, |events| {
            let decided = events.zombies.as_ref().is_none_or(|zombies| zombies.is_decided(start + ZOMBIE_WINDOW));
            decided || events.call().has_exited()
        })?;
        // A session that ended early took its zombies with it.
        let is_listed = !self.trial.in_container || self.report.life.visibility != Visibility::Signs;
        self.report.life.seen = decided && is_listed && !self.events.call().has_exited();
        Ok(())
    }
}

/// Whether no process is busy, apart from those that linger.
fn helpers_rest(events: &mut EventLoop) -> bool {
    events.call().signs.look();
    let lingering: Vec<i32> = events.call().signs.holders().map(|holder| holder.pid).collect();
    events.census.members().iter().all(|member| member.state != State::Busy || lingering.contains(&member.pid))
}

/// Whether every step has begun, apart from signal handlers and the blocks of steps that were refused.
fn is_under_way(steps: &[Step], receipts: &[Receipt]) -> bool {
    steps.iter().all(|step| {
        let was_refused =
            |receipt: &Receipt| matches!(receipt, Receipt::Ended(id, how) if *id == step.id && *how != Outcome::Done);
        receipts.contains(&Receipt::Began(step.id))
            && (step.verb == "on" || receipts.iter().any(was_refused) || is_under_way(&step.block, receipts))
    })
}
