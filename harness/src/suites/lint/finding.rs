//! What a rule is, what it finds, and how both become results of the run record.

use std::time::Instant;

use sandproof_reports::{Location, Suite, TestResult, Verdict};

use crate::config::{Place, Registry};
use crate::judge::{Judgement, counted};

const PROMISE: &str = "lint";

pub(super) struct Rule {
    /// Stable: it is a part of result ids, which users list as known failures.
    pub(super) code: &'static str,
    /// What holds when the rule finds nothing.
    pub(super) title: &'static str,
    pub(super) check: fn(&Registry) -> Outcome,
}

pub(super) struct Outcome {
    /// What the rule looked at, such as "3 examples". A pass shows it, so that an empty check is seen as one.
    pub(super) examined: String,
    pub(super) findings: Vec<LintFinding>,
}

/// One breach of a rule. It never quotes a value that could be a secret.
pub(super) struct LintFinding {
    /// Unique within its rule.
    pub(super) subject: String,
    pub(super) tool: Option<String>,
    pub(super) location: Location,
    pub(super) reason: String,
    pub(super) evidence: Vec<String>,
    pub(super) fix: String,
}

impl Outcome {
    pub(super) fn new(examined: usize, noun: &str, findings: impl IntoIterator<Item = LintFinding>) -> Self {
        Self { examined: counted(examined, noun), findings: findings.into_iter().collect() }
    }
}

impl LintFinding {
    pub(super) fn new(subject: &str, place: &Place, reason: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            subject: subject.to_owned(),
            tool: None,
            location: place.location(),
            reason: reason.into(),
            evidence: Vec::new(),
            fix: fix.into(),
        }
    }

    pub(super) fn in_tool(tool: &str, place: &Place, reason: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { tool: Some(tool.to_owned()), ..Self::new(tool, place, reason, fix) }
    }

    /// Narrows the subject to one example or variable.
    pub(super) fn part(self, name: &str) -> Self {
        Self { subject: format!("{}/{name}", self.subject), ..self }
    }
}

impl Rule {
    pub(super) fn results(&self, registry: &Registry, rerun: &str) -> Vec<TestResult> {
        let started = Instant::now();
        let outcome = (self.check)(registry);
        results(self.code, self.title, outcome, rerun, started.elapsed().as_millis() as u64)
    }
}

/// A failure for each finding, or else one pass.
pub(super) fn results(code: &str, title: &str, outcome: Outcome, rerun: &str, duration_ms: u64) -> Vec<TestResult> {
    let Outcome { examined, findings } = outcome;
    let pass = TestResult {
        suite: Some(Suite::Lint),
        rule: Some(code.to_owned()),
        title: title.to_owned(),
        rerun: rerun.to_owned(),
        duration_ms,
        ..Judgement::pass(format!("checked {examined}")).into_result(format!("{PROMISE}/{code}/all"), PROMISE)
    };
    if findings.is_empty() {
        return vec![pass];
    }
    let failure = |finding: LintFinding| TestResult {
        id: format!("{PROMISE}/{code}/{}", finding.subject),
        verdict: Verdict::Fail,
        reason: finding.reason,
        tool: finding.tool,
        location: Some(finding.location),
        evidence: finding.evidence,
        fix: finding.fix,
        duration_ms: 0,
        ..pass.clone()
    };
    findings.into_iter().map(failure).collect()
}
