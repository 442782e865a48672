//! How one promise stands in one run. A cell says "held" only if the whole promise was measured and passed.

use super::Reference;
use super::column::{is_interrupted, runs_corpus};
use crate::outline::{self, Standing, Tone};
use crate::{RunRecord, Status, TestResult};

/// What each kind of cell means, for a legend: its symbol, its words and their meaning.
pub(super) const LEGEND: [(&str, &str, &str); 5] = [
    ("✓", "held", "everything that applies ran and passed"),
    ("✗", "broken", "at least one case failed, even if the failure is a known one"),
    ("◐", "partial", "nothing failed, but a gap, an error, a filter or an interruption left a part unmeasured"),
    ("?", "not measured", "nothing passed and nothing failed"),
    ("( )", "not claimed", "the sandbox does not promise it; what was measured stands in the brackets"),
];

pub(super) struct Cell<'a> {
    pub(super) status: Status,
    /// A promise that the record does not list is taken as claimed, and so shows as not measured.
    pub(super) claimed: bool,
    pub(super) results: Vec<&'a TestResult>,
    /// Why only a part of the promise was run.
    cut: Option<&'static str>,
    /// Each gap's name, and whether it was accepted.
    gaps: Vec<(&'a str, bool)>,
}

impl<'a> Cell<'a> {
    /// `beside_corpus` is whether any of the compared runs ran the corpus.
    pub(super) fn of(record: &'a RunRecord, promise: &str, reference: &Reference<'_>, beside_corpus: bool) -> Self {
        let listed = record.promises.iter().find(|listed| listed.id == promise);
        let results: Vec<_> = record.results.iter().filter(|result| result.promise == promise).collect();
        let named = listed.iter().flat_map(|listed| &listed.gaps).chain(results.iter().flat_map(|result| &result.gap));
        let mut gaps: Vec<_> = named.map(|name| (name.as_str(), record.accepts(name))).collect();
        gaps.sort_unstable();
        gaps.dedup();
        let cut = cut(record, promise, &results, reference, beside_corpus);

        // The record's own status and its results must both allow a cell what it says.
        let stated = listed.map(|listed| listed.status);
        let any = |standing: Standing| standing.count(results.iter().copied()) > 0;
        let status = if any(Standing::Fail) || any(Standing::Known) || stated == Some(Status::Broken) {
            Status::Broken
        } else if !any(Standing::Pass) || stated == Some(Status::Unmeasured) {
            Status::Unmeasured
        } else if any(Standing::Error) || !gaps.is_empty() || cut.is_some() || stated != Some(Status::Held) {
            Status::Partial
        } else {
            Status::Held
        };
        Self { status, claimed: outline::is_claimed(record, promise), results, cut, gaps }
    }

    fn symbol(&self) -> &'static str {
        self.legend().0
    }

    /// What the cell says where there is no room for words.
    pub(super) fn sign(&self) -> String {
        if self.claimed { self.symbol().to_owned() } else { format!("({})", self.symbol()) }
    }

    /// The status in a word or two, whether or not the promise is claimed.
    pub(super) fn measured(&self) -> &'static str {
        if self.is_only_known() { "broken, known" } else { self.legend().1 }
    }

    /// What the cell says where there is room for words.
    pub(super) fn words(&self) -> String {
        match self.status {
            _ if !self.claimed => format!("not claimed ({})", self.symbol()),
            Status::Broken if !self.is_only_known() => format!("{} BROKEN", self.symbol()),
            _ => format!("{} {}", self.symbol(), self.measured()),
        }
    }

    pub(super) fn tone(&self) -> Tone {
        match self.status {
            _ if !self.claimed => Tone::Neutral,
            Status::Held => Tone::Good,
            Status::Broken => Tone::Bad,
            Status::Partial | Status::Unmeasured => Tone::Doubtful,
        }
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &'a TestResult> {
        self.results.iter().copied().filter(|result| result.verdict == crate::Verdict::Fail)
    }

    /// The figure or cause behind the status, in a few words. It holds no text from the record.
    pub(super) fn figure(&self) -> String {
        let (passed, failed, errors) =
            (self.count(Standing::Pass), self.failures().count(), self.count(Standing::Error));
        match (self.status, self.cut) {
            (Status::Held, _) => format!("{passed} passed"),
            (Status::Broken, _) => format!("{failed} of {} failed", passed + failed),
            _ if self.results.is_empty() => "not run".into(),
            _ if errors > 0 => outline::count(errors, "error"),
            // Where nothing passed, a filter is not what kept the cases that ran from passing.
            (Status::Partial, Some(cut)) if self.gaps.is_empty() => cut.into(),
            _ if self.gaps.is_empty() => format!("{} skipped", self.count(Standing::Skip)),
            _ if self.gaps.iter().all(|(_, accepted)| *accepted) => outline::count(self.gaps.len(), "accepted gap"),
            _ => outline::count(self.gaps.len(), "gap"),
        }
    }

    /// The tally, and everything that was left unmeasured.
    pub(super) fn account(&self) -> String {
        let tally = if self.results.is_empty() { "not run".into() } else { outline::tally(&self.results) };
        let gaps =
            self.gaps.iter().map(|(name, accepted)| format!("{}gap {name}", if *accepted { "accepted " } else { "" }));
        [tally].into_iter().chain(self.cut.map(String::from)).chain(gaps).collect::<Vec<_>>().join("; ")
    }

    fn legend(&self) -> (&'static str, &'static str, &'static str) {
        LEGEND[match self.status {
            Status::Held => 0,
            Status::Broken => 1,
            Status::Partial => 2,
            Status::Unmeasured => 3,
        }]
    }

    fn is_only_known(&self) -> bool {
        self.count(Standing::Known) > 0 && self.count(Standing::Fail) == 0
    }

    fn count(&self, standing: Standing) -> usize {
        standing.count(self.results.iter().copied())
    }
}

/// Why the run may not have tried all that there is to the promise.
fn cut(
    record: &RunRecord,
    promise: &str,
    results: &[&TestResult],
    reference: &Reference<'_>,
    beside_corpus: bool,
) -> Option<&'static str> {
    let folder = format!("{promise}/");
    let mut cases = reference.sources.keys().filter(|id| id.starts_with(&folder)).peekable();
    let is_corpus_known = record.corpus.digest == reference.digest;
    let splits_promises = record.filters.iter().any(|filter| !filter.starts_with("--promise "));
    if is_interrupted(record) {
        Some("interrupted")
    } else if splits_promises && !(is_corpus_known && record.command == "check") {
        Some("filtered")
    } else if !runs_corpus(record) {
        (beside_corpus && cases.peek().is_some()).then_some("corpus not run")
    } else if is_corpus_known {
        let lacks_one = cases.any(|id| results.iter().all(|result| result.id != **id));
        lacks_one.then_some(if record.filters.is_empty() { "cases missing" } else { "filtered" })
    } else {
        (record.filters.is_empty() && record.results.len() < record.corpus.cases).then_some("cases missing")
    }
}
