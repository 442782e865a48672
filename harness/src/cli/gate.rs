//! `sandproof gate`: everything that a merge must pass, in one record.

use std::time::Duration;

use sandproof_input::parse_duration;

use super::flags::{Share, Shared, runnable_registry};
use super::lint::Comparison;
use super::soak::Load;
use super::{Outcome, running};
use crate::jobs::record::Particulars;
use crate::jobs::{check, lint, soak, tools};
use crate::registry::DEFAULT_SOAK;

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
    share: Share,

    #[command(flatten)]
    pub(super) shared: Shared,
}

pub(super) fn run(args: &Args) -> Outcome {
    let settings = args.shared.settings()?;
    let registry = runnable_registry(&settings)?;
    let (tools, expected) = (tools::select(registry, &[])?, args.load.expected(&settings)?);
    let duration = args.soak.or(registry.gate.soak).unwrap_or(DEFAULT_SOAK);
    let lint::Report { results, budget, diff } =
        lint::run(registry, args.comparison.base.as_deref(), &args.shared.named())?;
    let part = args.share.part();
    let ((own, others), (cases, _)) = (tools.deal(part), part.deal(settings.corpus.cases().iter().collect(), 0));
    let amend = |record: &mut _| args.comparison.enforce(record, registry);
    running::run_and_amend(&settings, args.shared.out.as_deref(), amend, |run| {
        results.into_iter().for_each(|result| run.add(result));
        let own = tools::meet(run, own);
        tools::run(run, &own);
        check::run(run, &cases);
        // A soak is about the whole load on one machine, so it is not split.
        let soak =
            || soak::run(run, &own.and(tools::meet(run, others)), &soak::Regimen::new("gate", expected, duration));
        Particulars {
            command: "gate",
            scope: cases.iter().map(|case| case.promise).collect(),
            cases: cases.iter().map(|case| case.id.clone()).collect(),
            shard: args.share.shard,
            soak: (part.is_first() && !run.is_interrupted()).then(soak),
            budget: Some(budget),
            registry_diff: diff,
            ..Particulars::default()
        }
    })
}
