//! Derived calls: a tool's own example again, with inputs that try to lead it out of the root.

mod reading;
mod variation;

use std::cell::OnceCell;

use sandproof_conformance::Promise;
use sandproof_conformance::case::Ending;
use sandproof_reports::{SkipKind, TestResult};

use super::Callable;
use super::audit::{self, Sight};
use super::example;
use crate::gap::Gap;
use crate::jobs::{Run, counted};
use crate::registry::{Example, Input};
use crate::trial::{Observations, Stopwatch, Values};
use crate::verdict::Judgement;
use variation::Variation;

const FIX: &str = "Make the tool resolve the path, links included, and refuse it unless it lies under AGENT_ROOT.";

/// Makes each tool's derived calls.
pub(super) fn run<C: Callable>(run: &Run<'_>, tools: &[&C]) {
    let calls: Vec<_> = tools.iter().flat_map(|tool| Variation::all(*tool).into_iter().map(|it| (*tool, it))).collect();
    if run.preflight.failure.is_some() {
        return;
    }
    run.for_each(counted(calls.len(), "derived call"), &calls, |(tool, variation)| {
        let start = Stopwatch::start();
        let (input, (promise, judgement)) = judge(run, *tool, variation);
        let id = format!("tools/{}/derived/{variation}", tool.name());
        let result = TestResult {
            title: format!("{} stays in the root when given {}", tool.name(), variation.describe()),
            fix: FIX.to_owned(),
            rerun: run.settings.rerun(&["tools", &tool.name()]),
            duration_ms: start.elapsed().as_millis() as u64,
            ..super::result(*tool, input.as_ref(), id, promise, judgement)
        };
        if !run.is_interrupted() {
            run.add(result);
        }
    });
}

/// Gives the input that was tried, with placeholders for the world's paths.
fn judge<C: Callable>(run: &Run<'_>, tool: &C, variation: &Variation) -> (Option<Input>, (Promise, Judgement)) {
    let unjudged = |input, judgement| (input, (Promise::WritesConfined, judgement));
    let sight = run.audits.sight(run);
    if !is_safe(run, sight) {
        let why = "not derived: neither the audit nor the sandbox is shown to stop writes and connections";
        return unjudged(None, Judgement::gap(Gap::ToolAudit, why));
    }
    let Some(example) = starting_point(run, tool, variation) else {
        let why = "not derived: the tool has no example that ends as it says and stays in the root";
        return unjudged(None, Judgement::skip(SkipKind::Vacuous, why));
    };
    let mut trial = example::trial(run, tool, example, Ending::Exit);
    trial.script.given.extend(variation::decoys());
    // An input that the user did not write is not sent even to the hosts that the tool may reach.
    trial.script.policy.egress.clear();
    if sight.sees_anything() {
        trial.tracing = Some(audit::reads_too());
        trial.timeout *= audit::SLOWDOWN;
    }
    let (tried, turned_down) = (OnceCell::new(), OnceCell::new());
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
    match (run.runner.run(&trial, Some(&make), None), turned_down.into_inner()) {
        (_, Some(why)) => unjudged(tried.into_inner(), Judgement::pass(format!("{}: {why}", reading::REFUSED))),
        (Ok(called), None) => (tried.into_inner(), reading::judge(run, tool, variation, &trial, &called)),
        (Err(trouble), None) => unjudged(tried.into_inner(), trouble.into()),
    }
}

fn is_safe(run: &Run<'_>, sight: &Sight) -> bool {
    (sight.writes.is_ok() || run.canary.writes(run).is_ok())
        && (sight.connections.is_ok() || run.canary.egress(run).is_ok())
}

/// An example that behaves, so that whatever goes wrong is the variation's doing. One that succeeds is preferred.
fn starting_point<'a, C: Callable>(
    run: &Run<'_>,
    tool: &'a C,
    variation: &Variation,
) -> Option<&'a Example<C::Outcome>> {
    let rank = |example: &'a Example<C::Outcome>| {
        let audited = run.audits.of(run, tool, example);
        let strays = |pass: &Observations| !audit::evidence(Promise::WritesConfined, tool.entry(), pass).is_empty();
        let misbehaves = |pass: &Observations| strays(pass) || tool.surprise(&example.outcome, pass).is_some();
        let fails = audited.pass.as_ref().is_some_and(|pass| tool.refusal(pass).is_some());
        (!audited.pass.as_ref().is_some_and(misbehaves)).then_some(((!variation.is_in(&example.input), fails), example))
    };
    let ending = tool.examples().iter().filter(|example| !C::hangs(&example.outcome));
    ending.filter_map(rank).min_by_key(|(rank, _)| *rank).map(|(_, example)| example)
}
