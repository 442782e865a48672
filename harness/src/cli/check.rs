//! `sandproof check`: the corpus against one sandbox.

use sandproof_conformance::Promise;

use super::flags::{Share, Shared};
use super::{Outcome, running};
use crate::config::settings::select_cases;
use crate::record::RunMeta;
use crate::suites::corpus;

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
    share: Share,

    #[command(flatten)]
    pub(super) shared: Shared,
}

pub(super) fn run(args: &Args) -> Outcome {
    let Selection { filters, promises } = &args.selection;
    let settings = args.shared.settings()?;
    let (cases, _) = args.share.part().deal(select_cases(&settings.corpus, filters, promises)?, 0);
    let filters = filters.iter().cloned().chain(promises.iter().map(|it| format!("--promise {it}"))).collect();
    running::run(&settings, "check", args.shared.out.as_deref(), |context| {
        corpus::run(context, &cases);
        RunMeta { filters, cases: &cases, shard: args.share.shard, ..RunMeta::default() }
    })
}
