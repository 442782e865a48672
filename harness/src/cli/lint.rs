//! `sandproof lint`: judge the registry without running anything.

use std::path::PathBuf;
use std::time::SystemTime;

use sandproof_reports::RunRecord;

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
    /// Fails a finished run for what was widened, if that was asked for.
    pub(super) fn enforce(&self, record: &mut RunRecord, registry: &Registry) {
        if self.fail_on_widening {
            lint::fail_on_widening(record, registry);
        }
    }
}

pub(super) fn run(args: &Args) -> Outcome {
    let (started, registry) = (SystemTime::now(), Registry::load(&args.config)?);
    let report = lint::run(&registry, args.comparison.base.as_deref(), &lint::Flags::default())?;
    let mut record = report.into_record(&registry, started)?;
    args.comparison.enforce(&mut record, &registry);
    let _journal = Journal::open(args.out.as_deref())?;
    Ok(running::report(&record, args.out.as_deref()))
}
