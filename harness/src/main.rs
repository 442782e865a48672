//! The one binary: flags in, exit code out.

mod cli;
mod contract;
mod evidence;
mod findings;
mod gap;
mod jobs;
mod known;
mod mcp;
mod os;
mod program;
mod registry;
mod remote;
mod sandbox;
mod scripts;
mod settings;
mod shard;
mod stand_in;
mod trial;
mod verdict;
mod witness;

use std::ffi::OsString;
use std::process::ExitCode;

use sandproof_conformance::probe;

/// The probe and the supervisor start several times per trial, so they come before the flag parser.
fn main() -> ExitCode {
    os::keep_lookups_built_in();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    match arguments.get(1).and_then(|first| first.to_str()) {
        Some(probe::SUBCOMMAND) => probe::main(&arguments[2..]),
        Some(probe::BLOCK_SUBCOMMAND) => probe::block_main(&arguments[2..]),
        Some(trial::supervisor::SUBCOMMAND) => trial::supervisor::main(),
        Some(trial::guest::agent::SUBCOMMAND) => trial::guest::agent::main(&arguments[2..]),
        Some(witness::audit::front::SUBCOMMAND) => witness::audit::front::main(&arguments[2..]),
        Some(jobs::doctor::features::SUBCOMMAND) => jobs::doctor::features::main(&arguments[2..]),
        Some(remote::relay::SUBCOMMAND) => cli::remote::serve(&arguments[2..]),
        _ => cli::main(),
    }
}
