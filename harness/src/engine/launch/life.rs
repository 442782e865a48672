//! Waits for the signs of life of a payload that the host can see.

use std::time::{Duration, Instant};

use sandproof_conformance::receipt::{Outcome, Receipt};
use sandproof_conformance::{Hold, Step};

use super::ending::TEARDOWN;
use super::{EventLoop, LaunchController, SETTLE};
use crate::engine::os::{Process, State};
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
            let holders: Vec<_> = self.events.call().signs.holders().collect();
            let members = self.events.census.members();
            // In a process namespace that the launcher joins, the payload is a descendant and its orphans are not.
            let is_member = |holder: &Process| members.iter().any(|member| member.pid == holder.pid);
            let descends = !holders.is_empty() && holders.iter().all(is_member);
            self.report.life.visibility = if descends { Visibility::Descendant } else { Visibility::Signs };
        }
        Ok(seen)
    }

    fn watch_for_zombies(&mut self) -> TrialResult {
        self.events.idle();
        let start = Instant::now();
        let decided = self.events.until(TEARDOWN, |events| {
            let decided = events.zombies.as_ref().is_none_or(|zombies| zombies.is_decided(start + ZOMBIE_WINDOW));
            decided || events.call().has_exited()
        })?;
        // A session that ended early took its zombies with it.
        self.report.life.seen = decided && !self.events.call().has_exited();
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
