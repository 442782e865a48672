//! The probe alone, which is quick to build statically for an image that cannot run sandproof itself:
//!
//!     cargo rustc --release -p sandproof-conformance --example probe -- -C target-feature=+crt-static

use std::process::ExitCode;

use sandproof_conformance::probe;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    match arguments.get(1).and_then(|first| first.to_str()) {
        Some(probe::SUBCOMMAND) => probe::main(&arguments[2..]),
        Some(probe::BLOCK_SUBCOMMAND) => probe::block_main(&arguments[2..]),
        _ => {
            eprintln!("This is sandproof's probe. Give its path to an adapter as `probe`.");
            ExitCode::from(2)
        }
    }
}
