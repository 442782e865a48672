//! `sandproof list`: the cases, or another part of the vocabulary.

use std::process::ExitCode;

use sandproof_conformance::{Promise, vocabulary};
use sandproof_input::Problem;
use sandproof_reports::inert;

use super::check::Selection;
use super::flags::Sources;
use super::{Outcome, emit};
use crate::config::adapter::{is_not_yet_run, shipped};
use crate::config::settings::select_cases;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,

    /// List the promises, each with its profile
    #[arg(long = "promises", group = "kind")]
    list_promises: bool,

    /// List the shipped sandboxes
    #[arg(long, group = "kind")]
    sandboxes: bool,

    /// List the verbs and placeholders that cases are written in
    #[arg(long, group = "kind")]
    verbs: bool,

    #[command(flatten)]
    sources: Sources,
}

pub(super) fn run(args: &Args) -> Outcome {
    if args.verbs {
        emit(&vocabulary())?;
    } else if args.list_promises {
        let describe = |it: &Promise| (it.id(), format!("{:<12}  {}", it.profile().id(), it.holds_when()));
        print_columns(&Promise::ALL.iter().map(describe).collect::<Vec<_>>())?;
    } else if args.sandboxes {
        let summary = |text: &str| {
            let mark = if is_not_yet_run(text) { "(not yet run) " } else { "" };
            format!("{mark}{}", text.lines().next().unwrap_or_default().trim_start_matches("# "))
        };
        print_columns(&shipped().map(|(name, text)| (name, summary(text))).collect::<Vec<_>>())?;
    } else {
        let (_, corpus) = args.sources.load()?;
        let cases = select_cases(&corpus, &args.selection.filters, &args.selection.promises)?;
        print_columns(&cases.iter().map(|case| (case.id.as_str(), inert(&case.title))).collect::<Vec<_>>())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_columns(rows: &[(&str, String)]) -> Result<(), Problem> {
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    emit(&rows.iter().map(|(name, text)| format!("{name:<width$}  {text}\n")).collect::<String>())
}
