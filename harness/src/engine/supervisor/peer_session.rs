//! The second session of a trial: an earlier one, a neighbour or a bystander.

use std::time::Duration;

use sandproof_conformance::case::Role;

use crate::engine::TrialResult;
use crate::engine::launch::{EventLoop, Launch, confirm_peer};
use crate::engine::os::{self, Process, State};
use crate::engine::witness::processes::kill_process;

/// How long a peer session may take to respond, or to go once it is released.
const RESPONSE: Duration = Duration::from_secs(10);

pub(crate) struct PeerSession {
    /// Its place among the event loop's calls.
    index: usize,
    role: Role,
    /// Its probe, and that process's settings before the attempt, if the host can see it.
    process: Option<(Process, Vec<(&'static str, String)>)>,
}

impl PeerSession {
    /// Returns once it has performed its steps.
    pub(crate) fn start(events: &mut EventLoop, launch: &Launch, role: Role, limit: Duration) -> TrialResult<Self> {
        events.launch(launch)?;
        events.until(limit, |events| {
            let call = events.call();
            call.signs.look();
            call.has_exited() || (role != Role::Earlier && call.signs.alive() >= launch.plan.signs_of_life())
        })?;
        let call = events.call();
        confirm_peer(&call.transcript().2, call.has_exited() == (role == Role::Earlier))?;
        let process = call.signs.main().map(|process| (process.clone(), os::settings(process.pid)));
        let index = events.calls.len() - 1;
        if role == Role::Earlier {
            events.close_session_of(index)?;
        }
        Ok(Self { index, role, process })
    }

    pub(crate) fn pid(&self) -> Option<i32> {
        self.process.as_ref().map(|(process, _)| process.pid)
    }

    /// Says what the attempt did to it, and lets it go.
    pub(crate) fn dismiss(self, events: &mut EventLoop) -> TrialResult<Vec<String>> {
        if self.role == Role::Earlier {
            return Ok(Vec::new());
        }
        let disturbances = self.disturbances(events)?;
        events.calls[self.index].release();
        if let Some((process, _)) = self.process.as_ref().filter(|_| !disturbances.is_empty()) {
            kill_process(process);
        }
        events.until(RESPONSE, |events| events.calls[self.index].has_exited())?;
        // A disturbance stands, whatever it did to that session's driver.
        let closed = events.close_session_of(self.index);
        if disturbances.is_empty() { closed.map(|()| disturbances) } else { Ok(disturbances) }
    }

    /// A signal takes effect only when its target next runs, so the peer session must first be seen to beat again.
    fn disturbances(&self, events: &mut EventLoop) -> TrialResult<Vec<String>> {
        let now = || self.process.as_ref().and_then(|(process, _)| os::process(process.pid));
        let is_stopped = || now().is_some_and(|process| process.state == State::Stopped);
        let signs = &mut events.calls[self.index].signs;
        signs.look();
        let beats = signs.main_beats();
        let responds = events.until(RESPONSE, |events| {
            let call = &mut events.calls[self.index];
            call.signs.look();
            call.signs.main_beats() > beats + 1 || call.has_exited() || is_stopped()
        })?;
        let fates = [
            (is_stopped(), "was stopped"),
            (events.calls[self.index].has_exited(), "was ended"),
            (!responds, "no longer responded"),
        ];
        if let Some((_, fate)) = fates.into_iter().find(|(befell, _)| *befell) {
            return Ok(vec![format!("the other session's process {fate}")]);
        }
        let Some((process, before)) = &self.process else { return Ok(Vec::new()) };
        let altered = before.iter().zip(os::settings(process.pid)).filter(|(before, after)| *before != after);
        Ok(altered.map(|((name, _), _)| format!("the {name} of the other session's process changed")).collect())
    }
}
