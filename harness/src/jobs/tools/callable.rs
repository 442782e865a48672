//! What judging, auditing and deriving need to know about something that an agent can call.

use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_conformance::case::Ending;

use crate::jobs::Run;
use crate::registry::{Entry, Example, Input, Place, Schema};
use crate::trial::{Observations, Program, Values};
use crate::verdict::Judgement;

/// A registered command, or one tool of a server.
pub(in crate::jobs) trait Callable: Sync {
    /// How its examples say that a call should end.
    type Outcome: Sync;

    /// Unique in the run. Results carry it in their id and as their tool.
    fn name(&self) -> String;
    /// Its program and policy. The tools of a server share one.
    fn entry(&self) -> &Entry;
    /// Its table in the registry.
    fn place(&self) -> &Place {
        &self.entry().place
    }
    /// The deadline of one trial.
    fn timeout(&self, ends: Ending) -> Duration;
    fn schema(&self) -> Option<&Schema>;
    /// The inputs that name files.
    fn paths(&self) -> &[String];
    fn examples(&self) -> &[Example<Self::Outcome>];

    /// The program that makes one call. The input's placeholders are already filled.
    fn program(&self, input: &Input, values: &Values) -> Result<Program, String>;
    /// The call, as a report shows it.
    fn shown(&self, input: &Input) -> Option<String>;
    /// Why a call with this input would be turned down before any program starts.
    fn screens_out(&self, _input: &Input) -> Option<String> {
        None
    }

    /// Whether the trial of an example with this outcome should run into its deadline.
    fn hangs(outcome: &Self::Outcome) -> bool;
    /// How the call's end differs from what its example says.
    fn surprise(&self, expected: &Self::Outcome, seen: &Observations) -> Option<String>;
    /// How the call was turned down, or nothing if it succeeded.
    fn refusal(&self, seen: &Observations) -> Option<String>;
    /// Why a call that was turned down may never have got to the tool.
    fn unreached(&self, _run: &Run<'_>, _seen: &Observations) -> Option<String> {
        None
    }
    /// What is worth adding to a pass.
    fn remark(&self, _promise: Promise, _seen: &Observations) -> Option<String> {
        None
    }
    /// The verdict on `timeout-kills-tree` where no example hangs, and the example that it rests on.
    fn hold(&self, run: &Run<'_>) -> Option<(Option<&Example<Self::Outcome>>, Judgement)>;
}
