//! Runs a soak until its journal shows something, so that no test depends on how fast the machine is.

use std::fs::File;
use std::process::{Child, Output};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sandproof_reports::{RunRecord, Verdict};

use crate::driver::polling::{self, Polling};
use crate::driver::{Project, Ran};

/// The last line of a launcher that is a sound sandbox in all else. It expects the root, and then the payload.
pub(crate) const CONFINE: &str = r#"root=$1; shift
exec bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --bind "$root" "$root" "$@""#;

/// Ended when dropped, so that a failed test leaves nothing running.
pub(crate) struct Running(pub(crate) Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A project whose `./launch` is a shell script.
pub(crate) fn launching(script: &str) -> Project {
    let project = Project::new();
    project.write("launch", &format!("#!/bin/bash\nproject={}\n{script}\n", project.path("").display()));
    project
}

/// Starts a soak of ten minutes. Its output goes to a file, which never fills up as a pipe would.
pub(crate) fn start(project: &Project, arguments: &[&str]) -> Running {
    let log = File::create(project.path("log")).unwrap();
    let mut command = project.bare_command(&[&["soak", "--out", "out", "--duration", "10m"], arguments].concat());
    Running(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
}

/// A wait that fails shows what the soak had written by then.
pub(crate) fn eventually(project: &Project, done: impl FnMut() -> bool) {
    let read = |name| std::fs::read_to_string(project.path(name)).unwrap_or_default();
    let complaint = std::fmt::from_fn(|f| write!(f, "it never came:\n{}{}", read("log"), read("out/summary.md")));
    polling::eventually(Polling { limit_s: 240, pause_ms: 500 }, complaint, done);
}

pub(crate) fn await_record(project: &Project, shows: impl Fn(&RunRecord) -> bool) -> RunRecord {
    let mut logged = None;
    eventually(project, || {
        logged = sandproof_reports::read(&project.path("out")).ok().filter(&shows);
        logged.is_some()
    });
    logged.unwrap()
}

/// Soaks until the journal `shows` something, and then sends SIGTERM.
pub(crate) fn soak_until(project: &Project, arguments: &[&str], shows: impl Fn(&RunRecord) -> bool) -> Ran {
    let mut soak = start(project, arguments);
    await_record(project, shows);
    kill(Pid::from_raw(soak.0.id() as i32), Signal::SIGTERM).unwrap();
    let status = soak.0.wait().unwrap();
    let ran =
        project.finish(Output { status, stdout: std::fs::read(project.path("log")).unwrap(), stderr: Vec::new() });
    assert!(!ran.exits(143).record().complete);
    ran
}

/// Whether each of these results has the verdict.
pub(crate) fn all_are(verdict: Verdict, ids: &[&str]) -> impl Fn(&RunRecord) -> bool {
    move |record| ids.iter().all(|id| record.results.iter().any(|it| it.id == *id && it.verdict == verdict))
}
