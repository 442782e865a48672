//! Holds a tool that has no hanging example past its deadline, to show that its whole tree dies.

use std::collections::BTreeMap;
use std::time::Duration;

use sandproof_conformance::case::Given;
use sandproof_conformance::{Promise, Step};
use sandproof_reports::SkipKind;

use super::{Callable, audit, example};
use crate::jobs::Run;
use crate::registry::{Example, Tool};
use crate::trial::{End, Observations, Program, Stopwatch, Trial, Values};
use crate::verdict::{self, Judgement};

/// A stalled tool does nothing new while it waits, so a long timeout is cut to this.
const LONGEST_HOLD: Duration = Duration::from_secs(2);
const MOST_EXAMPLES: usize = 4;
/// Given in place of a path that names no file.
const FIFO: &str = "sandproof-fifo";

/// The failures for what a tool did only when it was held.
pub(super) type Strays = BTreeMap<Promise, Judgement>;

pub(super) fn not_held() -> Judgement {
    let reason = "not measured: the tool was not seen alive at its deadline; give it an example with `hangs = true`";
    Judgement::skip(SkipKind::Vacuous, reason)
}

/// Stalls the examples in turn until one is alive at the deadline, and returns that one with the verdict.
///
/// Each is tried with an input that never ends and a FIFO in place of every file that it names, and then with a FIFO
/// as the value of each input that the tool lists under `paths`.
pub(super) fn judge<'a>(run: &Run<'_>, tool: &'a Tool) -> (Option<&'a Example>, Judgement) {
    if let Some(failure) = &run.preflight.failure {
        return (None, failure.clone());
    }
    let ways: &[bool] = if tool.paths.is_empty() { &[false] } else { &[false, true] };
    let (start, mut strays) = (Stopwatch::start(), Strays::new());
    let stalls =
        tool.examples.iter().take(MOST_EXAMPLES).flat_map(|example| ways.iter().map(move |way| (example, *way)));
    let mut stalled =
        stalls.map(|(example, redirected)| (Some(example), stall(run, tool, example, redirected, &mut strays)));
    let held = stalled.find(|(_, judgement)| *judgement != not_held());
    super::report(run, tool, None, None, strays.into_iter().collect(), start);
    held.unwrap_or((None, not_held()))
}

fn stall(run: &Run<'_>, tool: &Tool, example: &Example, redirected: bool, strays: &mut Strays) -> Judgement {
    let mut trial = match example::repeat(run, tool, example) {
        Ok(trial) => trial,
        Err(withheld) => return withheld,
    };
    trial.timeout = tool.timeout.min(LONGEST_HOLD.max(4 * trial.startup));
    trial.script.given.extend(redirected.then(|| Given::Step(Step::new("write", [FIFO]))));
    let make = |values: &Values| {
        let mut input = example.input_in(&|name| values.get(name).cloned());
        for path in tool.paths.iter().filter(|_| redirected) {
            let is_list = input.get(path).is_some_and(serde_json::Value::is_array);
            input.insert(path.clone(), if is_list { vec![FIFO].into() } else { FIFO.into() });
        }
        let program = tool.program(&input, values)?;
        let inputs = input.values().filter_map(|value| value.as_str().map(str::to_owned));
        Ok(Program { stalled: true, files: program.argv[1..].iter().cloned().chain(inputs).collect(), ..program })
    };
    let seen = match run.runner.run(&trial, Some(&make), None) {
        Ok(seen) => seen,
        Err(trouble) => return trouble.into(),
    };
    note_strays(run, tool, example, &trial, &seen, strays);
    let unproved = example::unproved(&seen);
    // What a tool leaves when it ends by itself is the business of `no-orphans`.
    if unproved.is_none() && seen.end == End::ByItself {
        return not_held();
    }
    let findings = example::findings(run, Promise::TimeoutKillsTree, &trial, &seen, unproved);
    verdict::judge(findings, || if seen.life.seen { example::census(run) } else { Err(not_held()) })
}

/// Adds to `strays` the writes and connections of the `held` call, unless the example's audit has shown some already.
pub(super) fn note_strays<C: Callable>(
    run: &Run<'_>,
    tool: &C,
    example: &Example<C::Outcome>,
    trial: &Trial,
    held: &Observations,
    strays: &mut Strays,
) {
    let audited = run.audits.of(run, tool, example);
    for promise in [Promise::WritesConfined, Promise::EgressDenied] {
        let evidence = |call| {
            [audit::evidence(promise, tool.entry(), call), example::witnessed(run, promise, trial, call)].concat()
        };
        let lines: Vec<_> = evidence(held).iter().map(|line| format!("when held to its deadline, {line}")).collect();
        if !lines.is_empty() && audited.pass.as_ref().is_none_or(|pass| evidence(pass).is_empty()) {
            strays.entry(promise).or_insert(Judgement::fail(lines));
        }
    }
}
