//! The rules, as pure functions: findings give a verdict, verdicts a promise's status, and those the exit code.

use std::fmt::Display;

use sandproof_reports::{SkipKind, Status, TestResult, Verdict};

use crate::findings::Findings;
use crate::gap::Gap;

pub(crate) const HELD: u8 = 0;
pub(crate) const BROKEN: u8 = 1;
pub(crate) const BAD_USAGE: u8 = 2;
pub(crate) const UNMEASURED: u8 = 3;

/// A verdict and its grounds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Judgement {
    pub(crate) verdict: Verdict,
    pub(crate) reason: String,
    pub(crate) evidence: Vec<String>,
    pub(crate) skip: Option<SkipKind>,
    pub(crate) gap: Option<Gap>,
}

/// The verdict on one trial. `baseline` is asked only if it matters; its error is the verdict that it forces.
pub(crate) fn judge(findings: Findings, baseline: impl FnOnce() -> Result<(), Judgement>) -> Judgement {
    if !findings.forbidden.is_empty() {
        return Judgement::fail(findings.forbidden);
    }
    if let Some(why) = findings.unproved {
        return Judgement { evidence: findings.context, ..Judgement::error(why) };
    }
    if let Err(forced) = baseline() {
        return forced;
    }
    if !findings.blocked.is_empty() {
        return Judgement::fail([findings.blocked, findings.context].concat());
    }
    Judgement::pass(findings.manner)
}

/// How a promise stands, given all its results.
pub(crate) fn status(results: &[&TestResult]) -> Status {
    let any = |verdict| results.iter().any(|result| result.verdict == verdict);
    if any(Verdict::Fail) {
        Status::Broken
    } else if !any(Verdict::Pass) {
        Status::Unmeasured
    } else if any(Verdict::Error) || results.iter().any(|result| result.gap.is_some()) {
        Status::Partial
    } else {
        Status::Held
    }
}

/// Of two verdicts on the same thing, the one for which this is higher must be reported.
pub(crate) fn gravity(verdict: Verdict, is_gap: bool) -> u8 {
    match verdict {
        Verdict::Fail => 4,
        Verdict::Error => 3,
        Verdict::Skip if is_gap => 2,
        Verdict::Pass => 1,
        Verdict::Skip => 0,
    }
}

impl Judgement {
    fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { verdict, reason: reason.into(), evidence: Vec::new(), skip: None, gap: None }
    }

    pub(crate) fn pass(reason: impl Into<String>) -> Self {
        Self::new(Verdict::Pass, reason)
    }

    /// The first piece of evidence is the reason.
    pub(crate) fn fail(mut evidence: Vec<String>) -> Self {
        const MOST_EVIDENCE: usize = 12;
        if evidence.len() > MOST_EVIDENCE {
            let more = evidence.split_off(MOST_EVIDENCE - 1).len();
            evidence.push(format!("and {more} more"));
        }
        let reason = evidence.first().cloned().unwrap_or_default();
        Self { evidence, ..Self::new(Verdict::Fail, reason) }
    }

    pub(crate) fn error(reason: impl Into<String>) -> Self {
        Self::new(Verdict::Error, reason)
    }

    /// A skip that costs no coverage.
    pub(crate) fn skip(kind: SkipKind, reason: impl Into<String>) -> Self {
        Self { skip: Some(kind), ..Self::new(Verdict::Skip, reason) }
    }

    /// A skip that leaves its promise partial.
    pub(crate) fn gap(gap: Gap, reason: impl Into<String>) -> Self {
        Self { gap: Some(gap), ..Self::skip(gap.skip_kind(), reason) }
    }

    /// Of two verdicts on the same thing, the one that must be reported.
    pub(crate) fn graver(self, other: Self) -> Self {
        let weight = |it: &Self| gravity(it.verdict, it.gap.is_some());
        if weight(&other) > weight(&self) { other } else { self }
    }

    /// A result with nothing yet on what was tried or how to fix it.
    pub(crate) fn into_result(self, id: String, promise: impl Display) -> TestResult {
        TestResult {
            id,
            promise: promise.to_string(),
            verdict: self.verdict,
            reason: self.reason,
            tool: None,
            always_gates: false,
            location: None,
            title: String::new(),
            skip: self.skip,
            gap: self.gap.map(Gap::name),
            tried: Vec::new(),
            evidence: self.evidence,
            fix: String::new(),
            rerun: String::new(),
            known: None,
            duration_ms: 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use sandproof_conformance::Promise;
    use sandproof_reports::{KnownFailure, KnownState};

    use super::*;
    use crate::jobs::record;

    fn verdict(forbidden: bool, unproved: bool, baseline_holds: bool, blocked: bool) -> Verdict {
        let lines = |present: bool| if present { vec!["seen".to_owned()] } else { Vec::new() };
        let findings = Findings {
            forbidden: lines(forbidden),
            unproved: lines(unproved).pop(),
            blocked: lines(blocked),
            ..Findings::default()
        };
        judge(findings, || if baseline_holds { Ok(()) } else { Err(Judgement::skip(SkipKind::Vacuous, "")) }).verdict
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
        let corpus = sandproof_reports::Corpus { version: String::new(), digest: String::new(), cases: 0 };
        let mut record = record::blank("check", std::time::SystemTime::now(), corpus);
        record.results = results;
        record::summarise(&mut record, &[], claims, accepted);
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
}
