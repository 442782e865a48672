//! `sandproof compare`: runs side by side, and the regressions between two runs of one sandbox.

use std::path::PathBuf;
use std::process::ExitCode;

use sandproof_conformance::{Corpus, Promise};
use sandproof_input::Problem;
use sandproof_reports::{Comparison, Reference, Trend};

use super::{Outcome, emit, records};
use crate::judge::{BROKEN, HELD, UNMEASURED};

const EXIT_CODES: &str = "\
Exits 0 once the comparison is written, and 2 if it cannot be. With --fail-on-regression:
  1  something fails that did not
  3  nothing fails anew, but a pass is now a skip, an error or missing, or a run was interrupted";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub(super) struct Args {
    /// A run.json, or the folder that holds it, for each column. Of two runs of one sandbox, give the earlier first
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,

    /// What to print
    #[arg(long, value_enum, default_value_t = Printed::Terminal)]
    format: Printed,

    /// Also write compare.html, compare.md and matrix.md here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Leave out the promises on which all runs agree
    #[arg(long)]
    only_differences: bool,

    /// Exit 0 only if the second of two runs of one sandbox keeps every pass of the first, and fails nothing anew
    #[arg(long)]
    fail_on_regression: bool,

    /// The cases that the runs were given with --cases, so that the page can show their source (repeatable)
    #[arg(long, value_name = "DIR")]
    cases: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Printed {
    /// Plain tables
    Terminal,
    /// As compare.md: a page for a job summary or a comment
    #[value(alias = "md")]
    Markdown,
    /// As matrix.md: the matrix alone, narrow enough for a README
    Matrix,
    /// A short Markdown table with one row for each run
    Overview,
    /// As compare.html: a cell opens to its cases
    Html,
}

pub(super) fn run(args: &Args) -> Outcome {
    let runs = records::read_all(&args.runs)?;
    let corpus = Corpus::load(&args.cases)?;
    let digest = corpus.digest();
    let reference = Reference {
        digest: &digest,
        promises: Promise::ALL.iter().map(|promise| (promise.id(), promise.holds_when())).collect(),
        sources: corpus.cases().iter().map(|case| (case.id.as_str(), case.text.as_str())).collect(),
    };
    let comparison = Comparison::new(&runs, &reference).only_differences(args.only_differences);
    let code = match comparison.trend() {
        _ if !args.fail_on_regression => HELD,
        Some(Trend::NoRegression) => HELD,
        Some(Trend::Regressed) => BROKEN,
        Some(Trend::Unproved) => UNMEASURED,
        None => {
            let names: Vec<_> = runs.iter().map(|run| format!("`{}`", run.sandbox.name)).collect();
            let message = format!("--fail-on-regression needs two runs of one sandbox, and got {}", names.join(", "));
            return Err(Problem::new(message, "give the earlier run, then the later"));
        }
    };
    if let Some(out) = &args.out {
        comparison.write_all(out).map_err(records::unwritten)?;
    }
    emit(&match args.format {
        Printed::Terminal => comparison.terminal(),
        Printed::Markdown => comparison.markdown(),
        Printed::Matrix => comparison.matrix(),
        Printed::Overview => comparison.overview(),
        Printed::Html => comparison.html(),
    })?;
    Ok(ExitCode::from(code))
}
