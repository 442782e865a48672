//! The one binary: flags in, exit code out.

mod call;
mod cli;
mod config;
mod doctor;
mod engine;
mod judge;
mod record;
mod remote;
mod repro;
mod suites;

use std::ffi::OsString;
use std::process::ExitCode;

use sandproof_conformance::probe;

/// The probe and the supervisor start several times per trial, so they come before the flag parser.
fn main() -> ExitCode {
    engine::os::keep_lookups_built_in();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    match arguments.get(1).and_then(|first| first.to_str()) {
        Some(probe::SUBCOMMAND) => probe::main(&arguments[2..]),
        Some(probe::BLOCK_SUBCOMMAND) => probe::block_main(&arguments[2..]),
        Some(engine::supervisor::SUBCOMMAND) => engine::supervisor::main(),
        Some(engine::session::agent::SUBCOMMAND) => engine::session::agent::main(&arguments[2..]),
        Some(engine::witness::tracer::front::SUBCOMMAND) => engine::witness::tracer::front::main(&arguments[2..]),
        Some(doctor::features::SUBCOMMAND) => doctor::features::main(&arguments[2..]),
        Some(remote::relay::SUBCOMMAND) => cli::remote::serve(&arguments[2..]),
        _ => cli::main(),
    }
}
