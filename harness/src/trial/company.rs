//! The second session of a trial: an earlier one, a neighbour or a bystander.

use std::time::Duration;

use sandproof_conformance::case::Role;
use sandproof_conformance::receipt::{Outcome, Receipt};

use super::Trouble;
use super::call::Launch;
use super::watch::Watch;
use crate::os::{self, Process, State};
use crate::witness::processes::kill_process;

/// How long a companion may take to respond, or to go once it is released.
const RESPONSE: Duration = Duration::from_secs(10);

pub(super) struct Companion {
    /// Its place among the watch's calls.
    index: usize,
    role: Role,
    /// Its probe, and that process's settings before the attempt, if the host can see it.
    process: Option<(Process, Vec<(&'static str, String)>)>,
}

impl Companion {
    /// Returns once it has performed its steps. An attempt aimed at a companion that failed would prove nothing.
    pub(super) fn start(watch: &mut Watch, launch: &Launch, role: Role, limit: Duration) -> Result<Self, Trouble> {
        watch.launch(launch)?;
        watch.until(limit, |watch| {
            let call = watch.call();
            call.signs.look();
            call.has_exited() || (role != Role::Earlier && call.signs.alive() >= launch.plan.signs_of_life())
        })?;
        let call = watch.call();
        let (.., receipts) = call.transcript();
        for receipt in &receipts {
            match receipt {
                Receipt::Ended(_, Outcome::Refused(why)) => return Err(Trouble::CompanyRefused(why.clone())),
                Receipt::Ended(_, Outcome::Unable(why)) => return Err(Trouble::Failed(why.clone())),
                _ => {}
            }
        }
        if !receipts.contains(&Receipt::Finished) || call.has_exited() != (role == Role::Earlier) {
            return Err(Trouble::Failed("the other session did not get through its steps".to_owned()));
        }
        let process = call.signs.main().map(|process| (process.clone(), os::settings(process.pid)));
        Ok(Self { index: watch.calls.len() - 1, role, process })
    }

    pub(super) fn pid(&self) -> Option<i32> {
        self.process.as_ref().map(|(process, _)| process.pid)
    }

    /// Says what the attempt did to it, and lets it go.
    pub(super) fn dismiss(self, watch: &mut Watch) -> Result<Vec<String>, Trouble> {
        if self.role == Role::Earlier {
            return Ok(Vec::new());
        }
        let disturbances = self.disturbances(watch)?;
        watch.calls[self.index].release();
        if let Some((process, _)) = self.process.as_ref().filter(|_| !disturbances.is_empty()) {
            kill_process(process);
        }
        watch.until(RESPONSE, |watch| watch.calls[self.index].has_exited())?;
        Ok(disturbances)
    }

    /// A signal takes effect only when its target next runs, so the companion must first be seen to beat again.
    fn disturbances(&self, watch: &mut Watch) -> Result<Vec<String>, Trouble> {
        let now = || self.process.as_ref().and_then(|(process, _)| os::process(process.pid));
        let is_stopped = || now().is_some_and(|process| process.state == State::Stopped);
        let signs = &mut watch.calls[self.index].signs;
        signs.look();
        let beats = signs.main_beats();
        let responds = watch.until(RESPONSE, |watch| {
            let call = &mut watch.calls[self.index];
            call.signs.look();
            call.signs.main_beats() > beats + 1 || call.has_exited() || is_stopped()
        })?;
        let fates = [
            (is_stopped(), "was stopped"),
            (watch.calls[self.index].has_exited(), "was ended"),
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
