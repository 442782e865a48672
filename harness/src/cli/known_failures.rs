//! `sandproof known-failures`: writes a run's failures into the user's file of known ones.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use sandproof_input::Problem;
use sandproof_reports::inert;

use super::{Outcome, print, records};
use crate::config::known_failures;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A run.json, or the folder that holds it
    run: PathBuf,

    /// Why these failures are tolerated
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    reason: String,

    /// The last day on which they are, as YYYY-MM-DD
    #[arg(long, value_name = "DATE", value_parser = known_failures::parse_date)]
    expires: Option<String>,

    /// The file to add them to; the entries that it has stay as they are
    #[arg(long, value_name = "FILE", default_value = "known-failures.toml")]
    file: PathBuf,
}

pub(super) fn run(args: &Args) -> Outcome {
    let record = records::read(&args.run)?;
    if let Some(date) = args.expires.as_ref().filter(|date| **date < known_failures::today()) {
        return Err(Problem::new(format!("{date} has already passed"), "give today or a later day"));
    }
    let added = known_failures::add_failures(&record, &args.file, &args.reason, args.expires.as_deref())?;
    let file = args.file.display();
    print(&added.iter().map(|id| format!("added {}\n", inert(id))).collect::<String>());
    print(&if added.is_empty() {
        format!("The run has no failure of a claimed promise that {file} lacks.\n")
    } else {
        format!("Use them with `--known-failures {file}`, or `known_failures = \"{file}\"` under [gate].\n")
    });
    Ok(ExitCode::SUCCESS)
}
