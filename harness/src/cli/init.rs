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

    /// The team or person who answers for every tool
    #[arg(long, value_name = "NAME", value_parser = parse_owner)]
    owner: Option<String>,

    /// Also write .github/workflows/sandproof.yml; a registry that exists is kept
    #[arg(long)]
    github: bool,

    /// Where that workflow finds the action: OWNER/REPOSITORY@COMMIT, or ./PATH in your repository
    #[arg(long, value_name = "USES", requires = "github")]
    #[arg(default_value = workflow::LOCAL_ACTION, value_parser = workflow::parse_action)]
    action: String,
}

fn parse_owner(name: &str) -> Result<String, &'static str> {
    Some(name.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("name a team or a person")
}

pub(super) fn run(args: &Args) -> Outcome {
    let workflow = args.github.then(|| Workflow::plan(&args.config, &args.action)).transpose()?;
    if args.github && args.config.is_file() {
        print(&format!("Kept {}\n", args.config.display()));
    } else {
        let mut draft = import::from_project(&args.config)?;
        draft.owner.clone_from(&args.owner);
        write(&draft, &args.config)?;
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
    let next = if draft.needs_install() && draft.owner.is_some() {
        "read its commands, then run `sandproof install` and `sandproof gate`"
    } else if draft.needs_install() {
        "read its commands, then run `sandproof install`; `sandproof lint` points at what is left to fill in"
    } else if draft.has_entries() {
        "read its commands, then run `sandproof lint`, which points at what is left to fill in"
    } else {
        "run `sandproof gate`, then replace the starter tool with your own"
    };
    print(&format!("Wrote {}\n{found}Next: {next}\n", path.display()));
    Ok(ExitCode::SUCCESS)
}
