//! `sandproof gate`: everything that a merge must pass, in one record.

use std::time::Duration;

use sandproof_input::parse_duration;

use super::flags::{Share, Shared, runnable_registry};
use super::lint::Comparison;
use super::soak::Load;
use super::survey::SurveyFlags;
use super::{Outcome, running};
use crate::config::registry::DEFAULT_SOAK;
use crate::record::RunMeta;
use crate::suites::soak::{self, SoakConfig};
use crate::suites::tools::{self, ToolSuite};
use crate::suites::{lint, survey};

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
    survey: SurveyFlags,

    #[command(flatten)]
    share: Share,

    #[command(flatten)]
    pub(super) shared: Shared,
}

pub(super) fn run(args: &Args) -> Outcome {
    let mut settings = args.shared.settings()?;
    let survey = args.survey.plan(&mut settings)?;
    let registry = runnable_registry(&settings)?;
    let (tools, expected) = (tools::select(registry, &[])?, args.load.expected(&settings)?);
    let duration = args.soak.or(registry.gate.soak).unwrap_or(DEFAULT_SOAK);
    let lint::Report { results, budget, diff } = args.comparison.lint(registry, &args.shared.named())?;
    let part = args.share.part();
    let (has_tools, (own, others)) = (!tools.is_empty(), tools.deal(part));
    let (cases, _) = part.deal(settings.corpus.cases().iter().collect(), 0);
    running::run(&settings, "gate", &args.shared, |context| {
        results.into_iter().for_each(|result| context.recorder.add(result));
        let tools = ToolSuite::new(context, has_tools);
        let own = tools.discover(own);
        let traced = tools.run(&own);
        survey.run_beside(context, &cases, &survey::PROMISES, part);
        // A soak is about the whole load on one machine, so it is not split.
        let soak =
            || soak::run(context, &tools, &traced, &tools.discover(others), &SoakConfig::new(expected, duration));
        RunMeta {
            cases: &cases,
            shard: args.share.shard,
            soak: (part.is_first() && !context.testbed.is_interrupted()).then(soak),
            budget: Some(budget),
            registry_diff: diff,
            policies: tools.calls.least_policies(),
            ..RunMeta::default()
        }
    })
}
