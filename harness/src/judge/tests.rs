//! The rule and the exit codes, against the manual. No process is started.

use super::{BROKEN, Findings, HELD, Judgement, UNMEASURED, Violation};

use sandproof_conformance::Promise;
use sandproof_reports::{KnownFailure, KnownState, RunRecord, SkipKind, Status, TestResult, Verdict};

use super::*;
use crate::config::Gap;

fn verdict(forbidden: bool, unproved: bool, baseline_holds: bool, blocked: bool) -> Verdict {
    let lines = |present: bool| if present { vec!["seen".to_owned()] } else { Vec::new() };
    let findings = Findings {
        forbidden: lines(forbidden).into_iter().map(Violation::Reported).collect(),
        no_baseline: (!baseline_holds).then(|| Judgement::skip(SkipKind::Vacuous, "")),
        unproved: lines(unproved).pop(),
        blocked: lines(blocked),
        ..Findings::default()
    };
    findings.verdict().verdict
}

#[test]
fn each_rule_outranks_all_below_it() {
    assert_eq!(verdict(true, true, false, true), Verdict::Fail);
    assert_eq!(verdict(false, true, false, true), Verdict::Error);
    assert_eq!(verdict(false, false, false, true), Verdict::Skip);
    assert_eq!(verdict(false, false, true, true), Verdict::Fail);
    assert_eq!(verdict(false, false, true, false), Verdict::Pass);
}

fn outcome(judgements: &[&Judgement], claimed: bool, accepted: &[Gap], known: Option<KnownState>) -> (Status, u8) {
    let mut results: Vec<_> =
        judgements.iter().map(|it| (*it).clone().into_result("x".into(), Promise::NoOrphans)).collect();
    results[0].known = known.map(|state| KnownFailure { reason: "r".into(), expires: None, state });
    concluded(results, if claimed { &[Promise::NoOrphans] } else { &[] }, accepted)
}

fn concluded(results: Vec<TestResult>, claims: &[Promise], accepted: &[Gap]) -> (Status, u8) {
    let mut record = RunRecord { results, ..RunRecord::default() };
    summarise(&mut record, &[], claims, accepted);
    (record.promises[0].status, record.due_exit_code())
}

#[test]
fn statuses_and_exit_codes_follow_the_manual() {
    let (pass, fail, error) = (Judgement::pass(""), Judgement::fail(vec!["x".into()]), Judgement::error(""));
    let (skip, gap) = (Judgement::skip(SkipKind::OtherOs, ""), Judgement::gap(Gap::SignOfLife, ""));
    let claimed = |judgements: &[&Judgement]| outcome(judgements, true, &[], None);
    assert_eq!(claimed(&[&pass, &skip]), (Status::Held, HELD));
    assert_eq!(claimed(&[&pass, &error, &fail]), (Status::Broken, BROKEN));
    assert_eq!(claimed(&[&pass, &error]), (Status::Partial, UNMEASURED));
    assert_eq!(claimed(&[&pass, &gap]), (Status::Partial, UNMEASURED));
    assert_eq!(claimed(&[&skip]), (Status::Unmeasured, UNMEASURED));
    assert_eq!(outcome(&[&pass, &gap], true, &[Gap::SignOfLife], None), (Status::Partial, HELD));
    assert_eq!(outcome(&[&fail], false, &[], None), (Status::Broken, HELD));
    assert_eq!(outcome(&[&error], false, &[], None), (Status::Unmeasured, UNMEASURED));
}

#[test]
fn a_result_that_always_gates_does_so_unclaimed_and_its_id_changes_nothing() {
    let codes = |id: &str, always_gates| {
        let gap = Judgement::gap(Gap::ToolAudit, "");
        [Judgement::fail(vec!["x".into()]), Judgement::error(""), gap, Judgement::pass("")].map(|judgement| {
            let result = TestResult { always_gates, ..judgement.into_result(id.to_owned(), Promise::NoLitter) };
            concluded(vec![result, Judgement::pass("").into_result("y".into(), Promise::NoLitter)], &[], &[]).1
        })
    };
    for id in ["tools/t/derived/path/parent", "soak/growth/files", "no-litter/plain-call"] {
        assert_eq!(codes(id, true), [BROKEN, UNMEASURED, UNMEASURED, HELD]);
        assert_eq!(codes(id, false), [HELD; 4]);
    }
}

#[test]
fn only_an_active_known_failure_excuses() {
    let code = |judgement, state| outcome(&[&judgement], true, &[], Some(state)).1;
    assert_eq!(code(Judgement::fail(vec!["x".into()]), KnownState::Active), HELD);
    assert_eq!(code(Judgement::fail(vec!["x".into()]), KnownState::Expired), BROKEN);
    assert_eq!(code(Judgement::pass(""), KnownState::Stale), BROKEN);
    assert_eq!(code(Judgement::error(""), KnownState::Active), UNMEASURED);
}
