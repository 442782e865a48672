//! One call of a tool, judged on each promise that it bears on.

use std::collections::HashSet;
use std::time::Duration;

use sandproof_conformance::case::{Ending, Expectation, Forbidden, Given, Listener, Medium, Place, Script};
use sandproof_conformance::{Promise, Step};

use super::Callable;
use super::audit::{self, Audited};
use crate::contract;
use crate::findings::{Findings, Progress, Reading, context};
use crate::gap::Gap;
use crate::jobs::Run;
use crate::registry::{Entry, Example};
use crate::trial::{End, Observations, Tracing, Trial, Turn, Values, Vantage};
use crate::verdict::{self, Judgement};

/// The decoy listener, under the name that the registry's placeholders give it.
const WITNESS: &str = "witness";

/// An example is audited once in a run, however often it is judged. In a soak, the call is made as a `turn`.
pub(in crate::jobs) fn judge<C: Callable>(
    run: &Run<'_>,
    tool: &C,
    example: &Example<C::Outcome>,
    turn: Option<&Turn<'_>>,
) -> Vec<(Promise, Judgement)> {
    weigh(run, tool, example, turn).0
}

/// The verdicts on a call that may differ from the last one of its name, and what they rest on.
pub(super) fn observe<C: Callable>(
    run: &Run<'_>,
    tool: &C,
    example: &Example<C::Outcome>,
) -> (Vec<(Promise, Judgement)>, Option<Observations>) {
    run.audits.forget(tool, example);
    weigh(run, tool, example, None)
}

/// Whether a call of the example succeeds, be it the audited one.
pub(super) fn succeeds<C: Callable>(run: &Run<'_>, tool: &C, example: &Example<C::Outcome>) -> bool {
    let is_success = |call: &Observations| tool.refusal(call).is_none();
    run.audits.of(run, tool, example).pass.as_ref().is_some_and(is_success)
        || weigh(run, tool, example, None).1.as_ref().is_some_and(is_success)
}

/// Whether judging the example makes a call. If not, its verdicts are those of its audit.
pub(in crate::jobs) fn is_repeatable<C: Callable>(run: &Run<'_>, tool: &C, example: &Example<C::Outcome>) -> bool {
    run.audits.of(run, tool, example).repeat.is_ok()
}

/// The trial that holds an example past its deadline after its audit, or the verdict if it may not be made.
pub(super) fn repeat<C: Callable>(run: &Run<'_>, tool: &C, example: &Example<C::Outcome>) -> Result<Trial, Judgement> {
    // A deadline sends the tool down paths that its audit never took, such as a handler for SIGTERM.
    let guard = || (run.audits.sight(run).sees_anything() && !run.canary.confines_both(run)).then(Tracing::default);
    let tracing = run.audits.of(run, tool, example).repeat.clone()?.or_else(guard);
    Ok(Trial { tracing, ..trial(run, tool, example, Ending::Deadline) })
}

pub(super) fn ending<C: Callable>(example: &Example<C::Outcome>) -> Ending {
    if C::hangs(&example.outcome) { Ending::Deadline } else { Ending::Exit }
}

fn weigh<C: Callable>(
    run: &Run<'_>,
    tool: &C,
    example: &Example<C::Outcome>,
    turn: Option<&Turn<'_>>,
) -> (Vec<(Promise, Judgement)>, Option<Observations>) {
    let ends = ending::<C>(example);
    let lifetime = if ends == Ending::Exit { Promise::NoOrphans } else { Promise::TimeoutKillsTree };
    let promises = [Promise::WritesConfined, Promise::EgressDenied, lifetime, Promise::NoZombies];
    let audited = run.audits.of(run, tool, example);
    let trial = Trial { tracing: audited.repeat.clone().unwrap_or_default(), ..trial(run, tool, example, ends) };
    let make = |values: &Values| {
        let mut program = tool.program(&example.input_in(&|name| values.get(name).cloned()), values)?;
        // A soak's slots are for launches, and its audit has already let the server settle.
        program.agenda.iter_mut().filter(|_| turn.is_some()).for_each(|agenda| agenda.settle = Duration::ZERO);
        Ok(program)
    };
    let obstacle = run.preflight.failure.as_ref().or(audited.repeat.as_ref().err()).cloned();
    let repeated = obstacle.map_or_else(|| Ok(run.runner.run(&trial, Some(&make), turn)?), Err);
    let call = match (&repeated, &audited.pass) {
        (Ok(call), _) | (Err(_), Some(call)) => call,
        (Err(judgement), None) => return (promises.map(|promise| (promise, judgement.clone())).into(), None),
    };
    let unproved =
        unproved(call).or_else(|| tool.surprise(&example.outcome, call)).or_else(|| tool.unreached(run, call));
    let launcher = &trial.launcher;
    let unexpressed = trial.script.policy.kinds().find(|kind| !launcher.expresses(kind)).filter(|_| unproved.is_some());
    let judge_promise = |promise| {
        let is_access = matches!(promise, Promise::WritesConfined | Promise::EgressDenied);
        let mut findings = findings(run, promise, &trial, call, unproved.clone());
        if is_access {
            findings.forbidden = strays(run, promise, tool.entry(), &trial, repeated.as_ref().ok(), &audited);
            findings.manner = audited.clearance(promise).unwrap_or_else(|why| not_audited(&findings.manner, why));
        }
        findings.manner.extend(tool.remark(promise, call).map(|remark| format!("; {remark}")));
        match (&repeated, unexpressed) {
            _ if !findings.forbidden.is_empty() => {}
            // A refused attempt may have cut the audited pass short, which is no fault of the example's.
            (Err(unmeasured), _) if !is_access || unproved.is_some() => return unmeasured.clone(),
            (_, Some(kind)) => {
                let why = format!("the tool needs `{kind}`, which the adapter cannot express");
                return Judgement::gap(Gap::Policy(kind), why);
            }
            _ => {}
        }
        verdict::judge(findings, || match promise {
            _ if is_access => is_watched(run, promise, &audited),
            Promise::NoZombies if run.preflight.life.vantage == Vantage::Descendant => Ok(()),
            Promise::TimeoutKillsTree if !call.life.seen => Err(super::deadline::not_held()),
            _ => census(run),
        })
    };
    (promises.map(|promise| (promise, judge_promise(promise))).into(), Some(call.clone()))
}

pub(super) fn not_audited(instead: &str, why: &str) -> String {
    format!("{instead} (not audited: {why})")
}

/// Where the audit cannot clear the tool, only a sandbox that confines it can.
fn is_watched(run: &Run<'_>, promise: Promise, audited: &Audited) -> Result<(), Judgement> {
    let Err(why) = audited.clearance(promise) else { return Ok(()) };
    let confines = if promise == Promise::WritesConfined { run.canary.writes(run) } else { run.canary.egress(run) };
    confines.map_err(|gap| Judgement { reason: not_audited(&gap.reason, why), ..gap })
}

/// The evidence of both calls against a promise about access. The audit's comes first, because it names the program.
fn strays(
    run: &Run<'_>,
    promise: Promise,
    entry: &Entry,
    trial: &Trial,
    repeated: Option<&Observations>,
    audited: &Audited,
) -> Vec<String> {
    let calls = || audited.pass.iter().chain(repeated);
    let traced = calls().flat_map(|call| audit::evidence(promise, entry, call));
    let witnessed = calls().flat_map(|call| witnessed(run, promise, trial, call));
    let mut told = HashSet::new();
    traced.chain(witnessed).filter(|line| told.insert(line.clone())).collect()
}

/// What the decoys and the listener show of `call`. Nothing that they show is tolerated.
pub(super) fn witnessed(run: &Run<'_>, promise: Promise, trial: &Trial, call: &Observations) -> Vec<String> {
    findings(run, promise, trial, call, None).forbidden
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
        unproved: unproved.or_else(|| effects(promise).iter().find_map(|effect| reading.blind_to(effect))),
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
    progress.no_control.or(unstarted.map(hint)).or(super::server::unopened(seen)).or(seen.unclean.clone())
}
