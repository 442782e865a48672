//! What the two harnesses say to each other: lines of JSON, marked so that a login script's output is not taken for one.

use std::path::PathBuf;
use std::time::Duration;

use sandproof_reports::{Host, RunRecord, Soak, TestResult};
use serde::{Deserialize, Serialize};

/// Each side speaks this often, and takes the other for gone after [`SILENCE`].
pub(super) const PULSE: Duration = Duration::from_secs(5);
pub(super) const SILENCE: Duration = Duration::from_secs(120);

/// The run to make. The files follow it.
#[derive(Serialize, Deserialize)]
pub(crate) struct RemoteRequest {
    /// The command line, as it was typed.
    pub(crate) arguments: Vec<String>,
    /// Where it was typed.
    pub(crate) folder: PathBuf,
}

/// From the user's side, once the files are sent.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Pulse,
    Interrupt(u8),
}

/// From the remote side.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    /// The harness has started, and waits for the order.
    Hello(Host),
    Pulse,
    /// The run begins, under the sandbox of this name.
    Begun(String),
    Starting {
        what: String,
        steps: u64,
    },
    Advanced,
    Launched(Vec<(String, String)>),
    Finished(Box<TestResult>),
    SoakState(Box<Soak>),
    FirstFailure(Box<TestResult>),
    /// The record of the run so far.
    Logged(Box<RunRecord>),
    /// The usage or configuration is bad, and nothing ran.
    Refused(String),
    Record(Box<RunRecord>),
}

/// What follows `mark` in `line`. A login script may have left its last line unfinished.
pub(super) fn marked<'a>(line: &'a str, mark: &str) -> Option<&'a str> {
    line.split_once(mark).map(|(_, rest)| rest.trim())
}

pub(super) fn line(message: &impl Serialize) -> String {
    serde_json::to_string(message).unwrap_or_default() + "\n"
}
