//! The exit rule: what a record's results add up to. A run ends by it, and a stored record is read by it.

use super::{KnownState, RunRecord, Status, TestResult, Verdict};

/// Why a run exits as it does. Promises are named by id, in the record's order.
pub(crate) struct Outcome<'a> {
    /// Those with a failure that gates, and that no known failure excuses.
    pub(crate) broken: Vec<&'a str>,
    /// Those with an error or an open gap that gates, and the claimed ones that have only skips.
    pub(crate) unmeasured: Vec<&'a str>,
    /// Whether a result that gates passed or failed.
    pub(crate) has_verdict: bool,
}

impl RunRecord {
    /// Whether `result` bears on the exit code. One of a promise that the record does not list is taken to.
    pub fn gates(&self, result: &TestResult) -> bool {
        result.always_gates || self.promises.iter().find(|it| it.id == result.promise).is_none_or(|it| it.claimed)
    }

    /// The exit code that follows from the results of a complete run, whatever the record states.
    pub fn due_exit_code(&self) -> u8 {
        let Outcome { broken, unmeasured, .. } = self.outcome();
        if !broken.is_empty() || self.results.iter().any(TestResult::has_lapsed) {
            1
        } else if !unmeasured.is_empty()
            || self.promises.iter().all(|it| !it.claimed && it.status == Status::Unmeasured)
        {
            3
        } else {
            0
        }
    }

    pub(crate) fn outcome(&self) -> Outcome<'_> {
        let gating: Vec<_> = self.results.iter().filter(|result| self.gates(result)).collect();
        let has = |promise: &str, is_so: &dyn Fn(&TestResult) -> bool| {
            gating.iter().any(|result| result.promise == promise && is_so(result))
        };
        let is_unproved =
            |it: &TestResult| it.verdict == Verdict::Error || it.gap.as_ref().is_some_and(|gap| !self.accepts(gap));
        let broken = self.promises.iter().filter(|it| has(&it.id, &TestResult::is_unexcused_failure));
        // Where an accepted gap is why nothing could be measured, the user has accepted that too.
        let unmeasured = (self.promises.iter()).filter(|it| {
            has(&it.id, &is_unproved) || (it.claimed && it.status == Status::Unmeasured && it.gaps.is_empty())
        });
        Outcome {
            broken: broken.map(|promise| promise.id.as_str()).collect(),
            unmeasured: unmeasured.map(|promise| promise.id.as_str()).collect(),
            has_verdict: gating.iter().any(|result| matches!(result.verdict, Verdict::Pass | Verdict::Fail)),
        }
    }

    /// Whether the user accepted the gap of this name.
    pub(crate) fn accepts(&self, gap: &str) -> bool {
        self.gaps.iter().any(|listed| listed.name == gap && listed.accepted)
    }

    /// Whether a result that gates has the gap of this name.
    pub(crate) fn is_gated_by(&self, gap: &str) -> bool {
        self.promises.iter().any(|promise| promise.claimed && promise.gaps.iter().any(|it| it == gap))
            || self.results.iter().any(|result| result.always_gates && result.gap.as_deref() == Some(gap))
    }
}

impl TestResult {
    /// Whether it failed, and has no known failure that is in force.
    pub fn is_unexcused_failure(&self) -> bool {
        self.verdict == Verdict::Fail && self.known.as_ref().is_none_or(|known| known.state != KnownState::Active)
    }

    /// Whether it has a known failure that is expired or stale.
    pub(crate) fn has_lapsed(&self) -> bool {
        self.known.as_ref().is_some_and(|known| known.state != KnownState::Active)
    }
}
