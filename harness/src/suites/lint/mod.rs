//! `lint`: judges the registry by reading it. No tool runs.

mod alone;
mod base;
mod budget;
mod diff;
mod finding;
mod rules;
mod walk;
mod widening;

use sandproof_input::Problem;
use sandproof_reports::{Budget, RegistryDiff, TestResult};

pub(crate) use diff::Flags;
pub(crate) use widening::widenings;

use crate::config::known_failures::WIDENING_RULE;
use crate::config::{Registry, quote_all};

/// The code of each rule, and what holds when it finds nothing.
pub(crate) fn titles() -> impl Iterator<Item = (&'static str, &'static str)> {
    rules::ALL.iter().map(|rule| (rule.code, rule.title)).chain([(WIDENING_RULE, widening::TITLE)])
}

/// What `lint` adds to the run record.
pub(crate) struct Report {
    pub(crate) results: Vec<TestResult>,
    pub(crate) budget: Budget,
    pub(crate) diff: Option<RegistryDiff>,
}

/// Applies every rule, and compares the registry with the one at `base`.
pub(crate) fn run(registry: &Registry, base: Option<&str>, flags: &Flags) -> Result<Report, Problem> {
    // What a failed export leaves would pass every rule.
    if registry.place.text().trim().is_empty() {
        let message = format!("{} is empty", registry.place.file());
        return Err(Problem::new(message, "restore it, or remove it and run `sandproof init`"));
    }
    let diff = base.map(|name| diff::between(base::load(registry, name)?, registry, flags)).transpose()?;
    let rerun = quote_all(&["sandproof", "lint", "--config", registry.place.file()]);
    let results = rules::ALL.iter().flat_map(|rule| rule.results(registry, &rerun)).collect();
    Ok(Report { results, budget: budget::of(registry), diff })
}
