//! The table by promise.

use super::{Standing, Tone};
use crate::{RunRecord, Status};

/// The headings of [`PromiseRow::counts`].
pub(crate) const COLUMNS: [&str; 5] = ["pass", "fail", "known", "error", "skip"];

pub(crate) struct PromiseRow<'a> {
    pub(crate) id: &'a str,
    /// The status in words, with whatever qualifies it.
    pub(crate) status: String,
    pub(crate) tone: Tone,
    pub(crate) counts: [usize; 5],
}

/// One row for each promise, the claimed ones first.
pub(crate) fn promise_rows(record: &RunRecord) -> Vec<PromiseRow<'_>> {
    let mut promises: Vec<_> = record.promises.iter().collect();
    promises.sort_by_key(|promise| !promise.claimed);
    let rows = promises.into_iter().map(|promise| {
        let results = || record.results.iter().filter(|result| result.promise == promise.id);
        let only_known = Standing::Fail.count(results()) == 0 && Standing::Known.count(results()) > 0;
        let (status, tone) = match promise.status {
            Status::Held if !record.complete => ("held so far", Tone::Doubtful),
            Status::Held => ("held", Tone::Good),
            Status::Broken if only_known => ("broken (known)", Tone::Doubtful),
            Status::Broken => ("broken", Tone::Bad),
            Status::Partial => ("partial", Tone::Doubtful),
            Status::Unmeasured => ("unmeasured", Tone::Doubtful),
        };
        let (status, tone) =
            if promise.claimed { (status.to_owned(), tone) } else { (format!("{status}, not claimed"), Tone::Neutral) };
        PromiseRow { id: &promise.id, status, tone, counts: Standing::ALL.map(|standing| standing.count(results())) }
    });
    rows.collect()
}
