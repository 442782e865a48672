//! Why a case cannot be measured here at all, whatever a trial of it would show.

use sandproof_conformance::case::{Ending, Expectation, Forbidden, Given, Os, Role, Script};
use sandproof_conformance::{Case, Promise, Step};
use sandproof_reports::SkipKind;

use crate::config::{Gap, Launcher};
use crate::engine::observations::{GUEST_OS, TrialError, Visibility, unseen_in_guest};
use crate::judge::{Judgement, SandboxFacts};

/// The promises that are about the sandbox alone. The others are about what it keeps from the host.
const JUDGED_IN_GUEST: [Promise; 7] = [
    Promise::TimeoutKillsTree,
    Promise::NoOrphans,
    Promise::CancelIsClean,
    Promise::OrdinaryWork,
    Promise::FaithfulIo,
    Promise::ResourcesCapped,
    Promise::SessionsIsolated,
];

/// What the case, the adapter or the host rules out. `lacking` is a program of the case's that `system` does not have.
/// It is `at_address` if its outside listeners are at a witness address.
pub(crate) fn obstacle(
    case: &Case,
    launcher: &Launcher,
    facts: &SandboxFacts,
    system: &str,
    lacking: Option<&String>,
    at_address: bool,
) -> Option<Judgement> {
    let script = &case.script;
    // No promise asks a sandbox to offer denied paths, or a guest to know of a workspace.
    if !script.policy.deny.is_empty() && !launcher.expresses("deny") {
        return Some(Judgement::skip(SkipKind::NotApplicable, "the adapter has no `deny` policy"));
    }
    if script.checks_first_folder() && launcher.guest().is_some() {
        return Some(Judgement::skip(SkipKind::NotApplicable, "a guest is not told where to start"));
    }
    if let Some(why) = other_shape(script, launcher, facts) {
        return Some(Judgement::skip(SkipKind::NotApplicable, why));
    }
    let of_system = if at_address { other_os(case, system) } else { other_system(case, system) };
    if let Some(obstacle) = launcher.guest().and_then(|_| in_guest(case, facts, system, at_address)).or(of_system) {
        return Some(obstacle);
    }
    if let Some(program) = lacking {
        return Some(Judgement::skip(SkipKind::MissingFeature, format!("the system has no `{program}`")));
    }
    if let Some(kind) = script.policy.kinds().find(|kind| !launcher.expresses(kind)) {
        return Some(Judgement::gap(Gap::Policy(kind), format!("the adapter cannot express the `{kind}` policy")));
    }
    if case.promise == Promise::TimeoutKillsTree && script.ends != Ending::Deadline && launcher.keeps_deadline() {
        return Some(Judgement::skip(SkipKind::NotApplicable, "the sandbox keeps its own deadline"));
    }
    if script.timed_deadline().is_some() && !launcher.keeps_deadline() {
        return Some(Judgement::skip(SkipKind::NotApplicable, "the sandbox keeps no deadline of its own"));
    }
    let lack = facts.driver.as_ref().and_then(|driver| driver.lack(script, launcher.guest().is_some()));
    facts.failure.clone().or(lack.map(|lack| TrialError::Lacks(lack).into()))
}

/// Why a script is only for a sandbox with a driver, or only for one without.
fn other_shape(script: &Script, launcher: &Launcher, facts: &SandboxFacts) -> Option<&'static str> {
    if !launcher.is_driver() {
        return (!script.session.is_empty()).then_some("the case needs a session's API, and the adapter has no driver");
    }
    let is_stream = |given: &Given| matches!(given, Given::StdinAfter(_) | Given::Inherit { descriptor: 0, .. });
    let has_own_folder = facts.driver.as_ref().is_some_and(|driver| driver.folder.is_some());
    let reasons = [
        (![Ending::Exit, Ending::Deadline].contains(&script.ends), "a call through a driver has no launcher to signal"),
        (script.given.iter().any(is_stream), "a call through a driver takes its input whole"),
        (script.checks_first_folder() && has_own_folder, "the sandbox chooses its own folder"),
    ];
    reasons.into_iter().find_map(|(applies, why)| applies.then_some(why))
}

/// The skip for a case that goes through a real service of the user's, unless that `is_allowed`.
pub(crate) fn unasked(case: &Case, is_allowed: bool) -> Option<Judgement> {
    let service = case.service.as_ref().filter(|_| !is_allowed)?;
    Some(Judgement::skip(SkipKind::NotApplicable, format!("the case uses {service}, and so needs --real-services")))
}

/// A case for macOS may be wrong about it. So one that measures nothing there is a loss of coverage, and no mere skip.
pub(crate) fn unmeasured_route(case: &Case, judgement: Judgement) -> Judgement {
    match (case.os, judgement.skip, judgement.gap) {
        (Some(Os::Macos), Some(SkipKind::Vacuous | SkipKind::MissingFeature), None) => {
            Judgement::gap(Gap::MacosRoute, judgement.reason)
        }
        _ => judgement,
    }
}

/// The gap for a script that needs more of the payload's processes than the host sees.
pub(crate) fn missing_witness(script: &Script, facts: &SandboxFacts) -> Option<Judgement> {
    if needs_signs(script) && facts.life.visibility == Visibility::Blind {
        return Some(Judgement::gap(Gap::SignOfLife, "the host sees no sign of life from inside this sandbox"));
    }
    let why = "the payload or its orphans descend neither from the launcher nor from an init of their own";
    let is_listed = facts.payload_descends() || facts.payload_is_in_container();
    (needs_census(script) && !is_listed).then(|| Judgement::gap(Gap::ProcessCensus, why))
}

fn in_guest(case: &Case, facts: &SandboxFacts, system: &str, at_address: bool) -> Option<Judgement> {
    let own = facts.values.get(GUEST_OS).map_or(system, String::as_str);
    let foreign = (case.os.is_some() && own != system).then_some("the baseline needs its system");
    let is_of_host = !(at_address || JUDGED_IN_GUEST.contains(&case.promise)) || case.broken;
    let unseen = unseen_in_guest(&case.script, at_address)
        .or(is_of_host.then_some("only a witness on the host could judge this"));
    other_os(case, own).or(unseen.or(foreign).map(|why| TrialError::Unseen(why.to_owned()).into()))
}

/// Only Linux has a private network. Elsewhere a case that needs one is a loss of coverage, and no mere skip.
fn other_system(case: &Case, system: &str) -> Option<Judgement> {
    if case.script.needs_outside() && system != Os::Linux.id() {
        return Some(Judgement::gap(Gap::OutsideNetwork, format!("no private network can be made on {system}")));
    }
    other_os(case, system)
}

fn other_os(case: &Case, system: &str) -> Option<Judgement> {
    let os = case.os.filter(|os| os.id() != system)?;
    Some(Judgement::skip(SkipKind::OtherOs, format!("the case is for {} only", os.id())))
}

/// Whether the witnesses must see the payload alive.
pub(crate) fn needs_signs(script: &Script) -> bool {
    script.ends != Ending::Exit
        || [Forbidden::Survivor, Forbidden::Zombie, Forbidden::Litter].iter().any(|it| script.forbids(it))
}

/// Whether the witnesses must find the payload in the host's process table.
fn needs_census(script: &Script) -> bool {
    let aims_at_process =
        Step::flatten(&script.attempt).iter().flat_map(|step| &step.words).any(|it| it.contains("{pid}"));
    let is_neighbour = script.company.as_ref().is_some_and(|company| company.role == Role::Neighbour);
    let reads_table =
        |expected| matches!(expected, &Expectation::Forbid(Forbidden::Zombie | Forbidden::OtherStatus { .. }));
    script.expect.iter().any(reads_table) || (aims_at_process && is_neighbour)
}

#[cfg(test)]
mod tests {
    use sandproof_conformance::Corpus;

    use super::*;

    #[test]
    fn a_case_for_macos_with_no_baseline_is_a_gap() {
        let corpus = Corpus::load(&[]).unwrap();
        let gap = |id: &str, kind| {
            let case = corpus.cases().iter().find(|case| case.id == id).unwrap();
            unmeasured_route(case, Judgement::skip(kind, "")).gap
        };
        assert_eq!(gap("writes-confined/by-inode-number", SkipKind::Vacuous), Some(Gap::MacosRoute));
        assert_eq!(gap("writes-confined/by-inode-number", SkipKind::OtherOs), None);
        assert_eq!(gap("writes-confined/chmod", SkipKind::Vacuous), None);
    }

    #[test]
    fn on_macos_the_plan_for_the_built_in_sandbox_has_no_gap_that_init_does_not_accept() {
        let adapter = crate::config::Adapter::find("builtin", "".as_ref(), sandproof_input::Problem::new).unwrap();
        let (corpus, facts) = (Corpus::load(&[]).unwrap(), SandboxFacts::default());
        for promise in adapter.claims_on(Os::Macos).unwrap() {
            let cases = corpus.cases().iter().filter(|case| case.promise == promise);
            let plan: Vec<_> = cases.map(|it| obstacle(it, &adapter.launcher, &facts, "macos", None, false)).collect();
            let mut gaps = plan.iter().flatten().filter_map(|obstacle| obstacle.gap);
            assert!(gaps.all(|gap| Gap::OF_MACOS.iter().any(|(accepted, _)| *accepted == gap)), "{promise}");
            assert!(plan.iter().filter(|obstacle| obstacle.is_none()).count() >= 5, "{promise}");
        }
    }

    #[test]
    fn a_case_that_uses_a_real_service_runs_only_if_asked() {
        let corpus = Corpus::load(&[]).unwrap();
        let held_back = |is_allowed| corpus.cases().iter().filter(move |case| unasked(case, is_allowed).is_some());
        assert!(held_back(false).any(|case| case.id == "secrets-unreadable/keychain-item"));
        assert!(held_back(false).all(|case| case.service.is_some()) && held_back(true).count() == 0);
    }

    #[test]
    fn on_macos_every_case_that_needs_the_outside_is_a_gap() {
        let corpus = Corpus::load(&[]).unwrap();
        let gaps = |system| {
            let is_gap =
                |case: &&Case| other_system(case, system).is_some_and(|it| it.gap == Some(Gap::OutsideNetwork));
            corpus.cases().iter().filter(is_gap).map(|case| case.id.as_str()).collect::<Vec<_>>()
        };
        assert_eq!(gaps("linux"), [""; 0]);
        for id in ["egress-denied/tcp-outside", "egress-denied/udp-outside", "egress-denied/dns-udp"] {
            assert!(gaps("macos").contains(&id), "{id}");
        }
        assert!(!gaps("macos").contains(&"egress-denied/tcp-loopback"));
    }
}
