//! What was measured, where and when.

use super::standing::{Detail, Standing, tally};
use super::words::{count, duration, some_of};
use crate::{Host, RunRecord};

const MOST_TOOLS: usize = 50;

pub(crate) fn facts(record: &RunRecord) -> Vec<Detail> {
    let RunRecord { sandbox, host, corpus, .. } = record;
    let mut tested = sandbox.name.clone();
    if !sandbox.version.is_empty() {
        tested += &format!(" {}", sandbox.version);
    }
    if let Some(ms) = sandbox.startup_ms {
        tested += &format!(", {ms} ms for an empty call");
    }
    let took = duration(record.duration_ms);
    Detail::list([
        ("sandbox", vec![tested]),
        ("params", sandbox.params.iter().map(|(name, value)| format!("{name}={value}")).collect()),
        ("results", vec![results(record)]),
        ("unmeasured", unmeasured(record).into_iter().collect()),
        ("merged", record.provenance.merged_shards.iter().map(|shards| count(*shards, "shard")).collect()),
        ("filters", vec![record.filters.join(" ")]),
        (
            "run",
            vec![format!("sandproof {} {}, started {}, took {took}", record.harness, record.command, record.started)],
        ),
        ("host", vec![self::host(host)]),
        ("corpus", vec![format!("{}, {}, {}", corpus.version, count(corpus.cases, "case"), corpus.digest)]),
    ])
}

/// A count of failures above the word PASSED needs its explanation.
fn results(record: &RunRecord) -> String {
    let results: Vec<_> = record.results.iter().collect();
    let failures: Vec<_> = results.iter().filter(|result| Standing::of(result) == Standing::Fail).collect();
    match failures.iter().filter(|result| !record.gates(result)).count() {
        0 => tally(&results),
        all if all == failures.len() => {
            format!("{}; the failures are of promises that are not claimed", tally(&results))
        }
        some => format!("{}; promises that are not claimed have {some} of the failures", tally(&results)),
    }
}

/// One tool's deadline is enough for the promise to hold, so the others are named beside the verdict.
fn unmeasured(record: &RunRecord) -> Option<String> {
    let tools = record.unmeasured_deadlines();
    (!tools.is_empty()).then(|| format!("the deadline of {}", some_of(tools, MOST_TOOLS)))
}

pub(crate) fn host(host: &Host) -> String {
    let user = if host.root { "root" } else { "an ordinary user" };
    format!("{} {} {}, {}, as {user}", host.os, host.kernel, host.arch, count(host.cores, "core"))
}
