//! `sandproof lint`: judge the registry without running anything.

use std::path::PathBuf;
use std::time::SystemTime;

use super::flags::DEFAULT_CONFIG;
use super::journal::Journal;
use super::{Outcome, running};
use crate::jobs::lint;
use crate::registry::Registry;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The registry
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,

    #[command(flatten)]
    comparison: Comparison,

    /// Write run.json, junit.xml, summary.md and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Comparison {
    /// Show the tools added, removed or given wider permissions since this git commit
    #[arg(long, value_name = "REF")]
    pub(super) base: Option<String>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let (started, registry) = (SystemTime::now(), Registry::load(&args.config)?);
    let record = lint::run(&registry, args.comparison.base.as_deref())?.into_record(&registry, started)?;
    let _journal = Journal::open(args.out.as_deref())?;
    Ok(running::report(&record, args.out.as_deref()))
}
