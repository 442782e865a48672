//! Follows each failure from run to run: when it was first seen in production, and when it next passed.

use std::collections::{BTreeMap, BTreeSet};

use sandproof_reports::evidence::{Episode, FailedChange, Role};
use sandproof_reports::{KnownState, RunRecord, TestResult, Verdict};

use super::checklist::CHECKLIST;
use super::status::RequirementStatus;
use super::{RunFacts, plain};

/// What failed and what passed in one run, by id.
#[derive(Default)]
pub(super) struct Outcomes {
    pub(super) failed: BTreeMap<String, Failure>,
    passed: BTreeSet<String>,
}

pub(super) struct Failure {
    requirement: &'static str,
    /// Whether it fails its run.
    gates: bool,
    /// A rule of `lint` fails under the name of each tool, and passes under one for them all.
    passes_as: String,
}

impl Outcomes {
    /// `findings` begin with those of the checklist's parts.
    pub(super) fn of(record: &RunRecord, findings: &[RequirementStatus]) -> Self {
        let mut outcomes = Self::default();
        for result @ TestResult { id, verdict, known, promise, .. } in &record.results {
            let has_lapsed = known.as_ref().is_some_and(|known| known.state != KnownState::Active);
            if *verdict == Verdict::Fail || has_lapsed {
                let failure = Failure {
                    requirement: if *verdict == Verdict::Fail { plain::requirement(promise) } else { plain::LAPSED },
                    gates: has_lapsed || (result.is_unexcused_failure() && record.gates(result)),
                    passes_as: result.rule().map_or_else(|| id.clone(), |rule| format!("lint/{rule}/all")),
                };
                outcomes.failed.insert(id.clone(), failure);
            } else if *verdict == Verdict::Pass {
                outcomes.passed.insert(id.clone());
            }
        }
        // These lines can fail with no result behind them.
        let parts = CHECKLIST.iter().flat_map(|line| line.parts.iter().map(|(_, requirement)| (line.id, requirement)));
        for ((id, _), finding) in parts.zip(findings).filter(|((_, requirement), _)| requirement.is_of_every_run()) {
            if let RequirementStatus::NotMet(_) = finding {
                let failure = Failure { requirement: plain::requirement(id), gates: false, passes_as: id.to_owned() };
                outcomes.failed.insert(id.to_owned(), failure);
            } else if let RequirementStatus::Met(_) = finding {
                outcomes.passed.insert(id.to_owned());
            }
        }
        outcomes
    }
}

/// Those of the counted runs. A pass on Linux does not end a failure on macOS.
pub(super) fn in_production(records: &[RunFacts]) -> Vec<Episode> {
    let mut episodes: Vec<Episode> = Vec::new();
    let mut open: BTreeMap<(&str, &str), (usize, &str)> = BTreeMap::new();
    for RunFacts { run, outcomes, .. } in records.iter().filter(|facts| facts.run.counted) {
        open.retain(|(os, id), (index, passes_as)| {
            let has_passed = outcomes.passed.contains(*id) || outcomes.passed.contains(*passes_as);
            let ends = has_passed && *os == run.host.os && !run.suspect;
            if ends {
                (episodes[*index].next_passed, episodes[*index].next_passed_in) =
                    (Some(run.started.clone()), Some(run.number));
            }
            !ends
        });
        for (id, failure) in &outcomes.failed {
            let (index, _) = *open.entry((&run.host.os, id)).or_insert((episodes.len(), &failure.passes_as));
            episodes.extend((index == episodes.len()).then(|| Episode {
                id: id.clone(),
                requirement: failure.requirement,
                os: run.host.os.clone(),
                runs: Vec::new(),
                first_seen: run.started.clone(),
                next_passed: None,
                next_passed_in: None,
                ticket: None,
                note: None,
            }));
            episodes[index].runs.push(run.number);
        }
    }
    episodes
}

pub(super) fn on_changes(records: &[RunFacts], roles: &[Role]) -> Vec<FailedChange> {
    let failed = records.iter().zip(roles).filter(|(facts, role)| facts.run.failed && **role == Role::Change);
    let change = |(RunFacts { run, outcomes, .. }, _): (&RunFacts, _)| {
        let results: Vec<_> = outcomes.failed.iter().filter(|it| it.1.gates).map(|it| it.0.clone()).collect();
        // Only a run of the same kind would have shown the same failures, and only if it had no error.
        let is_comparable = |later: &&RunFacts| {
            let it = &later.run;
            it.counted
                && it.shortcomings.is_empty()
                && it.host.os == run.host.os
                && (it.command == run.command || it.command == "gate")
                && (it.exit_code == 0
                    || results
                        .iter()
                        .all(|id| later.outcomes.passed.contains(id) || later.outcomes.failed.contains_key(id)))
        };
        let next = records[run.number..].iter().find(is_comparable);
        let clean = next.filter(|next| !results.iter().any(|id| next.outcomes.failed.contains_key(id)));
        FailedChange { run: run.number, kept_out_in: clean.map(|next| next.run.number), results }
    };
    failed.map(change).collect()
}
