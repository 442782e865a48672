//! Follows each failure from run to run: when it was first seen in production, and when it next passed.

use std::collections::{BTreeMap, BTreeSet};

use sandproof_reports::evidence::{Episode, FailedChange, Role};
use sandproof_reports::{KnownState, RunRecord, TestResult, Verdict};

use super::checklist::CHECKLIST;
use super::status::RequirementStatus;
use super::{RunFacts, ScopeFile, plain, production};

/// What failed and what passed in one run, by id.
#[derive(Default)]
pub(super) struct Outcomes {
    pub(super) failed: BTreeMap<String, Failure>,
    passed: BTreeSet<String>,
    /// Skips and errors.
    unmeasured: BTreeSet<String>,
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
            } else {
                outcomes.unmeasured.insert(id.clone());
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

/// An episode that has not ended.
struct Open<'a> {
    index: usize,
    passes_as: &'a str,
    /// Where it has failed and not passed since. A pass anywhere answers for a run of no production branch.
    branches: BTreeSet<Option<&'a str>>,
}

/// A pass ends a failure only on its own system, sandbox and branch. Of a sandbox that the bundle is not about, only the
/// failures that failed their run count.
pub(super) fn in_production(file: &ScopeFile, records: &[RunFacts], roles: &[Role]) -> Vec<Episode> {
    let mut episodes: Vec<Episode> = Vec::new();
    let mut open: BTreeMap<([&str; 2], &str), Open<'_>> = BTreeMap::new();
    for (RunFacts { run, outcomes, .. }, _) in records.iter().zip(roles).filter(|(_, role)| role.is_production()) {
        let (setting, branch) = ([&*run.host.os, &run.sandbox.name], production::branch(file, &run.provenance));
        open.retain(|(failed_in, id), Open { index, passes_as, branches }| {
            let has_passed = outcomes.passed.contains(*id) || outcomes.passed.contains(*passes_as);
            if has_passed && *failed_in == setting && !run.suspect {
                branches.retain(|failed_on| failed_on.is_some() && *failed_on != branch);
            }
            if branches.is_empty() {
                (episodes[*index].next_passed, episodes[*index].next_passed_in) =
                    (Some(run.started.clone()), Some(run.number));
            }
            !branches.is_empty()
        });
        for (id, failure) in outcomes.failed.iter().filter(|(_, failure)| run.counted || failure.gates) {
            let new = Open { index: episodes.len(), passes_as: &failure.passes_as, branches: BTreeSet::new() };
            let Open { index, branches, .. } = open.entry((setting, id)).or_insert(new);
            branches.insert(branch);
            episodes.extend((*index == episodes.len()).then(|| Episode {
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
            episodes[*index].runs.push(run.number);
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
                && !results.iter().any(|id| later.outcomes.unmeasured.contains(id))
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
