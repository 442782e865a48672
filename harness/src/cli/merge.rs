//! `sandproof merge`: the shards of a run, as one record.

use std::path::{Path, PathBuf};

use sandproof_input::Problem;

use super::output_dir::OutputDir;
use super::{Outcome, records, running};
use crate::record::merge::{Part, merge};

#[derive(clap::Args)]
#[command(after_help = "Exits as the whole run would have, and with 2 if the shards do not make one run.")]
pub(super) struct Args {
    /// The run.json of each shard, or the folder that holds it
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,

    /// Write run.json, junit.xml, summary.md and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let parts = args.runs.iter().map(|run| Part::new(run.display().to_string(), records::read(run)?));
    let record = merge(parts.collect::<Result<_, _>>()?)?;
    if let Some(out) = &args.out {
        check_apart(out, &args.runs)?;
    }
    let _output_dir = OutputDir::open(args.out.as_deref())?;
    Ok(running::report(&record, args.out.as_deref(), false))
}

fn check_apart(out: &Path, runs: &[PathBuf]) -> Result<(), Problem> {
    let taken = [out.canonicalize(), out.join("run.json").canonicalize()];
    let is_taken = |run: &&PathBuf| run.canonicalize().is_ok_and(|run| taken.iter().flatten().any(|it| *it == run));
    runs.iter().find(is_taken).map_or(Ok(()), |run| {
        Err(Problem::new(format!("--out would overwrite the shard {}", run.display()), "give --out a new folder"))
    })
}
