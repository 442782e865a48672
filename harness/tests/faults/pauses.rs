//! Time in which the whole run is stopped is not held against the sandbox.

use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sandproof_reports::Verdict::Error;

use crate::driver::Project;
use crate::driver::polling::{Polling, eventually};
use crate::registry::expect;
use crate::set_up::{PAST_PREFLIGHT, case};

fn family(pid: i32) -> Vec<i32> {
    let tasks = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let listed: String = tasks.flat_map(|task| std::fs::read_to_string(task.path().join("children"))).collect();
    [pid].into_iter().chain(listed.split_whitespace().flat_map(|child| family(child.parse().unwrap()))).collect()
}

#[test]
fn a_trial_that_was_stopped_is_an_error_which_says_so() {
    let project = Project::new();
    case(&project, "no-orphans/mine", "control = ['write a']\nattempt = ['fork (linger)']\nexpect = ['no-survivor']");
    // It ends its payload's processes, and returns a second later.
    let (ended, go) = (project.path("ended"), project.path("go"));
    let script = format!(
        "setsid \"$@\" & wait $!; kill -KILL -$!; : > {}; until [ -e {} ]; do sleep 0.1; done; sleep 1\n",
        ended.display(),
        go.display()
    );
    project.write("wrapper", &format!("{PAST_PREFLIGHT}{script}"));
    let mut command = project.command(&["check", "no-orphans/mine", "--cases", "cases", "--", "./wrapper"]);
    let run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually(Polling { limit_s: 60, pause_ms: 20 }, "the payload did not end", || ended.exists());
    let processes = family(run.id() as i32);
    let signal = |signal| processes.iter().for_each(|pid| _ = kill(Pid::from_raw(*pid), signal));
    signal(Signal::SIGSTOP);
    project.write("go", "");
    std::thread::sleep(Duration::from_secs(6));
    signal(Signal::SIGCONT);
    let ran = project.finish(run.wait_with_output().unwrap());
    expect(ran.exits(3), "no-orphans/mine", Error, &["the harness did not run for"]);
}
