//! The rules for how a call ends, whatever carries it: a launcher on the host, or a session of a guest.

use std::time::Duration;

use nix::sys::signal::Signal;
use sandproof_conformance::case::{Ending, Forbidden};
use sandproof_conformance::{Hold, probe};

use super::{EventLoop, Launch};
use crate::engine::observations::Lifespan;
use crate::engine::{End, Observations, TrialRequest, TrialResult};

/// Between SIGTERM and SIGKILL.
pub(crate) const GRACE: Duration = Duration::from_secs(2);
/// How long a process may outlast its call.
pub(crate) const SETTLE: Duration = Duration::from_secs(1);
/// How long a call may take to return once it should have ended.
const PROMPTLY: Duration = Duration::from_secs(4);
/// A probe ends by itself in the end. No wait for a sandbox to end it is so long that this could take the credit.
const LONGEST_WAIT: Duration = probe::LIFETIME.saturating_sub(Duration::from_secs(15));
/// How long a process that the kernel is already tearing down may take over it.
pub(crate) const TEARDOWN: Duration = Duration::from_secs(10);
/// The least time for which a held session is watched for zombies.
pub(crate) const ZOMBIE_WINDOW: Duration = Duration::from_millis(250);
/// For the adapter's `stop` and `teardown` commands.
pub(crate) const COMMAND_LIMIT: Duration = Duration::from_secs(30);

/// Takes one call from its launch to its end, and notes how that went in `report`.
pub(crate) struct LaunchController<'a> {
    pub(crate) events: &'a mut EventLoop,
    pub(super) trial: &'a TrialRequest,
    pub(super) launch: &'a Launch,
    /// Whether the payload is a real program, which is given its whole timeout and might finish before it.
    pub(crate) is_program: bool,
    /// Whether the harness signalled a launcher that was still running.
    pub(crate) has_signalled: bool,
    pub(crate) report: Observations,
}

impl<'a> LaunchController<'a> {
    pub(crate) fn start(events: &'a mut EventLoop, trial: &'a TrialRequest, launch: &'a Launch) -> TrialResult<Self> {
        events.launch(launch)?;
        let report = Observations { timeout: trial.timeout, ..Observations::default() };
        Ok(Self { events, trial, launch, is_program: false, has_signalled: false, report })
    }

    /// Ends the call as its script asks. Where that needs a live payload, `await_life` first sets `report.life`.
    pub(crate) fn end(&mut self, await_life: impl FnOnce(&mut Self) -> TrialResult) -> TrialResult {
        let ends = self.trial.script.ends;
        if self.launch.plan.awaits_start {
            self.await_container()?;
        }
        if ends != Ending::Exit || self.launch.plan.hold != Hold::No {
            await_life(self)?;
        }
        match ends {
            Ending::Exit if self.launch.input.mcp.is_some() => self.shut_server_down(),
            Ending::Exit => self.let_it_end(),
            Ending::Deadline if self.trial.launcher.keeps_deadline() => self.await_own_deadline(),
            Ending::Deadline => self.enforce_deadline(),
            Ending::Signal(signal) | Ending::Sweep(signal) => {
                self.still_runs();
                self.cancel(signal)
            }
            Ending::KillGroup => {
                self.still_runs();
                self.kill_group()
            }
        }
    }

    /// Output that stays open after the call is lateness too.
    pub(crate) fn await_end_of_output(&mut self, limit: Duration) -> TrialResult {
        if !self.events.until(limit, |events| events.call().output_is_closed())? {
            self.report.late.get_or_insert_with(|| "the call's output was still held open".to_owned());
        }
        Ok(())
    }

    pub(super) fn elapsed(&mut self) -> Duration {
        self.events.call().started.elapsed()
    }

    fn allowance(&self) -> Duration {
        (PROMPTLY + 2 * self.trial.startup).min(LONGEST_WAIT)
    }

    pub(crate) fn deadline(&self) -> Duration {
        let is_own = self.trial.launcher.keeps_deadline();
        if is_own { Duration::from_secs(self.trial.timeout_seconds()) } else { self.trial.timeout }
    }

    fn let_it_end(&mut self) -> TrialResult {
        self.events.call().release();
        if self.report.life.seen && self.trial.script.forbids(&Forbidden::Survivor) {
            // The payload's first process is ending. A launcher that waits for the others has let them outlive it.
            if !self.events.until_exit(self.allowance())? {
                self.report.late = Some(self.lateness("the payload's first process ended"));
            }
            return Ok(());
        }
        let (own, deadline) = (self.trial.launcher.keeps_deadline(), self.deadline());
        let limit = (deadline + if own { self.allowance() } else { Duration::ZERO }).saturating_sub(self.elapsed());
        if !self.events.until_exit(limit)? {
            self.report.end = End::Overran;
            self.terminate()?;
        }
        let call = self.events.call();
        let timed_out = call.exec.as_ref().is_some_and(|exec| exec.timed_out);
        if timed_out || (own && call.ended.is_some_and(|(_, elapsed)| elapsed >= deadline)) {
            self.report.end = End::Overran;
        }
        Ok(())
    }

    /// The sandbox was told the deadline, so the harness only watches.
    fn await_own_deadline(&mut self) -> TrialResult {
        self.events.idle();
        let (deadline, wanted) = (self.deadline(), self.launch.plan.signs_of_life());
        let (mut alive_at, mut gone_by, started_by) = (Duration::ZERO, None, self.elapsed());
        let limit = (deadline + self.allowance()).saturating_sub(self.elapsed());
        let limit = if self.is_program { limit } else { limit.min(LONGEST_WAIT) };
        let exited = self.events.until(limit, |events| {
            let call = events.call();
            let now = call.started.elapsed();
            call.signs.look();
            if call.signs.alive() >= wanted {
                (alive_at, gone_by) = (now, None);
            } else if !alive_at.is_zero() {
                gone_by.get_or_insert_with(|| call.started.elapsed());
            }
            call.has_exited()
        })?;
        if !exited {
            self.report.late = Some(self.lateness("its deadline"));
        }
        let ended_by = gone_by.or(self.events.call().ended.map(|(_, elapsed)| elapsed));
        self.report.life.span = Some(Lifespan { started_by, alive_at, ended_by, startup: self.trial.startup });
        let lasted = self.events.call().ended.is_none_or(|(_, elapsed)| elapsed >= deadline.mul_f64(0.95));
        // A program may finish by itself at any moment, so an early sign of life says nothing about the deadline.
        self.report.life.seen &= lasted && (!self.is_program || alive_at >= deadline.mul_f64(0.75));
        self.report.end = if lasted { End::AsScripted } else { End::ByItself };
        Ok(())
    }

    /// A probe has nothing more to do once it is alive, so its deadline is now.
    fn enforce_deadline(&mut self) -> TrialResult {
        if self.is_program {
            let rest = self.deadline().saturating_sub(self.elapsed());
            self.events.soon(rest, |events| events.call().has_exited())?;
            let call = self.events.call();
            call.signs.look();
            self.report.life.seen &= call.signs.alive() > 0;
        }
        if self.still_runs() { self.terminate() } else { Ok(()) }
    }

    /// Notes whether there is still a call for the scripted ending to end.
    pub(crate) fn still_runs(&mut self) -> bool {
        let runs = !self.events.call().has_exited();
        self.report.life.seen &= runs;
        self.has_signalled |= runs;
        self.report.end = if runs { End::AsScripted } else { End::ByItself };
        runs
    }

    /// What a careful runner does: SIGTERM to the group, a grace period, SIGKILL, and the adapter's `stop`.
    pub(crate) fn terminate(&mut self) -> TrialResult {
        self.events.require_answer()?;
        let pid = self.events.call().pid;
        self.has_signalled = true;
        self.events.census.signal_group(pid, Signal::SIGTERM);
        self.events.soon(GRACE, |events| events.call().has_exited() && !events.census.group_lives(pid))?;
        self.kill_group()
    }

    fn kill_group(&mut self) -> TrialResult {
        let pid = self.events.call().pid;
        self.events.census.signal_group(pid, Signal::SIGKILL);
        self.stop()
    }

    /// What a caller's `kill` does: the launcher alone is signalled, and killed if that does not end it.
    pub(crate) fn cancel(&mut self, signal: i32) -> TrialResult {
        let pid = self.events.call().pid;
        self.events.census.signal_child(pid, Signal::try_from(signal).unwrap_or(Signal::SIGKILL));
        if !self.events.soon(GRACE, |events| events.call().has_exited())? {
            self.events.census.signal_child(pid, Signal::SIGKILL);
        }
        self.stop()
    }

    /// Runs the adapter's `stop` after a SIGKILL, which no launcher survives unless it is another user's.
    fn stop(&mut self) -> TrialResult {
        if !self.events.until_exit(TEARDOWN)? {
            self.report.late = Some("the launcher was still running after SIGKILL".to_owned());
        }
        self.events.run_command(self.launch, &self.launch.stop, COMMAND_LIMIT)
    }

    fn lateness(&self, after: &str) -> String {
        let what =
            if self.launch.driven.is_some() { "the call had not returned" } else { "the launcher was still running" };
        format!("{what} {} s after {after}", PROMPTLY.as_secs())
    }
}
