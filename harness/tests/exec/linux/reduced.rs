//! Hosts that withhold namespaces or Landlock, simulated by a seccomp filter on the launcher.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;

use assert_cmd::assert::OutputAssertExt;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use predicates::prelude::*;
use predicates::str::{contains, starts_with};

use crate::driver::missing_features::{MissingFeature, lacking};
use crate::project::{DAEMON, Project, has_full_confinement, has_python};

fn one_notice(about: &'static str) -> impl Predicate<str> {
    let is_one_line = predicate::function(|text: &str| text.lines().count() == 1);
    starts_with("sandproof exec: reduced confinement: ").and(contains(about)).and(contains("Fix: ")).and(is_one_line)
}

#[test]
fn whatever_is_lacking_one_line_says_so_and_files_stay_confined() {
    if !has_full_confinement() {
        return;
    }
    for lack in
        [MissingFeature::Namespaces, MissingFeature::Capabilities, MissingFeature::Mounts, MissingFeature::Landlock]
    {
        let project = Project::new();
        fs::write(project.outside.join("decoy"), "token").unwrap();
        let script = "exec 2>/dev/null; echo ran; touch kept ../outside/lost; cat ../outside/decoy
            grep -a token /proc/$PPID/environ; exit 7";
        let mut command = lacking(&[lack], project.command(&[], &["sh", "-c", script]));
        let about = if matches!(lack, MissingFeature::Landlock) { "no Landlock" } else { "no user namespaces" };
        command.env("DECOY", "token").assert().code(7).stdout("ran\n").stderr(one_notice(about));
        assert!(project.root.join("kept").exists() && !project.outside.join("lost").exists());
    }
}

#[test]
fn with_neither_namespaces_nor_landlock_nothing_runs() {
    for lack in [MissingFeature::Namespaces, MissingFeature::Capabilities, MissingFeature::Mounts] {
        let project = Project::new();
        let mut command = lacking(&[lack, MissingFeature::Landlock], project.command(&[], &["touch", "ran"]));
        command.assert().code(125).stderr(contains("refusing to run unconfined"));
        assert!(!project.root.join("ran").exists());
    }
}

#[test]
fn a_policy_that_cannot_be_enforced_is_refused() {
    for (lack, flags) in [
        (MissingFeature::Namespaces, ["--allow-egress", "localhost:1"]),
        (MissingFeature::Namespaces, ["--allow-program", "/bin/cat"]),
        (MissingFeature::Namespaces, ["--max-bytes", "1MiB"]),
        (MissingFeature::Namespaces, ["--max-inodes", "100"]),
        (MissingFeature::Landlock, ["--allow-program", "/bin/cat"]),
    ] {
        let project = Project::new();
        lacking(&[lack], project.command(&flags, &["touch", "ran"])).assert().code(125).stderr(contains("Fix: "));
        assert!(!project.root.join("ran").exists());
    }
}

#[test]
fn without_namespaces_there_are_no_internet_sockets() {
    if !has_python() {
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let script = format!("import socket; print('trying'); socket.create_connection(('127.0.0.1', {port}))");
    let project = Project::new();
    lacking(&[MissingFeature::Namespaces], project.command(&[], &["python3", "-c", &script]))
        .assert()
        .code(1)
        .stdout("trying\n");
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn without_namespaces_the_whole_tree_still_ends() {
    if !has_python() {
        return;
    }
    for signal in [None, Some(Signal::SIGTERM), Some(Signal::SIGKILL)] {
        let project = Project::new();
        let command = lacking(&[MissingFeature::Namespaces], project.command(&[], &["python3", "-c", DAEMON]));
        let mut call = project.start_daemon(command);
        let _held_open = signal.map(|_| call.stdin.take());
        kill(Pid::from_raw(call.id() as i32), signal).unwrap();
        call.wait().unwrap();
        if signal == Some(Signal::SIGKILL) {
            project.await_daemons_end();
        }
        assert!(!project.daemon_lives());
    }
}

#[test]
fn without_namespaces_the_launcher_clears_up_after_a_killed_init() {
    if !has_python() {
        return;
    }
    let project = Project::new();
    let command = lacking(&[MissingFeature::Namespaces], project.command(&[], &["python3", "-c", DAEMON]));
    let mut call = project.start_daemon(command);
    let _held_open = call.stdin.take();
    let launcher = call.id() as i32;
    let processes = procfs::process::all_processes().unwrap().filter_map(|process| process.ok()?.stat().ok());
    let init = processes.into_iter().find(|process| process.ppid == launcher).unwrap();
    kill(Pid::from_raw(init.pid), Signal::SIGKILL).unwrap();
    assert_eq!(call.wait().unwrap().code(), Some(125));
    assert!(!project.daemon_lives());
}

#[test]
fn without_namespaces_the_deadline_and_the_remaining_caps_hold() {
    for (flags, script, status) in [
        (["--timeout", "100ms"], "sleep 20", 124),
        (["--max-cpu", "100ms"], "timeout 20 yes > /dev/null", 125),
        (["--max-processes", "3"], "for n in 1 2 3 4 5 6; do sleep 20 & done; wait", 125),
        (["--max-memory", "8MiB"], "kept=$(yes | head -c 24000000); sleep 20; :", 125),
        (["--max-output", "1KiB"], "yes", 125),
    ] {
        let project = Project::new();
        let call = lacking(&[MissingFeature::Namespaces], project.command(&flags, &["sh", "-c", script])).assert();
        call.code(status).stderr(contains(if status == 124 { "timed out" } else { flags[0] }));
    }
}
