//! `sandproof check`: the corpus against one sandbox.

use sandproof_conformance::Promise;

use super::flags::{Share, Shared};
use super::survey::SurveyFlags;
use super::{Outcome, running};
use crate::config::settings::select;
use crate::record::RunMeta;
use crate::suites::survey;

#[derive(clap::Args)]
pub(super) struct Selection {
    /// Only the cases whose id is or contains one of these
    #[arg(value_name = "FILTER")]
    pub(super) filters: Vec<String>,

    /// Only the cases of this promise (repeatable)
    #[arg(long = "promise", value_name = "PROMISE")]
    pub(super) promises: Vec<Promise>,
}

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    survey: SurveyFlags,

    #[command(flatten)]
    share: Share,

    #[command(flatten)]
    pub(super) shared: Shared,
}

pub(super) fn run(args: &Args) -> Outcome {
    let Selection { filters, promises } = &args.selection;
    let mut settings = args.shared.settings()?;
    let survey = args.survey.plan(&mut settings)?;
    let surveys = survey::PROMISES.map(|promise| (promise, survey::id(promise))).into();
    let (cases, surveyed) = select(&settings.corpus, filters, promises, surveys)?;
    let (cases, _) = args.share.part().deal(cases, 0);
    let filters = filters.iter().cloned().chain(promises.iter().map(|it| format!("--promise {it}"))).collect();
    running::run(&settings, "check", &args.shared, |context| {
        survey.run_beside(context, &cases, &surveyed, args.share.part());
        RunMeta { filters, cases: &cases, shard: args.share.shard, ..RunMeta::default() }
    })
}
