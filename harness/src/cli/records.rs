//! What the commands that work on stored runs share: their RUN arguments, and their `--out`.

use std::io;
use std::path::{Path, PathBuf};

use sandproof_input::Problem;
use sandproof_reports::{ReadError, RunRecord, inert};

/// The record that a RUN argument names: a `run.json`, or the folder that holds one.
pub(super) fn read(run: &Path) -> Result<RunRecord, Problem> {
    read_with_bytes(run).map(|(record, _)| record)
}

/// As [`read`], with the very bytes that the record was read from.
pub(super) fn read_with_bytes(run: &Path) -> Result<(RunRecord, Vec<u8>), Problem> {
    sandproof_reports::read_with_bytes(run).map_err(|error| {
        let help = match error {
            ReadError::Unreadable { .. } => "name a run.json, or the folder that a run wrote with --out",
            ReadError::Malformed { .. } => "name the run.json that a run wrote with --out, whole and unedited",
            ReadError::Newer { .. } => "upgrade sandproof",
        };
        Problem::new(inert(&error.to_string()), help)
    })
}

/// The records of several RUN arguments, in their order.
pub(super) fn read_all(runs: &[PathBuf]) -> Result<Vec<RunRecord>, Problem> {
    runs.iter().map(|run| read(run)).collect()
}

/// The problem of a file under `--out` that could not be written.
pub(super) fn unwritten(error: io::Error) -> Problem {
    let help = match error.kind() {
        io::ErrorKind::AlreadyExists => "move it away, or give --out another folder",
        _ => "give --out a folder that you can write to",
    };
    Problem::new(inert(&error.to_string()), help)
}
