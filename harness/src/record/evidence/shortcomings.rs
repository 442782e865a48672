//! Why a run can meet no requirement, whatever its results are.

use std::collections::BTreeSet;

use sandproof_conformance::Promise;
use sandproof_reports::evidence::Run;
use sandproof_reports::{RunRecord, Suite, Verdict};

use super::NO_SANDBOX;
use crate::judge;

pub(super) fn note(record: &RunRecord, run: &mut Run) {
    let plain = [
        (record.sandbox.name == NO_SANDBOX, "the run had no sandbox"),
        (!record.complete, "the run was interrupted"),
        (record.provenance.shard.is_some(), "the record is one shard of a run"),
        (!record.filters.is_empty(), "filters narrowed the run"),
    ];
    run.shortcomings.extend(plain.into_iter().filter(|(is_so, _)| *is_so).map(|(_, why)| why.to_owned()));
    if let Some(what) = contradiction(record) {
        run.doubt(format!("the record is at odds with itself: {what}"));
    }
}

/// Whether anything passed in the sandbox. Nothing does in one that failed to start.
pub(super) fn has_started(record: &RunRecord) -> bool {
    record.results.iter().any(|result| result.verdict == Verdict::Pass && result.promise.parse::<Promise>().is_ok())
}

/// The summary is worked out again from the results.
fn contradiction(record: &RunRecord) -> Option<String> {
    let RunRecord { promises, results, .. } = record;
    let mut ids = BTreeSet::new();
    if let Some(result) = results.iter().find(|result| !ids.insert(&result.id)) {
        return Some(format!("it has {} twice", result.id));
    }
    if let Some(result) = results.iter().find(|result| promises.iter().all(|promise| promise.id != result.promise)) {
        return Some(format!("its summary lacks {}", result.promise));
    }
    for promise in promises {
        let own: Vec<_> = results.iter().filter(|result| result.promise == promise.id).collect();
        let gaps: BTreeSet<_> = own.iter().filter_map(|result| result.gap.as_ref()).collect();
        if judge::status(&own) != promise.status || gaps != promise.gaps.iter().collect() {
            return Some(format!("its summary of {} does not follow from the results", promise.id));
        }
    }
    if record.soak.as_ref().is_some_and(|soak| soak.duration_ms > record.duration_ms) {
        return Some("its soak is longer than the run".to_owned());
    }
    if !record.complete || record.provenance.shard.is_some() {
        return None;
    }
    if record.due_exit_code() != record.exit_code {
        return Some("its exit code does not follow from the results".to_owned());
    }
    let (cases, all) =
        (results.iter().filter(|result| result.suite() == Some(Suite::Corpus)).count(), record.corpus.cases);
    let is_of_corpus = cases > 0 || ["gate", "check"].contains(&record.command.as_str());
    (is_of_corpus && record.filters.is_empty() && cases != all)
        .then(|| format!("it has results for {cases} of its {all} cases"))
}
