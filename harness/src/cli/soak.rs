//! `sandproof soak`: a sandbox under twice the expected load.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use sandproof_input::{Problem, parse_duration};

use super::flags::{Shared, runnable_registry};
use super::{Outcome, running};
use crate::config::Settings;
use crate::config::registry::DEFAULT_CONCURRENCY;
use crate::engine::os::{self, Process};
use crate::record::RunMeta;
use crate::suites::soak::{self, SoakConfig};
use crate::suites::tools::{self, ToolSuite};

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

    /// What the mix of calls is drawn from [default: a new one, which the run prints and records]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Also watch this folder for growth, where the sandbox keeps files outside a call's world (repeatable)
    #[arg(long, value_name = "DIR", value_parser = folder)]
    watch_folder: Vec<PathBuf>,

    /// Also watch this process's descriptors and memory, where the sandbox has a daemon (repeatable)
    #[arg(long, value_name = "PID", value_parser = process)]
    watch_process: Vec<Process>,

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

fn folder(text: &str) -> Result<PathBuf, String> {
    std::fs::read_dir(text)
        .and_then(|_| std::fs::canonicalize(text))
        .map_err(|error| format!("cannot list it: {error}"))
}

fn process(text: &str) -> Result<Process, String> {
    text.parse().ok().and_then(os::process).ok_or_else(|| "no process that you can see has this id".to_owned())
}

pub(super) fn run(args: &Args) -> Outcome {
    if args.shared.keep {
        let help = "rerun the failing call with `check` or `tools`, and give that --keep";
        return Err(Problem::new("a soak makes too many calls to keep their worlds", help));
    }
    let settings = args.shared.settings()?;
    let registry = settings.registry.is_some().then(|| runnable_registry(&settings)).transpose()?;
    let selected = registry.map(|registry| tools::select(registry, &[])).transpose()?.unwrap_or_default();
    let usual = SoakConfig::new(args.load.expected(&settings)?, args.duration);
    let (folders, daemons) = (args.watch_folder.clone(), args.watch_process.clone());
    let config = SoakConfig { seed: args.seed.unwrap_or(usual.seed), folders, daemons, ..usual };
    running::run(&settings, "soak", &args.shared, |context| {
        let tools = ToolSuite::new(context, !selected.is_empty());
        let soak = Some(soak::run(context, &tools, &[], &tools.discover(selected), &config));
        RunMeta { soak, policies: tools.calls.least_policies(), ..RunMeta::default() }
    })
}
