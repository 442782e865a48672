//! The one sentence that sums up a run. It follows the exit code, and calls "held" only what held.

use std::collections::BTreeSet;

use super::words::{count, some_of};
use super::{Standing, Tone};
use crate::{KnownState, Outcome, PromiseResult, RunRecord, Status};

const MOST_NAMES: usize = 8;
const MOST_TOOLS: usize = 50;

pub(crate) struct Conclusion {
    /// "PASSED", "NO VERDICT", "FAILED", "NOT MEASURED" or "INCOMPLETE".
    pub(crate) word: &'static str,
    pub(crate) tone: Tone,
    pub(crate) sentence: String,
}

impl Conclusion {
    pub(crate) fn of(record: &RunRecord) -> Self {
        let Outcome { broken, unmeasured, has_verdict } = record.outcome();
        let broken = (!broken.is_empty()).then(|| listed("claimed promise", "broken", &broken));
        let (word, tone, mut clauses) = match (record.exit_code, record.complete) {
            // No run writes this. It has been edited, or comes from another program.
            (0, _) if broken.is_some() => (
                "FAILED",
                Tone::Bad,
                [failed(record, broken), vec!["the record contradicts its own exit code".into()]].concat(),
            ),
            (0, true) if !has_verdict => ("NO VERDICT", Tone::Doubtful, passed(record)),
            (0, true) if claimed(record).any(|promise| promise.status == Status::Held) => {
                ("PASSED", Tone::Good, passed(record))
            }
            (0, true) => ("PASSED", Tone::Doubtful, passed(record)),
            (1, _) => ("FAILED", Tone::Bad, failed(record, broken)),
            (3, true) => ("NOT MEASURED", Tone::Doubtful, vec![not_measured(record, &unmeasured)]),
            _ => ("INCOMPLETE", Tone::Doubtful, [incomplete(record)].into_iter().chain(broken).collect()),
        };
        clauses.extend(escapes(record));
        if !record.filters.is_empty() {
            clauses.push("filters narrowed the run".into());
        }
        Self { word, tone, sentence: format!("{} (exit {})", clauses.join("; "), record.exit_code) }
    }
}

/// The tools that a derived call led out of the root, where the sandbox stopped them.
fn escapes(record: &RunRecord) -> Option<String> {
    let tools: BTreeSet<_> = record.results.iter().filter(|it| it.escape).filter_map(|it| it.tool.as_deref()).collect();
    let saved = count(tools.len(), "tool");
    (!tools.is_empty()).then(|| format!("only the sandbox saved {saved}: {}", some_of(tools, MOST_TOOLS)))
}

fn passed(record: &RunRecord) -> Vec<String> {
    let all = claimed(record).count();
    let held = claimed(record).filter(|promise| promise.status == Status::Held).count();
    let mut clauses = vec![match held {
        0 => "this run held no claimed promise".into(),
        1 if all == 1 => "the 1 claimed promise held".into(),
        _ if held == all => format!("all {all} claimed promises held"),
        _ => format!("{held} of {all} claimed promises held"),
    }];
    if all == 0 && record.results.iter().any(|result| Standing::of(result) == Standing::Fail) {
        clauses.push("to gate on its failures, claim their promises with --profile".into());
    }
    let excuses = ["broken by known failures", "not fully measured, with accepted gaps", "not fully measured"];
    for excuse in excuses {
        let promises: Vec<_> = claimed(record)
            .filter(|promise| match promise.status {
                Status::Held => false,
                Status::Broken => excuse == excuses[0],
                _ if promise.gaps.is_empty() => excuse == excuses[2],
                _ => excuse == excuses[1],
            })
            .map(|promise| promise.id.as_str())
            .collect();
        if !promises.is_empty() {
            clauses.push(format!("{} {excuse}: {}", promises.len(), some_of(promises.iter().copied(), MOST_NAMES)));
        }
    }
    clauses
}

fn failed(record: &RunRecord, broken: Option<String>) -> Vec<String> {
    let mut clauses: Vec<_> = broken.into_iter().collect();
    for (state, word) in [(KnownState::Expired, "expired"), (KnownState::Stale, "stale")] {
        let known = record.results.iter().filter_map(|result| result.known.as_ref());
        match known.filter(|known| known.state == state).count() {
            0 => {}
            lapsed => clauses.push(format!("{} {word}", count(lapsed, "known failure"))),
        }
    }
    if clauses.is_empty() {
        clauses.push("the run failed, though no result of a claimed promise shows why".into());
    }
    if !record.complete {
        clauses.push("the run is incomplete".into());
    }
    clauses
}

fn not_measured(record: &RunRecord, promises: &[&str]) -> String {
    let are_claimed = promises.iter().all(|id| claimed(record).any(|promise| promise.id == *id));
    match promises {
        [] => "the run did not measure what is claimed".into(),
        _ => listed(if are_claimed { "claimed promise" } else { "promise" }, "could not be measured in full", promises),
    }
}

fn incomplete(record: &RunRecord) -> String {
    let results = count(record.results.len(), "result");
    match record.exit_code {
        code @ 129.. => format!("interrupted by signal {} after {results}", code - 128),
        _ => format!("the run ended early, after {results}"),
    }
}

fn claimed(record: &RunRecord) -> impl Iterator<Item = &PromiseResult> {
    record.promises.iter().filter(|promise| promise.claimed)
}

/// "2 promises broken: one, other".
fn listed(noun: &str, state: &str, promises: &[&str]) -> String {
    format!("{} {state}: {}", count(promises.len(), noun), some_of(promises.iter().copied(), MOST_NAMES))
}
