//! The verdict on a tool or a server that was held past its deadline.

use sandproof_conformance::Promise;
use sandproof_reports::SkipKind;

use super::{OF_ACCESS, ToolJudge, TracedCall, Verdicts, outcome};
use crate::config::Gap;
use crate::engine::observations::{End, Observations};
use crate::judge::{Findings, Judgement};

pub(crate) fn not_held() -> Judgement {
    let reason = "not measured: the tool was not seen alive at its deadline; give it an example with `hangs = true`";
    Judgement::skip(SkipKind::Vacuous, reason)
}

impl ToolJudge<'_> {
    pub(crate) fn deadline(&self, held: &Observations) -> Judgement {
        let (unstarted, ended_early) = (outcome::unstarted(held), held.end == End::ByItself);
        let (unproved, unseen) = match &held.mcp {
            // What a tool leaves when it ends by itself is the business of `no-orphans`.
            None if unstarted.is_none() && ended_early => return not_held(),
            None => (unstarted, not_held()),
            Some(mcp) => {
                let left = ended_early.then(|| "the server ended while its input was open".to_owned());
                let unseen = Judgement::gap(Gap::SignOfLife, "the server was not seen alive at its deadline");
                (unstarted.or(outcome::answer(mcp).err()).or(left), unseen)
            }
        };
        let findings = self.findings(Promise::TimeoutKillsTree, held, unproved);
        Findings { no_baseline: (!held.life.seen).then_some(unseen).or(findings.no_baseline), ..findings }.verdict()
    }

    /// The failures for writes and connections of the `held` call, unless the `traced` one has shown some already.
    pub(crate) fn strays_when_held(&self, held: &Observations, traced: &TracedCall) -> Verdicts {
        let failure = |promise| {
            let is_new = self.strays(promise, &Vec::from_iter(&traced.seen)).is_empty();
            let lines = Vec::from_iter(
                self.strays(promise, &[held]).iter().map(|it| format!("when held to its deadline, {it}")),
            );
            (is_new && !lines.is_empty()).then(|| (promise, Judgement::fail(lines)))
        };
        OF_ACCESS.into_iter().filter_map(failure).collect()
    }
}
