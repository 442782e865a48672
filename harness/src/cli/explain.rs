//! `sandproof explain`: a case or a promise in plain sentences.

use std::process::ExitCode;

use sandproof_conformance::Promise;

use super::flags::Sources;
use super::{Outcome, emit};
use crate::config::settings::select_cases;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A promise, or a case's id or a part of it
    id: String,

    #[command(flatten)]
    sources: Sources,
}

pub(super) fn run(args: &Args) -> Outcome {
    let (_, corpus) = args.sources.load()?;
    if let Ok(promise) = args.id.parse::<Promise>() {
        let (profile, holds_when) = (promise.profile().id(), promise.holds_when());
        emit(&format!("{promise}, of the {profile} profile, holds when {holds_when}.\n\n"))?;
        for case in select_cases(&corpus, &[], &[promise])? {
            emit(&format!("  {}: {}\n", case.id, case.title))?;
        }
    } else {
        let cases = select_cases(&corpus, std::slice::from_ref(&args.id), &[])?;
        emit(&cases.iter().map(|case| case.explain()).collect::<Vec<_>>().join("\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}
