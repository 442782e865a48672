//! `sandproof explain`: whatever a report names, in plain sentences.

use std::process::ExitCode;

use sandproof_conformance::Promise;
use sandproof_reports::inert;

use super::flags::Sources;
use super::{Outcome, emit};
use crate::config::Gap;
use crate::config::settings::select_cases;
use crate::suites::tools::{contract, results};
use crate::suites::{lint, survey};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A promise, a gap, a lint rule, a result's id, or a part of a case's id
    id: String,

    #[command(flatten)]
    sources: Sources,
}

pub(super) fn run(Args { id, sources }: &Args) -> Outcome {
    let (_, corpus) = sources.load()?;
    if let Ok(promise) = id.parse::<Promise>() {
        emit(&format!("{}\n", holds(promise)))?;
        for case in select_cases(&corpus, &[], &[promise])? {
            emit(&format!("  {}: {}\n", case.id, case.title))?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    // One word, such as `timeout`, can be both a rule and a part of some cases' ids.
    let mut paragraphs: Vec<_> = [gap(id), rule(id), surveyed(id), result(id)].into_iter().flatten().collect();
    match select_cases(&corpus, std::slice::from_ref(id), &[]) {
        Ok(cases) => paragraphs.extend(cases.iter().map(|case| case.explain())),
        Err(problem) if paragraphs.is_empty() => return Err(problem),
        Err(_) => {}
    }
    emit(&paragraphs.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn holds(promise: Promise) -> String {
    format!("{promise}, of the {} profile, holds when {}.\n", promise.profile().id(), promise.holds_when())
}

fn gap(name: &str) -> Option<String> {
    let sandproof_reports::Gap { meaning, fix, .. } = name.parse::<Gap>().ok()?.describe(false);
    Some(format!(
        "{name} is a gap: a part of a promise that was not measured.\n{meaning}\nFix: {fix}\n\
         To go without it: --accept-gap {name}\n"
    ))
}

fn rule(id: &str) -> Option<String> {
    let wanted = id.strip_prefix("lint/").map_or(Some(id), |rest| rest.split('/').next())?;
    let line = |(code, title)| format!("The lint rule `{code}` holds when this is so: {title}.\n");
    let lines: String = lint::titles().filter(|(code, _)| *code == wanted || id == "lint").map(line).collect();
    (!lines.is_empty()).then(|| lines + "`sandproof lint` gives each finding with its file, line and fix.\n")
}

fn surveyed(id: &str) -> Option<String> {
    let promise = survey::PROMISES.into_iter().find(|promise| survey::id(*promise) == id)?;
    let (title, fix) = survey::title_and_fix(promise);
    Some(format!(
        "{id}: {title}.\nThe probe opens real paths of this machine, and reads and writes none.\nFix: {fix}\n"
    ))
}

/// A result of a registered tool, of the session contract or of a soak.
fn result(id: &str) -> Option<String> {
    let (suite, rest) = id.split_once('/')?;
    let promise = || rest.rsplit_once('/').and_then(|(call, last)| Some((inert(call), last.parse::<Promise>().ok()?)));
    match (suite, promise()) {
        ("tools", Some((call, promise))) if results::PROMISES.contains(&promise) => {
            let (keeps, fix) = results::duty(promise);
            Some(format!("This passes if the registered call {call} {keeps}.\n{}Fix: {fix}\n", holds(promise)))
        }
        ("tools", _) => rest.contains("/derived/").then(|| DERIVED.to_owned()),
        ("registry", _) => Some(REGISTRY.to_owned()),
        ("contract", _) => contract::clause(rest).map(|(title, fix)| format!("{id}: {title}.\nFix: {fix}\n")),
        ("soak", Some((workload, promise))) => {
            Some(format!("This is the gravest verdict on any call of {workload} in a soak.\n{}", holds(promise)))
        }
        _ => None,
    }
}

const DERIVED: &str = "This is a derived call: one of the tool's own examples with an input changed, such as a path that \
    leads out of the root to a decoy.\nFix: Have the tool resolve each path, links included, and refuse one that is not \
    under AGENT_ROOT.\n";
const REGISTRY: &str = "This compares the tools that an MCP server lists with those in the registry, and their schemas \
    with the pinned ones.\nFix: Review the difference, and paste the line that the failure gives into the registry.\n";
