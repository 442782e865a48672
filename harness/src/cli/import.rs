//! `sandproof import`: write a registry from files that already describe the tools.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::DEFAULT_CONFIG;
use super::{Outcome, print};
use crate::registry::import;

#[derive(clap::Args)]
pub(super) struct Args {
    /// An MCP client's configuration, a saved tools/list, or OpenAI or Anthropic tool JSON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The registry to write; it must not exist
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,

    /// Write no file, and print tables to add to the registry
    #[arg(long)]
    stdout: bool,

    /// The server that a saved tools/list came from [default: the one in the file's name]
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let draft = import::from_files(&args.config, &args.files, args.server.as_deref())?;
    if !args.stdout {
        return super::init::write(&draft, &args.config);
    }
    print(&draft.tables());
    Ok(ExitCode::SUCCESS)
}
