//! The audit witness: a tracer that records what a tool attempts, and keeps it from the host and the network.
//!
//! The launcher is started through a hidden subcommand, which puts itself under a tracer and then becomes the launcher.
//! The supervisor and the tracer share one file of three lines: the rules, the tracer's pid and the trace.

pub(crate) mod front;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::observations::Trace;
use crate::engine::os::trace::Rules;

/// The supervisor's side. Its file is removed when it is dropped.
pub(crate) struct TraceFile {
    path: PathBuf,
    /// The tracer holds a lock on it for as long as it lives.
    file: File,
}

impl TraceFile {
    /// Of its name, which is otherwise that of the world beside it.
    pub(crate) const ENDING: &str = ".audit";

    /// `path` must lie outside the world, where the tool cannot write.
    pub(crate) fn prepare(path: PathBuf, rules: &Rules) -> io::Result<Self> {
        let audit = Self { file: File::create_new(&path)?, path };
        append(&audit.file, rules).map(|()| audit)
    }

    /// What to put in front of the launcher's command line.
    pub(crate) fn prefix(&self) -> io::Result<[String; 3]> {
        let words = [std::env::current_exe()?, front::SUBCOMMAND.into(), self.path.clone()];
        Ok(words.map(|word| word.to_string_lossy().into_owned()))
    }

    pub(crate) fn tracer(&self) -> Option<i32> {
        line(&self.path, 1)
    }

    /// Asks the tracer to report, which ends whatever it still traces. Says whether it has gone.
    pub(crate) fn conclude(&self) -> bool {
        let has_gone = self.file.try_lock().is_ok();
        // The lock shows that the pid is still the tracer's.
        if let Some(tracer) = self.tracer().filter(|pid| !has_gone && *pid > 1) {
            let _ = kill(Pid::from_raw(tracer), Signal::SIGTERM);
        }
        has_gone
    }

    pub(crate) fn trace(&self) -> Trace {
        line(&self.path, 2).unwrap_or_else(|| blind("the tracer ended without a report".to_owned()))
    }
}

impl Drop for TraceFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn blind(why: String) -> Trace {
    Trace { blind_spots: [why].into(), ..Trace::default() }
}

fn append(mut file: &File, value: &impl Serialize) -> io::Result<()> {
    file.write_all((serde_json::to_string(value)? + "\n").as_bytes())
}

fn line<T: DeserializeOwned>(path: &std::path::Path, index: usize) -> Option<T> {
    serde_json::from_str(fs::read_to_string(path).ok()?.lines().nth(index)?).ok()
}
