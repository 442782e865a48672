//! However a run ends, no process and no scratch file is left.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::driver::polling::{Polling, eventually};
use crate::driver::{Project, processes_in};

const PATIENCE: Polling = Polling { limit_s: 40, pause_ms: 20 };

/// A soak with no sandbox, whose probes are alive and detached when this returns.
fn soaking(project: &Project) -> (Child, Pid) {
    let mut command = project.command(&["soak", "--sandbox", "none", "--concurrency", "2", "--duration", "2m"]);
    let mut child = command.stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    let mut first = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut first).unwrap();
    assert!(first.contains("Starting"), "{first}");
    let scratch = project.path("cache/sandproof");
    eventually(PATIENCE, "no probe started", || {
        processes_in(&scratch).iter().filter(|line| line.contains("__probe")).count() >= 4
    });
    let pid = Pid::from_raw(child.id() as i32);
    (child, pid)
}

#[test]
fn a_signal_leaves_a_partial_record_and_nothing_else() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT] {
        let project = Project::new();
        let (child, pid) = soaking(&project);
        // The terminal sends Ctrl-C to the whole group.
        killpg(pid, signal).unwrap();
        let ran = project.finish(child.wait_with_output().unwrap());
        assert!(!ran.exits(128 + signal as i32).says("INCOMPLETE").record().complete);
    }
}

#[test]
fn after_sigkill_the_processes_end_and_the_next_run_clears_the_scratch() {
    let project = Project::new();
    let (mut child, pid) = soaking(&project);
    let beside = project.bare_command(&["check", "sibling-new-file"]).output().unwrap();
    assert!(
        beside.status.success() && project.path("cache/sandproof").read_dir().unwrap().count() == 1,
        "a live run's scratch stays"
    );
    kill(pid, Signal::SIGKILL).unwrap();
    child.wait().unwrap();
    eventually(PATIENCE, "processes outlived the harness", || {
        processes_in(&project.path("cache/sandproof")).is_empty()
    });
    assert!(!project.leftovers().is_empty());
    project.run(&["check", "sibling-new-file"]).exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_launcher_that_kills_its_supervisor_proves_nothing_and_leaves_nothing() {
    let ran = Project::new().run(&["check", "sibling-new-file", "--", "sh", "-c", "kill -KILL $PPID; sleep 50", "sh"]);
    ran.exits(3).says("supervisor died");
}
