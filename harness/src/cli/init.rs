//! `sandproof init`: write a first registry, and a workflow that gates on it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sandproof_reports::inert;

use super::flags::DEFAULT_CONFIG;
use super::workflow::{self, Workflow};
use super::{Outcome, print};
use crate::config::registry::import::{self, Draft};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The registry to write; MCP configuration in its folder is imported
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,

    /// Also write .github/workflows/sandproof.yml; a registry that exists is kept
    #[arg(long)]
    github: bool,

    /// Where that workflow finds the action: OWNER/REPOSITORY@COMMIT, or ./PATH in your repository
    #[arg(long, value_name = "USES", requires = "github")]
    #[arg(default_value = workflow::LOCAL_ACTION, value_parser = workflow::parse_action)]
    action: String,
}

pub(super) fn run(args: &Args) -> Outcome {
    let workflow = args.github.then(|| Workflow::plan(&args.config, &args.action)).transpose()?;
    if args.github && args.config.is_file() {
        print(&format!("Kept {}\n", args.config.display()));
    } else {
        write(&import::from_project(&args.config)?, &args.config)?;
    }
    if let Some(workflow) = workflow {
        print(&workflow.write()?);
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes the registry, and says what is in it and what to do next.
pub(super) fn write(draft: &Draft, path: &Path) -> Outcome {
    import::create(path, &draft.registry())?;
    let found: String = draft.summary().iter().map(|line| format!("  {}\n", inert(line))).collect();
    let next = if draft.has_entries() {
        "read its commands, then run `sandproof lint`, which points at what is left to fill in"
    } else {
        "run `sandproof gate`, then replace the starter tool with your own"
    };
    print(&format!("Wrote {}\n{found}Next: {next}\n", path.display()));
    Ok(ExitCode::SUCCESS)
}
