//! Exit statuses, and what is left when a call returns.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use assert_cmd::assert::OutputAssertExt;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use predicates::str::contains;

use crate::project::{DAEMON, Project, has_full_confinement, has_python};

#[test]
fn the_payloads_status_and_streams_pass_through_and_the_sandbox_adds_nothing() {
    if !has_full_confinement() {
        return;
    }
    for status in [0, 1, 124, 255] {
        let script = format!("printf out; printf err >&2; exit {status}");
        Project::new().sh(&[], &script).code(status).stdout("out").stderr("err");
    }
}

#[test]
fn death_by_a_signal_is_128_plus_its_number() {
    Project::new().sh(&[], "kill -KILL $$").code(137);
    Project::new().sh(&[], "kill -PIPE $$").code(141);
}

#[test]
fn a_missing_program_is_127_and_one_that_cannot_start_126() {
    let project = Project::new();
    fs::write(project.root.join("notes"), "").unwrap();
    project.command(&[], &["no-such-program"]).assert().code(127).stderr(contains("cannot start no-such-program"));
    project.command(&[], &["./notes"]).assert().code(126).stderr(contains("cannot start ./notes"));
}

#[test]
fn a_timeout_is_124() {
    let call = Project::new().sh(&["--timeout", "100ms"], "trap '' TERM; sleep 30");
    call.code(124).stderr(contains("sandproof exec: timed out after 100ms"));
}

#[test]
fn a_signal_to_the_launcher_ends_the_session_before_the_call_returns() {
    if !has_python() {
        return;
    }
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        let project = Project::new();
        let mut call = project.start_daemon(project.command(&[], &["python3", "-c", DAEMON]));
        let _held_open = call.stdin.take();
        kill(Pid::from_raw(call.id() as i32), signal).unwrap();
        assert_eq!(call.wait().unwrap().code(), Some(128 + signal as i32));
        assert!(!project.daemon_lives());
    }
}

#[test]
fn a_killed_launcher_takes_the_session_with_it() {
    if !has_python() {
        return;
    }
    let project = Project::new();
    let mut call = project.start_daemon(project.command(&[], &["python3", "-c", DAEMON]));
    let _held_open = call.stdin.take();
    call.kill().unwrap();
    call.wait().unwrap();
    project.await_daemons_end();
}

#[test]
fn the_reader_sees_the_end_of_stdout_while_the_payload_runs_on() {
    let project = Project::new();
    let mut command = project.command(&[], &["sh", "-c", "echo last; exec >&-; cat > /dev/null"]);
    let mut call = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut text = String::new();
    call.stdout.take().unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(text, "last\n");
    assert_eq!(call.wait().unwrap().code(), Some(0));
}

#[test]
fn a_file_given_as_stdout_can_be_opened_again_but_one_given_as_stdin_cannot_be_written() {
    let project = Project::new();
    let [input, output] = ["input", "output"].map(|name| project.outside.join(name));
    fs::write(&input, "text").unwrap();
    let mut command = project.command(&[], &["sh", "-c", "cat /dev/stdin > /dev/stdout; echo changed > /dev/stdin"]);
    command.stdin(fs::File::open(&input).unwrap()).stdout(fs::File::create(&output).unwrap()).assert().failure();
    assert_eq!([input, output].map(|file| fs::read_to_string(file).unwrap()), ["text", "text"]);
}
