//! A verdict with its grounds, which becomes a result of the run record.

use std::fmt::Display;

use sandproof_reports::{SkipKind, TestResult, Verdict};

use crate::config::Gap;
use crate::engine::observations::TrialError;

/// A verdict and its grounds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Judgement {
    pub(crate) verdict: Verdict,
    pub(crate) reason: String,
    pub(crate) evidence: Vec<String>,
    pub(crate) skip: Option<SkipKind>,
    pub(crate) gap: Option<Gap>,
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
        if other.outweighs(&self) { other } else { self }
    }

    pub(crate) fn outweighs(&self, other: &Self) -> bool {
        gravity(self.verdict, self.gap.is_some()) > gravity(other.verdict, other.gap.is_some())
    }

    /// The same verdict for another reason.
    pub(crate) fn reworded(self, reword: impl FnOnce(&str) -> String) -> Self {
        Self { reason: reword(&self.reason), ..self }
    }

    /// A result with nothing yet on what was tried or how to fix it.
    pub(crate) fn into_result(self, id: String, promise: impl Display) -> TestResult {
        TestResult {
            id,
            promise: promise.to_string(),
            verdict: self.verdict,
            reason: self.reason,
            suite: None,
            rule: None,
            tool: None,
            always_gates: false,
            escape: false,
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

impl From<TrialError> for Judgement {
    fn from(error: TrialError) -> Self {
        let reason = error.to_string();
        match error {
            TrialError::Missing(_) => Self::skip(SkipKind::MissingFeature, reason),
            TrialError::NoOutside(_) => Self::gap(Gap::OutsideNetwork, reason),
            TrialError::OtherUser(_) => Self::gap(Gap::OtherUser, reason),
            TrialError::Unseen(_) => Self::gap(Gap::GuestWitness, reason),
            TrialError::Lacks(lack) => Self::gap(Gap::Driver(lack), reason),
            TrialError::PeerRefused(_) => Self::skip(SkipKind::Vacuous, reason),
            TrialError::NoLaunch(_) | TrialError::Failed(_) | TrialError::Paused(_) | TrialError::Interrupted => {
                Self::error(reason)
            }
        }
    }
}
