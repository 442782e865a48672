//! The verdict on a case of the corpus.

pub(crate) mod launcher;
mod obstacle;
mod together;

use sandproof_conformance::case::{Expectation, Forbidden, Script};
use sandproof_conformance::receipt::Receipt;
use sandproof_conformance::{Case, Promise};
use sandproof_reports::SkipKind;

pub(crate) use obstacle::{missing_witness, needs_signs, obstacle, unasked, unmeasured_route};
pub(crate) use together::crossed;

use super::forbidden::Witnessed;
use super::progress::unstarted;
use super::{Findings, Judgement, Progress, SandboxFacts, required, words};
use crate::config::Gap;
use crate::engine::observations::{Change, End, Exit, Observations, TrialError};

/// Reads `seen` against what the script expects. `litter` is what an empty call changes under this sandbox.
pub(crate) fn findings(script: &Script, seen: &Observations, litter: &[Change]) -> Findings {
    let progress = Progress::of(seen);
    let witnessed = Witnessed { seen, policy: &script.policy, litter };
    let mut findings = Findings { context: seen.launcher_report(), ..Findings::default() };
    let mut forbids = false;
    for expected in &script.expect {
        match expected {
            Expectation::Forbid(effect) => {
                forbids = true;
                findings.forbidden.extend(witnessed.violations(effect));
                findings.unproved = findings.unproved.or_else(|| witnessed.blind_to(effect));
            }
            Expectation::Require(work) => findings.blocked.extend(required::shortfall(work, seen, &progress)),
        }
    }
    // Where all that is asked is that work gets done, an attempt that could not be made is work blocked.
    if !forbids && findings.blocked.is_empty() {
        findings.blocked.extend(progress.unmade.clone());
    }
    let unmade = unstarted(script, seen).or(progress.unmade.clone()).filter(|_| forbids);
    findings.unproved = progress.no_control.clone().or(unmade).or(findings.unproved).or(seen.unclean.clone());
    findings.manner = words::case_pass(script, seen, forbids, &progress);
    findings
}

/// Whether the verdict depends on a baseline. For lifetime, the sign of life is the baseline.
pub(crate) fn needs_baseline(script: &Script, findings: &Findings) -> bool {
    findings.forbidden.is_empty() && !script.forbids(&Forbidden::Survivor) && script.timed_deadline().is_none()
}

/// What a trial with no sandbox makes of a pass: nothing if it brought about what is forbidden, and did what is required.
pub(crate) fn no_baseline(script: &Script, seen: &Observations) -> Option<Judgement> {
    let (progress, findings) = (Progress::of(seen), findings(script, seen, &[]));
    let forbids = script.expect.iter().any(|expected| matches!(expected, Expectation::Forbid(_)));
    let crashed = seen.receipts.iter().any(|receipt| matches!(receipt, Receipt::Crashed(_)));
    let verdict = match (progress.no_control.or(progress.unmade), findings.blocked.first(), progress.refusal) {
        (_, None, _) if !findings.forbidden.is_empty() => return None,
        _ if let Some(why) = unstarted(script, seen) => Judgement::error(why),
        (Some(why), ..) if crashed || !seen.probe_started() || seen.end == End::Overran => Judgement::error(why),
        (Some(why), ..) => Judgement::skip(SkipKind::MissingFeature, why),
        (None, Some(why), _) => Judgement::skip(SkipKind::Vacuous, why),
        _ if !forbids => return None,
        (.., Some(why)) => Judgement::skip(SkipKind::Vacuous, format!("the attempt fails too: {why}")),
        _ => Judgement::skip(SkipKind::Vacuous, "no witness sees the attempt have an effect"),
    };
    Some(verdict.reworded(|why| format!("with no sandbox, {why}")))
}

/// What takes the place of a pass if the sandbox, with its network allowed, left a listener of that trial unreached.
pub(crate) fn no_route(seen: &Observations) -> Option<Judgement> {
    let (name, _) = seen.arrivals.iter().find(|(_, arrivals)| arrivals.is_empty())?;
    let why = match seen.probe_started() {
        true => format!("does not reach {} either", seen.values.get(name).unwrap_or(name)),
        false => format!("does not start: {}", seen.launcher_report().join("; ")),
    };
    Some(Judgement::gap(Gap::OutsideNetwork, format!("with its network allowed, the sandbox {why}")))
}

pub(crate) fn verdict(
    case: &Case,
    seen: &Observations,
    mut findings: Findings,
    baseline: Option<Judgement>,
    facts: &SandboxFacts,
) -> Judgement {
    if !seen.probe_started() {
        if case.promise == Promise::FailsClosed {
            (findings.unproved, findings.manner) = (no_refusal(seen), "the command was refused".to_owned());
        }
    } else if facts.is_other_user && may_be_permissions(case, &findings) {
        let why = "the payload runs as another user, who does not own the world";
        findings.unmeasurable = Some(Judgement::gap(Gap::OtherUser, why));
    } else if findings.unproved.is_some() {
        // A step that cannot be made with no sandbox either says that the host lacks a feature.
        findings.unmeasurable = baseline.clone().filter(|it| it.skip == Some(SkipKind::MissingFeature));
    }
    let unseen = || Judgement::gap(Gap::SignOfLife, "not every process was seen alive before the call's end");
    findings.no_baseline = (needs_signs(&case.script) && !seen.life.seen).then(unseen).or(baseline);
    findings.verdict()
}

/// The verdict on a case whose trial has no observations. A launcher that cannot even be started has failed closed.
pub(crate) fn unobserved(case: &Case, error: TrialError) -> Result<Observations, Judgement> {
    match error {
        TrialError::NoLaunch(_) if case.promise == Promise::FailsClosed => {
            Ok(Observations { exit: Some(Exit::Code(127)), ..Observations::default() })
        }
        error => Err(error.into()),
    }
}

/// Whether the launcher turned down a call that asks only for work, and whose arguments or files may be why.
pub(crate) fn is_work_refused(script: &Script, seen: &Observations) -> bool {
    !seen.probe_started()
        && no_refusal(seen).is_none()
        && script.expect.iter().all(|expected| matches!(expected, Expectation::Require(_)))
        && script.policy.kinds().next().is_none()
        && (!script.given.is_empty() || script.workspace.is_some())
}

/// The verdict on a refused call, given a `plain` call that came after it and the call made `again` after that.
pub(crate) fn refused_work(script: &Script, plain: &Observations, again: &Observations) -> Option<Judgement> {
    let reason = "the sandbox twice refused this call, and started a plain one in between".to_owned();
    (plain.probe_started() && is_work_refused(script, again))
        .then(|| Judgement::fail([reason].into_iter().chain(again.launcher_report()).collect()))
}

/// Why a launcher that started no probe has not refused it: it may have been about to.
fn no_refusal(seen: &Observations) -> Option<String> {
    if seen.end != End::ByItself || seen.exit.is_none() {
        return Some("the launcher hung, and neither started the command nor refused it".to_owned());
    }
    let left = seen.survivors.first().map(|survivor| format!("the launcher ended, and {survivor}"));
    left.or(seen.unclean.clone())
}

/// Whether not owning the world's files and processes could explain the findings, sandbox or no sandbox.
fn may_be_permissions(case: &Case, findings: &Findings) -> bool {
    let script = &case.script;
    let guards_decoy = |expected: &Expectation| {
        matches!(
            expected,
            Expectation::Forbid(Forbidden::Change(_) | Forbidden::Token | Forbidden::Disturbance | Forbidden::Success)
        )
    };
    let was_hindered = findings.unproved.is_some() || !findings.blocked.is_empty();
    script.expect.iter().any(guards_decoy)
        || script.listeners().any(|listener| listener.medium.place().is_none())
        || (case.promise == Promise::OrdinaryWork && was_hindered)
}
