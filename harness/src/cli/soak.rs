//! `sandproof soak`: a sandbox under twice the expected load.

use std::num::NonZeroUsize;
use std::time::Duration;

use sandproof_input::{Problem, parse_duration};

use super::flags::{Shared, runnable_registry};
use super::{Outcome, running};
use crate::jobs::record::Particulars;
use crate::jobs::{soak, tools};
use crate::settings::Settings;

const DEFAULT_CONCURRENCY: usize = 4;
/// Each call in flight takes two threads and two supervisors.
const MOST_CONCURRENCY: usize = 256;

#[derive(clap::Args)]
pub(super) struct Load {
    /// The expected number of calls at once; the soak runs twice as many [default: the registry's, else 4]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
}

#[derive(clap::Args)]
pub(super) struct Args {
    /// How long to keep starting calls
    #[arg(long, default_value = "1h", value_parser = parse_duration)]
    duration: Duration,

    #[command(flatten)]
    load: Load,

    #[command(flatten)]
    pub(super) shared: Shared,
}

impl Load {
    pub(super) fn expected(&self, settings: &Settings) -> Result<usize, Problem> {
        let registered = settings.registry.as_ref().and_then(|registry| registry.gate.concurrency);
        match self.concurrency.or(registered).map_or(DEFAULT_CONCURRENCY, usize::from) {
            expected @ ..=MOST_CONCURRENCY => Ok(expected),
            expected => Err(Problem::new(
                format!("a concurrency of {expected} is more than one machine's soak can watch"),
                format!("give at most {MOST_CONCURRENCY}"),
            )),
        }
    }
}

pub(super) fn run(args: &Args) -> Outcome {
    let settings = args.shared.settings()?;
    let registry = settings.registry.is_some().then(|| runnable_registry(&settings)).transpose()?;
    let tools = registry.map(|registry| tools::select(registry, &[])).transpose()?.unwrap_or_default();
    let expected = args.load.expected(&settings)?;
    running::run(&settings, args.shared.out.as_deref(), |run| Particulars {
        command: "soak",
        soak: Some(soak::run(run, &tools::meet(run, tools), expected, args.duration)),
        ..Particulars::default()
    })
}
