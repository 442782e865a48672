//! One promise across all runs, and each of its cases.

use std::collections::{BTreeMap, BTreeSet};

use super::Reference;
use super::cell::Cell;
use super::column::runs_corpus;
use crate::outline::Standing;
use crate::{RunRecord, TestResult, Verdict};

pub(super) struct Row<'a> {
    pub(super) promise: &'a str,
    pub(super) cells: Vec<Cell<'a>>,
    pub(super) cases: Vec<Case<'a>>,
}

/// A case, tool example or lint rule, with its result in each run that has one.
pub(super) struct Case<'a> {
    pub(super) id: &'a str,
    pub(super) results: Vec<Option<&'a TestResult>>,
}

impl<'a> Row<'a> {
    /// A row for each promise that any record mentions.
    pub(super) fn all(records: &'a [RunRecord], reference: &Reference<'_>) -> Vec<Self> {
        let listed = records.iter().flat_map(|record| &record.promises).map(|promise| promise.id.as_str());
        let with_results = records.iter().flat_map(|record| &record.results).map(|result| result.promise.as_str());
        let mut promises: Vec<_> = listed.chain(with_results).collect::<BTreeSet<_>>().into_iter().collect();
        promises.sort_by_key(|id| reference.promises.iter().position(|(known, _)| known == id).unwrap_or(usize::MAX));
        let beside_corpus = records.iter().any(runs_corpus);
        let row = |promise| {
            let cells: Vec<_> =
                records.iter().map(|record| Cell::of(record, promise, reference, beside_corpus)).collect();
            Self { promise, cases: cases(&cells), cells }
        };
        promises.into_iter().map(row).collect()
    }

    /// Whether two cells say different things, or are broken by different cases.
    pub(super) fn differs(&self) -> bool {
        let fails = |result: &Option<&TestResult>| result.is_some_and(|result| result.verdict == Verdict::Fail);
        varies(self.cells.iter().map(Cell::words))
            || self.cases.iter().any(|case| varies(case.results.iter().map(fails)))
    }
}

impl Case<'_> {
    pub(super) fn differs(&self) -> bool {
        varies(self.results.iter().map(|result| result.map(Standing::of)))
    }
}

pub(super) fn varies<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
    values.next().is_some_and(|first| values.any(|value| value != first))
}

/// An id is unique in a run. Should a record repeat one, its gravest result counts.
fn cases<'a>(cells: &[Cell<'a>]) -> Vec<Case<'a>> {
    let gravity = |result: &TestResult| {
        [Verdict::Pass, Verdict::Skip, Verdict::Error, Verdict::Fail].iter().position(|it| *it == result.verdict)
    };
    let mut by_id: BTreeMap<&str, Vec<Option<&TestResult>>> = BTreeMap::new();
    for (place, cell) in cells.iter().enumerate() {
        for result in &cell.results {
            let slot = &mut by_id.entry(&result.id).or_insert_with(|| vec![None; cells.len()])[place];
            if slot.is_none_or(|earlier| gravity(result) > gravity(earlier)) {
                *slot = Some(result);
            }
        }
    }
    by_id.into_iter().map(|(id, results)| Case { id, results }).collect()
}
