//! `sandproof adapter`: a shipped adapter, to copy and change.

use std::process::ExitCode;

use sandproof_input::{Problem, suggest};

use super::{Outcome, emit};
use crate::config::adapter::{shipped, shipped_text};

#[derive(clap::Args)]
pub(super) struct Args {
    /// One of `list --sandboxes`
    name: String,
}

pub(super) fn run(Args { name }: &Args) -> Outcome {
    let unknown =
        || Problem::new(format!("`{name}` is not a shipped sandbox"), suggest(name, shipped().map(|(name, _)| name)));
    emit(shipped_text(name).ok_or_else(unknown)?)?;
    Ok(ExitCode::SUCCESS)
}
