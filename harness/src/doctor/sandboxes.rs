//! Whether a sandbox starts. Each gets a `check` of one case in a process of its own, which can be given up on.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use sandproof_input::Problem;
use sandproof_reports::{RunRecord, Verdict};

use super::{Diagnosis, Health};
use crate::config::Adapter;
use crate::config::adapter::Version;
use crate::engine::subprocess::ends;
use crate::engine::{CancelPipe, version};

const CASE: &str = "ordinary-work/create-file";
/// How long a `check` that is given up on may take to clear up.
const CLEAN_UP: Duration = Duration::from_secs(5);

/// A sandbox to examine.
pub(crate) struct Candidate {
    /// As `--sandbox` takes it.
    pub(crate) name: String,
    pub(crate) is_not_yet_run: bool,
    /// As it was read, with no parameter filled in.
    pub(crate) adapter: Result<Adapter, Problem>,
    /// The flags that make `check` use it, or the parameter that it lacks.
    pub(crate) flags: Result<Vec<OsString>, Problem>,
}

/// `limit` is for all of it, and cancelling the run ends it early.
pub(crate) fn examine(candidate: &Candidate, limit: Duration, cancel_pipe: &CancelPipe) -> Diagnosis {
    let name = &candidate.name;
    let diagnosis = match (&candidate.adapter, &candidate.flags) {
        (Err(problem), _) => {
            let (cause, help) = (problem.message(), problem.help());
            match problem.is_of_missing_program() {
                true => Diagnosis::new(name, Health::Unknown, "not installed", cause),
                false => Diagnosis::new(name, Health::Bad, "unreadable", cause).with("fix", help),
            }
        }
        (Ok(adapter), Err(problem)) => {
            let (cause, help) = (problem.message(), problem.help());
            let version = version::ask(&adapter.version, cancel_pipe);
            Diagnosis::new(name, Health::Unknown, "not tried", version).with("note", cause).with("fix", help)
        }
        (Ok(adapter), Ok(flags)) => match check(&[CASE], flags, limit, cancel_pipe) {
            Ok(Some(record)) if lacks_library(adapter, &record) => {
                Diagnosis::new(name, Health::Unknown, "not installed", "neither its driver nor its `version` works")
            }
            Ok(Some(record)) => read(name, &record),
            Ok(None) => Diagnosis::new(
                name,
                Health::Bad,
                "hangs",
                format!("no answer in {}", humantime::format_duration(limit)),
            )
            .with("fix", "Start it by hand. If it is only slow, give a longer --timeout."),
            Err(error) => Diagnosis::new(name, Health::Bad, "not tried", error.to_string()),
        },
    };
    match candidate.is_not_yet_run {
        true => diagnosis.with("note", "not yet run: its adapter was written from its documentation alone"),
        false => diagnosis,
    }
}

/// A driver's own program is there even where its SDK is not.
fn lacks_library(adapter: &Adapter, RunRecord { sandbox, .. }: &RunRecord) -> bool {
    let asks_version = matches!(adapter.version, Version::Command(_));
    adapter.launcher.is_driver() && asks_version && sandbox.version.is_empty() && sandbox.startup_ms.is_none()
}

fn read(name: &str, record: &RunRecord) -> Diagnosis {
    let sandbox = &record.sandbox;
    let diagnosis = match (sandbox.startup_ms, record.results.iter().find(|result| result.id == CASE)) {
        (Some(ms), Some(result)) if result.verdict == Verdict::Pass => {
            Diagnosis::new(name, Health::Good, "starts", format!("{} ({ms} ms a call)", sandbox.version).trim())
        }
        (startup, result) => {
            let state = if startup.is_some() { "cannot work" } else { "does not start" };
            let reason = result.map(|result| result.reason.clone()).unwrap_or_default();
            Diagnosis::new(name, Health::Bad, state, &*sandbox.version).with("note", reason)
        }
    };
    sandbox.notes.iter().fold(diagnosis, |diagnosis, note| diagnosis.with("note", note))
}

/// Nothing if it did not end in time.
pub(super) fn check(
    cases: &[&str],
    flags: &[OsString],
    limit: Duration,
    cancel_pipe: &CancelPipe,
) -> io::Result<Option<RunRecord>> {
    let out = tempfile::tempdir()?;
    let errors = out.path().join("stderr");
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("check").args(cases).arg("--out").arg(out.path()).args(flags);
    // This run is no part of a workflow's results.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GITHUB_")) {
        command.env_remove(name);
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&errors)?).process_group(0);
    let mut child = command.spawn()?;
    if !ends(&mut child, limit, || cancel_pipe.is_cancelled()) {
        let group = Pid::from_raw(child.id() as i32);
        let _ = killpg(group, Signal::SIGTERM);
        // Its supervisors are in groups of their own, and clear up whatever becomes of it.
        if !ends(&mut child, CLEAN_UP, || false) {
            // macOS refuses this for a group that holds only zombies.
            let _ = killpg(group, Signal::SIGKILL);
            child.wait()?;
        }
        return Ok(None);
    }
    sandproof_reports::read(out.path()).map(Some).map_err(|_| io::Error::other(first_line(&errors)))
}

fn first_line(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap_or_default().lines().next().unwrap_or("its check gave no record").to_owned()
}
