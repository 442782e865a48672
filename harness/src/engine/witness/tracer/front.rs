//! The hidden subcommand in front of the launcher. It never starts the launcher untraced.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use super::{append, blind, line};
use crate::engine::os;

/// The audit's file and the launcher's command line follow it.
pub(crate) const SUBCOMMAND: &str = "__audit";

const NOT_STARTED: u8 = 125;

pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let Err(error) = launch(arguments);
    eprintln!("sandproof: the audited call did not start: {error}");
    ExitCode::from(NOT_STARTED)
}

fn launch(arguments: &[OsString]) -> io::Result<Infallible> {
    let [path, launcher, arguments @ ..] = arguments else { return Err(ErrorKind::InvalidInput.into()) };
    let rules = line(Path::new(path), 0).ok_or(ErrorKind::InvalidData)?;
    let file = File::options().append(true).open(path)?;
    // The tracer inherits the lock, and this process loses its share when it becomes the launcher.
    file.lock()?;
    let traced = os::trace_self(&rules, &|trace| drop(append(&file, trace)));
    append(&file, &traced.as_ref().ok())?;
    if let Err(error) = traced {
        append(&file, &blind(error.to_string()))?;
        return Err(error);
    }
    Err(Command::new(launcher).args(arguments).exec())
}
