//! The ways in which a call ends, each with its exit status.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io;

use crate::Span;
use crate::error::Error;

const USAGE: u8 = 2;
const TIMED_OUT: u8 = 124;
pub(crate) const SANDBOX: u8 = 125;
const CANNOT_START: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(Debug)]
pub(crate) struct Ending {
    pub(crate) status: u8,
    /// What the sandbox has to say. `None` if the status speaks for itself.
    pub(crate) message: Option<String>,
}

impl Ending {
    pub(crate) fn exited(status: u8) -> Self {
        Self { status, message: None }
    }

    pub(crate) fn signalled(signal: i32) -> Self {
        Self::exited(128 + signal as u8)
    }

    pub(crate) fn timed_out(timeout: Span) -> Self {
        Self { status: TIMED_OUT, message: Some(format!("timed out after {timeout}")) }
    }

    pub(crate) fn capped(flag: &str, cap: impl Display) -> Self {
        Self { status: SANDBOX, message: Some(format!("the session went over {flag} {cap} and was ended")) }
    }

    pub(crate) fn not_started(program: &OsStr, error: &io::Error) -> Self {
        let (status, hint) = match error.kind() {
            io::ErrorKind::NotFound => {
                (NOT_FOUND, "; only the system's folders, the root and --read paths are visible")
            }
            _ => (CANNOT_START, ""),
        };
        Self { status, message: Some(format!("cannot start {}: {error}{hint}", program.display())) }
    }
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        let status = if matches!(error, Error::Usage(_)) { USAGE } else { SANDBOX };
        Self { status, message: Some(error.to_string()) }
    }
}
