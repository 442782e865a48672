//! `sandproof lint`: judge the registry without running anything.

use std::path::PathBuf;
use std::time::SystemTime;

use sandproof_input::Problem;

use super::flags::DEFAULT_CONFIG;
use super::output_dir::OutputDir;
use super::{Outcome, running};
use crate::config::Registry;
use crate::suites::lint;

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

#[derive(clap::Args, Default)]
pub(super) struct Comparison {
    /// Show what tools may do more, and what the gate checks less, since this git commit
    #[arg(long, value_name = "REF")]
    pub(super) base: Option<String>,

    /// Exit 1 if anything was widened since --base
    #[arg(long, requires = "base")]
    fail_on_widening: bool,
}

impl Comparison {
    pub(super) fn lint(&self, registry: &Registry, flags: &lint::Flags) -> Result<lint::Report, Problem> {
        let mut report = lint::run(registry, self.base.as_deref(), flags)?;
        let diff = report.diff.iter().filter(|_| self.fail_on_widening);
        report.results.extend(diff.flat_map(|diff| lint::widenings(diff, registry)));
        Ok(report)
    }
}

pub(super) fn run(args: &Args) -> Outcome {
    let (started, registry) = (SystemTime::now(), Registry::load(&args.config)?);
    let record = args.comparison.lint(&registry, &lint::Flags::default())?.into_record(&registry, started)?;
    let _output_dir = OutputDir::open(args.out.as_deref())?;
    Ok(running::report(&record, args.out.as_deref(), true))
}
