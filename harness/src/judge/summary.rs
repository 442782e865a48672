//! From verdicts to promises and gaps. The exit code follows from those, by [`RunRecord::due_exit_code`].

use std::collections::BTreeSet;

use sandproof_conformance::Promise;
use sandproof_reports::{PromiseResult, RunRecord, Status, TestResult, Verdict};

use super::Judgement;
use crate::config::Gap;

pub(crate) const HELD: u8 = 0;
pub(crate) const BROKEN: u8 = 1;
pub(crate) const BAD_USAGE: u8 = 2;
pub(crate) const UNMEASURED: u8 = 3;

/// No promise of a sandbox's, so it always gates.
pub(crate) const CLAIMS: &str = "claims";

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

/// Sorts the results, and sums them up by promise and by gap. The promises of `scope` appear even with no result.
pub(crate) fn summarise(record: &mut RunRecord, scope: &[Promise], claims: &[Promise], accepted: &[Gap]) {
    // `lint` alone has its findings in the order of the registry.
    if record.command != "lint" {
        record.results.sort_by_cached_key(|result| (result.promise.parse::<Promise>().ok(), result.id.clone()));
    }
    record.promises = promises(&record.results, scope, claims);
    let is_open = |gap: &Gap| record.promises.iter().any(|promise| promise.gaps.contains(&gap.name()));
    record.gaps = Gap::all().filter(is_open).map(|gap| gap.describe(accepted.contains(&gap))).collect();
}

/// The promises that records list, and those of them that are claimed.
pub(crate) fn scope_and_claims<'a>(
    listed: impl Iterator<Item = &'a PromiseResult> + Clone,
) -> (Vec<Promise>, Vec<Promise>) {
    let parse = |promise: &PromiseResult| promise.id.parse().ok();
    (listed.clone().filter_map(parse).collect(), listed.filter(|it| it.claimed).filter_map(parse).collect())
}

/// A result may also belong to something that is no promise of a sandbox's, such as `lint`. That always gates.
fn promises(results: &[TestResult], scope: &[Promise], claims: &[Promise]) -> Vec<PromiseResult> {
    let ids = results.iter().map(|result| result.promise.as_str()).chain(scope.iter().map(|promise| promise.id()));
    let ids: BTreeSet<_> = ids.map(|id| (id.parse::<Promise>().ok(), id)).collect();
    let summarise = |(promise, id): (Option<Promise>, &str)| {
        let own: Vec<_> = results.iter().filter(|result| result.promise == id).collect();
        PromiseResult {
            id: id.to_owned(),
            claimed: promise.is_none_or(|promise| claims.contains(&promise))
                || own.iter().any(|it| it.always_gates && it.is_unexcused_failure()),
            status: status(&own),
            gaps: own.iter().filter_map(|result| result.gap.clone()).collect::<BTreeSet<_>>().into_iter().collect(),
        }
    };
    ids.into_iter().map(summarise).collect()
}

/// A whole run in which nothing could fail is no pass. One shard's `results` do not tell, so they are left out.
pub(crate) fn nothing_claimed(claims: &[Promise], results: Option<&[TestResult]>) -> Option<TestResult> {
    let gates = |it: &TestResult| it.always_gates || claims.iter().any(|promise| promise.id() == it.promise);
    let is_of_sandbox = |result: &&TestResult| result.promise.parse::<Promise>().is_ok();
    let gates_nothing = |results: &[TestResult]| {
        results.iter().any(|it| is_of_sandbox(&it)) && !results.iter().filter(is_of_sandbox).any(gates)
    };
    let reason = match claims {
        [] => "the adapter claims no promise, so no failure of the sandbox could fail this run",
        _ if results.is_some_and(gates_nothing) => "this run measures none of the claimed promises",
        _ => return None,
    };
    Some(TestResult {
        title: "The run holds the sandbox to at least one promise".to_owned(),
        fix: "List promises under the adapter's `claims`, or give --profile.".to_owned(),
        ..Judgement::error(reason).into_result(format!("{CLAIMS}/any"), CLAIMS)
    })
}
