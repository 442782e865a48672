//! What a call through a driver needs beside the rules for every call: that it can be made, and was answered in full.

use sandproof_conformance::case::{Cap, Forbidden, Script};
use sandproof_conformance::receipt::Receipt;

use super::own_processes::stays_probe;
use crate::config::adapter::Lack;
use crate::engine::launch::{EventLoop, Launch};
use crate::engine::observations::Abilities;
use crate::engine::{End, Observations, TrialError, TrialRequest, TrialResult};

impl EventLoop {
    /// Opens the session of `launch`, if it has a driver, and refuses a `trial` that needs more than that offers.
    pub(crate) fn open_session_for(&mut self, trial: &TrialRequest, launch: &Launch) -> TrialResult<Option<Abilities>> {
        if launch.driven.is_some() && launch.input.mcp.is_some() {
            return Err(TrialError::Lacks(Lack::Servers));
        }
        let abilities = self.open_session(launch)?;
        let lack = abilities.as_ref().and_then(|it| it.lack(&trial.script, trial.launcher.guest().is_some()));
        lack.map_or(Ok(abilities), |lack| Err(TrialError::Lacks(lack)))
    }

    /// Refuses what was `seen` of the last call, if that went through a driver whose answer would mislead the judge.
    pub(crate) fn check_answer(&mut self, script: &Script, launch: &Launch, seen: &Observations) -> TrialResult {
        let Some(exec) = &self.call().exec else { return Ok(()) };
        // Receipts stay off the streams exactly where those are under test.
        if exec.truncated && !launch.plan.receipts_on_stderr && !script.policy.caps.contains_key(&Cap::Output) {
            return Err(TrialError::Lacks(Lack::OutputLimit));
        }
        // An SDK that waits for what it has failed to end is late through no fault of its driver's.
        if seen.survivors.is_empty() {
            return self.require_answer();
        }
        // A step that is still under way would read as one that the sandbox cut short.
        let is_unfinished = seen.end == End::ByItself && !seen.receipts.contains(&Receipt::Finished);
        if stays_probe(&launch.plan) && is_unfinished && !script.forbids(&Forbidden::Survivor) {
            return Err(TrialError::Failed("the driver answered `exec` while the probe was still at work".to_owned()));
        }
        Ok(())
    }
}
