//! How one result stands once known failures are taken into account, and what to show about it.

use super::Tone;
use crate::{KnownState, RunRecord, TestResult, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Pass,
    Fail,
    /// A failure that an active known failure excuses.
    Known,
    Error,
    Skip,
}

impl Standing {
    pub(crate) const ALL: [Self; 5] = [Self::Pass, Self::Fail, Self::Known, Self::Error, Self::Skip];

    pub(crate) fn of(result: &TestResult) -> Self {
        match result.verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail if result.is_unexcused_failure() => Self::Fail,
            Verdict::Fail => Self::Known,
            Verdict::Error => Self::Error,
            Verdict::Skip => Self::Skip,
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Known => "KNOWN",
            Self::Error => "ERROR",
            Self::Skip => "SKIP",
        }
    }

    pub(crate) fn tone(self) -> Tone {
        match self {
            Self::Pass => Tone::Good,
            Self::Fail => Tone::Bad,
            Self::Known | Self::Error => Tone::Doubtful,
            Self::Skip => Tone::Neutral,
        }
    }

    pub(crate) fn count<'a>(self, results: impl IntoIterator<Item = &'a TestResult>) -> usize {
        results.into_iter().filter(|result| Self::of(result) == self).count()
    }
}

/// "3 passed, 1 failed", without the zeros.
pub(crate) fn tally(results: &[&TestResult]) -> String {
    let words = ["passed", "failed", "known to fail", "proved nothing", "skipped"];
    let counts = Standing::ALL.map(|standing| standing.count(results.iter().copied()));
    let parts: Vec<_> =
        counts.iter().zip(words).filter(|(n, _)| **n > 0).map(|(n, word)| format!("{n} {word}")).collect();
    if parts.is_empty() { "none".into() } else { parts.join(", ") }
}

/// Whether `promise` gates. One that the record does not list is taken to, so that nothing is played down.
pub(crate) fn is_claimed(record: &RunRecord, promise: &str) -> bool {
    record.promises.iter().find(|listed| listed.id == promise).is_none_or(|listed| listed.claimed)
}

/// The result's reason, with what its known failure adds to it.
pub(crate) fn reason(result: &TestResult) -> String {
    let Some(known) = &result.known else { return result.reason.clone() };
    let note = match (known.state, &known.expires) {
        (KnownState::Active, Some(day)) => format!("known failure until {day}: {}", known.reason),
        (KnownState::Active, None) => format!("known failure: {}", known.reason),
        (KnownState::Expired, Some(day)) => format!("known failure expired after {day}: {}", known.reason),
        (KnownState::Expired, None) => format!("known failure expired: {}", known.reason),
        (KnownState::Stale, _) => format!("passes, so its known failure is stale: {}", known.reason),
    };
    if result.reason.is_empty() { note } else { format!("{} ({note})", result.reason) }
}

/// Lines under one label, such as "tried".
#[derive(PartialEq)]
pub(crate) struct Detail {
    pub(crate) label: &'static str,
    pub(crate) lines: Vec<String>,
}

impl Detail {
    /// Leaves out empty lines, and labels that then have none.
    pub(crate) fn list<const N: usize>(labelled: [(&'static str, Vec<String>); N]) -> Vec<Self> {
        labelled
            .into_iter()
            .map(|(label, lines)| Self { label, lines: lines.into_iter().filter(|line| !line.is_empty()).collect() })
            .filter(|detail| !detail.lines.is_empty())
            .collect()
    }
}

/// Everything that the record holds about one result.
pub(crate) fn details(result: &TestResult) -> Vec<Detail> {
    let fix = if result.verdict == Verdict::Pass { String::new() } else { result.fix.clone() };
    Detail::list([
        ("checks", vec![result.title.clone()]),
        ("reason", vec![reason(result)]),
        ("at", result.location.iter().map(|at| format!("{}:{}:{}", at.file, at.line, at.column)).collect()),
        ("tried", result.tried.clone()),
        ("saw", result.evidence.clone()),
        ("gap", result.gap.iter().cloned().collect()),
        ("fix", vec![fix]),
        ("rerun", vec![result.rerun.clone()]),
    ])
}
