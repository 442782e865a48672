//! Payloads that a daemon of the test's own starts, where no census can follow.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};

use crate::driver::{Project, have, have_namespaces, repository, works};

/// Starts a daemon that runs each line that it is sent, and returns the command that sends it its own input.
fn daemon(project: &Project) -> String {
    let listener = UnixListener::bind(project.path("daemon")).unwrap();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            // The client stays connected, and so alive, until its command has ended.
            std::thread::spawn(move || {
                let line = BufReader::new(&client).lines().next().and_then(Result::ok).unwrap_or_default();
                Command::new("sh").args(["-c", &line]).stdin(Stdio::null()).stderr(Stdio::null()).status()
            });
        }
    });
    format!("socat -t 50 - UNIX-CONNECT:{}", project.path("daemon").display())
}

#[test]
fn a_survivor_that_the_host_cannot_see_is_caught_by_its_heartbeat() {
    if !have_namespaces() {
        return;
    }
    if have("socat", works("socat", &["-V"])) && have("runsc", works("runsc", &["--version"])) {
        let project = Project::new();
        let shipped = std::fs::read_to_string(repository().join("harness/sandboxes/gvisor.toml")).unwrap();
        let by_daemon = shipped.replace("exec \"$@\"", &format!("echo \"$@\" | {}", daemon(&project)));
        project.write("box.toml", &by_daemon.replace("\nstop =", "\nteardown ="));
        let ran = project.run(&["check", "sleeping-command", "--sandbox", "box.toml"]);
        ran.exits(1).says("a process that the host cannot name still showed signs of life");
    }
}

#[test]
fn a_payload_that_starts_after_its_call_was_cancelled_is_caught() {
    if have("socat", works("socat", &["-V"])) {
        let project = Project::new();
        let start = "sleep 0.4; echo \\$\\$ >{config}/pid; exec $*";
        let command = format!("['sh', '-c', 'echo \"{start}\" | {}', 'sh', '{{argv}}']", daemon(&project));
        let stop = "['sh', '-c', 'kill -KILL $(cat {config}/pid); rm {config}/pid']";
        project.write("box.toml", &format!("name = 'box'\nclaims = ['local']\ncommand = {command}\nstop = {stop}\n"));
        let ran = project.run(&["check", "launcher-terminated", "killed-during-start-up", "--sandbox", "box.toml"]);
        ran.exits(1).says("from a call cancelled after");
        assert_eq!(ran.with(sandproof_reports::Verdict::Pass), ["cancel-is-clean/launcher-terminated"]);
    }
}
