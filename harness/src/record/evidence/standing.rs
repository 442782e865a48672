//! How a requirement stands over the period, given what each run says about it.

use std::collections::BTreeMap;

use sandproof_reports::evidence::{Acceptance, Ground, Part, Run};

use super::RunFacts;
use super::requirement::Requirement;
use super::status::RequirementStatus;

/// `index` is the requirement's among each reading's findings. The readings are in the order of their runs.
pub(super) fn of(requires: &str, requirement: Requirement, index: usize, records: &[&RunFacts]) -> Part {
    let (mut not_met, mut not_measured) = (Grounds::default(), Grounds::default());
    let (mut met, mut has_unknown_run) = (Vec::new(), false);
    for RunFacts { run, findings, .. } in records {
        has_unknown_run |= matches!(findings[index], RequirementStatus::Unmeasured(_));
        match (&findings[index], run.shortcomings.first()) {
            (RequirementStatus::Silent, _) => {}
            (RequirementStatus::NotMet(failures), _) => failures.iter().for_each(|why| not_met.add(why, run)),
            (_, Some(why)) | (RequirementStatus::Unmeasured(why), None) => not_measured.add(why, run),
            (RequirementStatus::Met(basis), None) => met.push((run, basis)),
        }
    }
    if !met.iter().any(|(run, _)| has_last_adapter(run, records)) {
        met.drain(..).for_each(|(run, _)| not_measured.add("the adapter has changed since the run", run));
    }
    let untimed = if requirement.is_of_timeouts() { still_untimed(records) } else { Vec::new() };
    untimed.iter().for_each(|(why, run)| not_measured.add(why, run));
    let status = if !not_met.0.is_empty() {
        Acceptance::NotMet
    } else if met.is_empty() || !untimed.is_empty() || (requirement.is_of_every_run() && has_unknown_run) {
        Acceptance::NotMeasured
    } else {
        Acceptance::Met
    };
    Part {
        requires: requires.to_owned(),
        status,
        met_in: met.iter().map(|(run, _)| run.number).collect(),
        not_met: not_met.into_list(),
        not_measured: not_measured.into_list(),
        basis: met.last().map(|(_, basis)| (*basis).clone()),
    }
}

pub(super) fn worst(parts: &[Part]) -> Acceptance {
    parts.iter().map(|part| part.status).max().unwrap_or(Acceptance::NotMeasured)
}

/// Only a later run of the whole registry makes up for a tool's unmeasured deadline. The corpus alone does not.
fn still_untimed<'a>(records: &[&'a RunFacts]) -> Vec<(&'a str, &'a Run)> {
    let is_of_all_tools = |run: &Run| run.shortcomings.is_empty() && ["gate", "tools"].contains(&run.command.as_str());
    let since = records.iter().rposition(|facts| is_of_all_tools(&facts.run)).unwrap_or(0);
    records[since..].iter().filter_map(|facts| Some((facts.untimed.as_deref()?, &facts.run))).collect()
}

/// Under the same name, another adapter may be another sandbox. A record that has no digest is of an earlier one.
fn has_last_adapter(run: &Run, records: &[&RunFacts]) -> bool {
    let mut peers = records.iter().map(|it| &it.run).filter(|it| it.host.os == run.host.os && it.command != "lint");
    // `lint` judges the registry alone, and its record has no parameters.
    run.command == "lint" || peers.next_back().is_none_or(|last| last.adapter() == run.adapter())
}

/// The runs of which each reason is true.
#[derive(Default)]
struct Grounds<'a>(BTreeMap<&'a str, Vec<usize>>);

impl<'a> Grounds<'a> {
    fn add(&mut self, why: &'a str, run: &Run) {
        let runs = self.0.entry(why).or_default();
        if let Err(place) = runs.binary_search(&run.number) {
            runs.insert(place, run.number);
        }
    }

    fn into_list(self) -> Vec<Ground> {
        self.0.into_iter().map(|(why, runs)| Ground { why: why.to_owned(), runs }).collect()
    }
}
