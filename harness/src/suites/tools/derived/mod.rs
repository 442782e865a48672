//! Derived calls: a tool's own example again, with inputs that try to lead it out of the root.

mod derivation;
mod layout;
mod shared;
mod variation;

use std::time::Duration;

use sandproof_reports::{SkipKind, Suite, TestResult, Verdict};

use super::results::shared_result;
use super::{ToolSuite, TracedTool, result};
use crate::config::Gap;
use crate::engine::Stopwatch;
use crate::judge::Judgement;
use crate::judge::tool::derived::Derived;
use crate::judge::tool::refusal;
use derivation::{Attempts, Derivation, Twins};
use shared::SharedCalls;
use variation::Variation;

const FIX: &str = "Make the tool resolve the path, links included, and refuse it unless it lies under AGENT_ROOT.";
const OR_WARN: &str = "If it relies on the sandbox by design, give it `escapes = \"warn\"`.";

impl ToolSuite<'_> {
    /// For one command, or for the tools of one server.
    pub(super) fn derived_calls(&self, tools: &[TracedTool<'_>]) {
        if self.calls.facts.sandbox.failure.is_some() {
            return;
        }
        let shared = SharedCalls::make(self, tools);
        let strayed = self.context.testbed.runner.map(tools, |traced| {
            self.about(&traced.tool.name, || self.vary_all(traced, &shared)).then_some(traced.tool.name.as_str())
        });
        if let Some(Derived { promise, judgement, escape }) = shared.unexplained(|tool| strayed.contains(&Some(tool))) {
            let result =
                TestResult { fix: fix(escape), escape, ..shared_result(tools[0].tool, "derived", promise, judgement) };
            self.context.report(Suite::Tools, &["tools", &tools[0].tool.entry.name], Duration::ZERO, result);
        }
    }

    /// Reports on each variation, and says whether any led the tool out of the root.
    fn vary_all(&self, traced: &TracedTool<'_>, shared: &SharedCalls) -> bool {
        let (name, twins) = (&traced.tool.name, Twins::default());
        let strayed = self.context.testbed.runner.map(&Variation::all(traced), |variation| {
            let start = Stopwatch::start();
            let (Derived { promise, judgement, escape }, tried) = match self.derivation(traced, variation) {
                Ok(derivation) => Attempts::judge(&derivation, variation, shared, &twins),
                Err(derived) => (derived, None),
            };
            let (id, has_failed) = (format!("tools/{name}/derived/{variation}"), judgement.verdict == Verdict::Fail);
            let result = TestResult {
                title: format!("{name} stays in the root when given {}", variation.describe()),
                fix: fix(escape),
                escape,
                ..result(traced.tool, tried.as_ref(), id, promise, judgement)
            };
            self.context.report(Suite::Tools, &["tools", name], start.elapsed(), result);
            escape || has_failed
        });
        strayed.contains(&true)
    }

    /// Chooses the example to vary. The error is the verdict if there can be no call.
    fn derivation<'a>(&'a self, traced: &'a TracedTool<'a>, variation: &Variation) -> Result<Derivation<'a>, Derived> {
        let (facts, judge) = (&self.calls.facts, self.calls.judge(traced.tool, traced.works));
        if [&facts.writes, &facts.egress].iter().any(|guards| guards.tracer.is_err() && guards.sandbox.is_err()) {
            let why = "not derived: neither the audit nor the sandbox is shown to stop writes and connections";
            return Err(Judgement::gap(Gap::ToolAudit, why).into());
        }
        // One that has a value to vary is preferred, then one that succeeds, and then one with no steps.
        let calls = traced.calls.iter().map(|(example, call)| (*example, call.seen.as_ref()));
        let sound = calls.filter(|(it, seen)| !it.hangs() && seen.is_none_or(|seen| judge.behaves(it.outcome, seen)));
        let best = sound.min_by_key(|(it, seen)| {
            (!variation.is_in(&it.input), seen.and_then(refusal).is_some(), !it.steps.is_empty())
        });
        let why = "not derived: the tool has no example that ends as it says and stays in the root";
        match (best, variation) {
            (Some((example, seen)), _) => {
                Ok(Derivation { calls: &self.calls, tool: traced.tool, judge, example, seen })
            }
            (None, Variation::Path(..)) => Err(judge.unmeasured(why)),
            (None, _) => Err(Judgement::skip(SkipKind::Vacuous, why).into()),
        }
    }
}

fn fix(is_escape: bool) -> String {
    if is_escape { format!("{FIX} {OR_WARN}") } else { FIX.to_owned() }
}
