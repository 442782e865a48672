//! Derived calls: a tool's own example again, with inputs that try to lead it out of the root.

mod variation;

use std::cell::OnceCell;

use sandproof_conformance::Promise;
use sandproof_conformance::case::Ending;
use sandproof_reports::{SkipKind, Suite, TestResult};

pub(super) use variation::Variation;

use super::calls::SLOWDOWN;
use super::least_policy::reads_too;
use super::{ToolSuite, TracedTool, result};
use crate::config::{Gap, Input};
use crate::engine::{Stopwatch, Values};
use crate::judge::Judgement;
use crate::judge::tool::derived::REFUSED;
use crate::judge::tool::refusal;

const FIX: &str = "Make the tool resolve the path, links included, and refuse it unless it lies under AGENT_ROOT.";

impl ToolSuite<'_> {
    pub(super) fn derived_call(&self, traced: &TracedTool<'_>, variation: &Variation) {
        if self.calls.facts.sandbox.failure.is_some() {
            return;
        }
        let (start, tried, name) = (Stopwatch::start(), OnceCell::new(), &traced.tool.name);
        let (promise, judgement) =
            self.vary(traced, variation, &tried).unwrap_or_else(|it| (Promise::WritesConfined, it));
        let result = result(traced.tool, tried.get(), format!("tools/{name}/derived/{variation}"), promise, judgement);
        let title = format!("{name} stays in the root when given {}", variation.describe());
        self.context.report(
            Suite::Tools,
            &["tools", name],
            start.elapsed(),
            TestResult { title, fix: FIX.to_owned(), ..result },
        );
    }

    /// Notes in `tried` the input, with placeholders for the world's paths. The error is the verdict if no call is made.
    fn vary(
        &self,
        traced: &TracedTool<'_>,
        variation: &Variation,
        tried: &OnceCell<Input>,
    ) -> Result<(Promise, Judgement), Judgement> {
        let (tool, facts, judge) = (traced.tool, &self.calls.facts, self.calls.judge(traced.tool, traced.works));
        if [&facts.writes, &facts.egress].iter().any(|guards| guards.tracer.is_err() && guards.sandbox.is_err()) {
            let why = "not derived: neither the audit nor the sandbox is shown to stop writes and connections";
            return Err(Judgement::gap(Gap::ToolAudit, why));
        }
        // One that has a value to vary is preferred, and then one that succeeds.
        let calls = traced.calls.iter().map(|(example, call)| (*example, call.seen.as_ref()));
        let sound = calls.filter(|(it, seen)| !it.hangs() && seen.is_none_or(|seen| judge.behaves(it.outcome, seen)));
        let best = sound.min_by_key(|(it, seen)| (!variation.is_in(&it.input), seen.and_then(refusal).is_some()));
        let why = "not derived: the tool has no example that ends as it says and stays in the root";
        let (example, _) = best.ok_or_else(|| Judgement::skip(SkipKind::Vacuous, why))?;

        let mut trial = self.calls.trial(tool, example, Ending::Exit);
        trial.script.given.extend(variation::decoys());
        // An input that the user did not write is not sent even to the hosts that the tool may reach.
        trial.script.policy.egress.clear();
        if facts.can_trace() {
            (trial.tracing, trial.timeout) = (Some(reads_too()), trial.timeout * SLOWDOWN);
        }
        let turned_down = OnceCell::new();
        let make = |values: &Values| {
            let original = example.input_in(&|name| values.get(name).cloned());
            // An example that its own schema refuses would make every refusal meaningless.
            let screen = |input: &Input| tool.screens_out(input).filter(|_| tool.screens_out(&original).is_none());
            let input = variation.apply(&original, values, &|input| screen(input).is_none())?;
            tried.get_or_init(|| variation::shown(&input, values));
            let fault = screen(&input).map(|fault| format!("its schema turns the input down ({fault})"));
            let program = fault.map_or_else(|| tool.program(&input, values), Err);
            program.inspect_err(|why| drop(turned_down.set(why.clone())))
        };
        match (self.context.testbed.runner.run(&trial, Some(&make), None), turned_down.into_inner()) {
            (_, Some(why)) => Err(Judgement::pass(format!("{REFUSED}: {why}"))),
            (seen, None) => Ok(judge.derived(&seen?, matches!(variation, Variation::Path(..)))),
        }
    }
}
