//! `sandproof gate`: everything that a merge must pass, in one record.

use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_input::parse_duration;

use super::flags::{Shared, runnable_registry};
use super::lint::Comparison;
use super::soak::Load;
use super::{Outcome, running};
use crate::jobs::record::Particulars;
use crate::jobs::{check, lint, soak, tools};

const DEFAULT_SOAK: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
pub(super) struct Args {
    /// How long to soak [default: the registry's, else 4s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    soak: Option<Duration>,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    pub(super) comparison: Comparison,

    #[command(flatten)]
    pub(super) shared: Shared,
}

pub(super) fn run(args: &Args) -> Outcome {
    let settings = args.shared.settings()?;
    let registry = runnable_registry(&settings)?;
    let (tools, expected) = (tools::select(registry, &[])?, args.load.expected(&settings)?);
    let duration = args.soak.or(registry.gate.soak).unwrap_or(DEFAULT_SOAK);
    let lint::Report { results, budget, diff } = lint::run(registry, args.comparison.base.as_deref())?;
    running::run(&settings, args.shared.out.as_deref(), |run| {
        results.into_iter().for_each(|result| run.add(result));
        let tools = tools::meet(run, tools);
        tools::run(run, &tools);
        check::run(run, &settings.corpus.cases().iter().collect::<Vec<_>>());
        let soak = (!run.is_interrupted()).then(|| soak::run(run, &tools, expected, duration));
        let (scope, budget) = (Promise::ALL.to_vec(), Some(budget));
        Particulars { command: "gate", scope, soak, budget, registry_diff: diff, ..Particulars::default() }
    })
}
