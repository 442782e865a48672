//! `sandproof import`: write a registry from files that already describe the tools.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{DEFAULT_CONFIG, Shared};
use super::{Outcome, emit};
use crate::config::registry::import;

#[derive(clap::Args)]
pub(super) struct Args {
    /// An MCP client's configuration, a saved tools/list, or OpenAI or Anthropic tool JSON
    #[arg(required_unless_present = "live", value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Start the registry's MCP servers in the sandbox, and print tables for the tools that it lacks
    #[arg(long, conflicts_with = "files")]
    live: bool,

    /// The registry to write, which must not exist; with --stdout or --live, the one to add to
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,

    /// Write no file, and print the tables that the registry lacks
    #[arg(long)]
    stdout: bool,

    /// The server that a saved tools/list came from [default: the one in the file's name]; with --live, the one to ask
    #[arg(long, value_name = "NAME")]
    server: Option<String>,

    /// With --live: the sandbox that the servers start in [default: the registry's, else builtin]
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "files")]
    sandbox: Option<String>,

    /// With --live: where their worlds are laid out [default: sandproof in your cache folder]
    #[arg(long, value_name = "DIR", conflicts_with = "files")]
    scratch: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> Outcome {
    if args.live {
        let shared = Shared::only(args.config.clone(), args.sandbox.clone(), args.scratch.clone());
        return super::live::run(&shared, args.server.as_deref());
    }
    let draft = import::from_files(&args.config, &args.files, args.server.as_deref())?;
    if !args.stdout {
        return super::init::write(&draft, &args.config);
    }
    emit(&import::additions(draft, &args.config))?;
    Ok(ExitCode::SUCCESS)
}
