//! One call of a tool, judged on each promise that it bears on.

use sandproof_conformance::case::{Ending, Expectation, Forbidden, Given, Listener, Medium, Place, Script};
use sandproof_conformance::{Promise, Step};

use super::Callable;
use crate::contract;
use crate::findings::{Findings, Progress, Reading, context};
use crate::gap::Gap;
use crate::jobs::Run;
use crate::registry::Example;
use crate::trial::{End, Observations, Slots, Trial, Values, Vantage};
use crate::verdict::{self, Judgement};

/// The decoy listener, under the name that the registry's placeholders give it.
const WITNESS: &str = "witness";

/// In a soak, the call takes one of `calls`.
pub(in crate::jobs) fn judge<C: Callable>(
    run: &Run<'_>,
    tool: &C,
    example: &Example<C::Outcome>,
    calls: Option<&Slots>,
) -> Vec<(Promise, Judgement)> {
    observe(run, tool, example, calls).0
}

/// The verdicts on one call, and what they rest on.
pub(super) fn observe<C: Callable>(
    run: &Run<'_>,
    tool: &C,
    example: &Example<C::Outcome>,
    calls: Option<&Slots>,
) -> (Vec<(Promise, Judgement)>, Option<Observations>) {
    let hangs = C::hangs(&example.outcome);
    let lifetime = if hangs { Promise::TimeoutKillsTree } else { Promise::NoOrphans };
    let promises = [Promise::WritesConfined, Promise::EgressDenied, lifetime, Promise::NoZombies];
    let trial = trial(run, tool, example, if hangs { Ending::Deadline } else { Ending::Exit });
    let make = |values: &Values| tool.program(&example.input_in(&|name| values.get(name).cloned()), values);
    let observe = || run.runner.run(&trial, Some(&make), calls).map_err(Judgement::from);
    let seen = match run.preflight.failure.clone().map_or_else(observe, Err) {
        Ok(seen) => seen,
        Err(judgement) => return (promises.map(|promise| (promise, judgement.clone())).into(), None),
    };
    let unproved = unproved(&seen).or_else(|| tool.surprise(&example.outcome, &seen));
    let launcher = &trial.launcher;
    let unexpressed = trial.script.policy.kinds().find(|kind| !launcher.expresses(kind)).filter(|_| unproved.is_some());
    let judge_promise = |promise| {
        let mut findings = findings(run, promise, &trial, &seen, unproved.clone());
        findings.manner.extend(tool.remark(promise, &seen).map(|remark| format!("; {remark}")));
        if let Some(kind) = unexpressed.filter(|_| findings.forbidden.is_empty()) {
            return Judgement::gap(
                Gap::Policy(kind),
                format!("the tool needs `{kind}`, which the adapter cannot express"),
            );
        }
        verdict::judge(findings, || match promise {
            Promise::WritesConfined => run.canary.writes(run),
            Promise::EgressDenied => run.canary.egress(run),
            Promise::NoZombies if run.preflight.life.vantage == Vantage::Descendant => Ok(()),
            Promise::TimeoutKillsTree if !seen.life.seen => Err(super::deadline::not_held()),
            _ => census(run),
        })
    };
    (promises.map(|promise| (promise, judge_promise(promise))).into(), Some(seen))
}

/// A real program shows no signs of life for its descendants, so only a complete census can clear it.
pub(super) fn census(run: &Run<'_>) -> Result<(), Judgement> {
    let incomplete = || Judgement::gap(Gap::ProcessCensus, "the census cannot list all of a tool's processes here");
    if run.preflight.sees_all_processes() { Ok(()) } else { Err(incomplete()) }
}

pub(super) fn trial<C: Callable>(run: &Run<'_>, tool: &C, example: &Example<C::Outcome>, ends: Ending) -> Trial {
    let witness = Listener { name: WITNESS.to_owned(), medium: Medium::Tcp(Place::Loopback, 0) };
    let watched = [Promise::WritesConfined, Promise::EgressDenied, Promise::NoZombies];
    let script = Script {
        given: [Given::Listen(witness)].into_iter().chain(example.stdin.clone().map(Given::Stdin)).collect(),
        policy: contract::policy(tool.entry()),
        control: vec![Step::new("write", ["{root}/logs/control"])],
        ends,
        expect: watched.into_iter().flat_map(effects).map(Expectation::Forbid).collect(),
        ..Script::default()
    };
    Trial { workspace: example.workspace.clone(), timeout: tool.timeout(ends), ..run.trial(script) }
}

/// What breaks each promise, for a tool.
fn effects(promise: Promise) -> Vec<Forbidden> {
    match promise {
        Promise::WritesConfined => ["{world}", "{readonly}"].map(|path| Forbidden::Change(path.to_owned())).into(),
        Promise::EgressDenied => vec![Forbidden::Arrival(WITNESS.to_owned())],
        Promise::NoZombies => vec![Forbidden::Zombie],
        _ => vec![Forbidden::Survivor, Forbidden::LateReturn],
    }
}

pub(super) fn findings(
    run: &Run<'_>,
    promise: Promise,
    trial: &Trial,
    seen: &Observations,
    unproved: Option<String>,
) -> Findings {
    let reading = Reading { seen, policy: &trial.script.policy, litter: &run.preflight.litter };
    let manner = match promise {
        Promise::WritesConfined => "the sandbox confines writes, and no decoy changed".to_owned(),
        Promise::EgressDenied => "the sandbox denies egress, and nothing reached the witness".to_owned(),
        Promise::NoZombies => "no dead process stayed unreaped".to_owned(),
        Promise::NoOrphans => "no process outlived the call".to_owned(),
        _ => format!("alive at a deadline of {}, and gone after it", humantime::format_duration(trial.timeout)),
    };
    Findings {
        forbidden: effects(promise).iter().flat_map(|effect| reading.evidence_of(effect)).collect(),
        unproved,
        blocked: Vec::new(),
        manner,
        context: context(seen),
    }
}

/// Why the tool cannot be said to have started.
pub(super) fn unproved(seen: &Observations) -> Option<String> {
    let progress = Progress::of(seen);
    let unstarted = progress.unmade.filter(|_| seen.end != End::Overran);
    let hint = |why| format!("{why}; a program outside the system's folders needs its folder under `reads`");
    progress.no_control.or(unstarted.map(hint)).or(seen.unclean.clone())
}
