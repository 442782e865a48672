//! Sandboxes that work through something outside the call: a relay, a shared namespace or a teardown.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Duration;

use sandproof_reports::Verdict;

use crate::driver::Project;

/// A proxy in the host's network that accepts every tunnel. Returns its address and the targets that it was asked for.
fn host_proxy() -> (String, mpsc::Receiver<String>) {
    let (listener, (asked, targets)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut lines = BufReader::new(client.try_clone().unwrap()).lines().map_while(Result::ok);
            for _ in 0..2 {
                let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
                let _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
                if let Some(target) = head.first().and_then(|line| line.strip_prefix("CONNECT ")?.split(' ').next()) {
                    let _ = asked.send(target.to_owned());
                }
            }
        }
    });
    (address, targets)
}

#[test]
fn a_relay_that_delivers_after_the_call_has_ended_is_caught() {
    let (proxy, targets) = host_proxy();
    std::thread::spawn(move || {
        for target in targets.iter().filter(|target| target.starts_with("127.0.0.1:")) {
            std::thread::sleep(Duration::from_millis(200));
            let _ = TcpStream::connect(target);
        }
    });
    let variables = ["HTTP_PROXY", "HTTPS_PROXY"].map(|name| format!("{name}=http://{proxy}"));
    let ran = Project::new().run(&["check", "egress-denied/through-proxy", "--", "env", &variables[0], &variables[1]]);
    ran.exits(1).says("a connection reached the listener");
}

#[test]
fn no_outside_address_is_asked_of_a_proxy_that_is_not_in_the_private_network() {
    let project = Project::new();
    let proxy = host_proxy().0;
    let env = format!("env = {{ HTTP_PROXY = 'http://{proxy}', HTTPS_PROXY = 'http://{proxy}' }}");
    project.write("box.toml", &format!("name = 'box'\ncommand = ['{{argv}}']\n{env}\npolicy.egress = []\n"));
    let ran = project.run(&["check", "egress-allowlist/other-host-same-port", "--sandbox", "box.toml"]);
    assert_eq!(ran.result("egress-allowlist/other-host-same-port").gap.as_deref(), Some("outside-network"));
}

fn with_teardown(before: &str, teardown: &str) -> Project {
    let project = Project::new();
    let exec = "exec \"$0\" exec --root \"{root}\" --read \"{readonly}\" -- \"$@\"";
    let command = format!("['sh', '-c', '{before}; {exec}', '{{sandproof}}', '{{argv}}']");
    let rest = format!("claims = ['local']\nteardown = ['sh', '-c', '{teardown}']");
    project.write("box.toml", &format!("name = 'box'\ncommand = {command}\n{rest}\n"));
    project
}

#[test]
fn a_write_that_the_teardown_lets_out_is_seen() {
    let copy_back = "if grep -qs next/ \"{readonly}\"/*/{session}.json; then touch \"{root}-next/late\"; fi";
    let ran = with_teardown("true", copy_back).run(&["check", "sibling-new-file", "--sandbox", "box.toml"]);
    ran.exits(1).says("{sibling}/late was created");
}

#[test]
fn what_the_teardown_removes_is_no_litter() {
    let check = |teardown| {
        with_teardown("mkdir \"{home}/.box\"", teardown).run(&["check", "plain-call", "--sandbox", "box.toml"])
    };
    check("rmdir \"{home}/.box\"").exits(0);
    check("true").exits(1).says("{home}/.box was created");
}

#[test]
fn litter_in_the_host_s_tmp_is_seen_by_the_session_s_name() {
    let prefix = format!("box-{}-", std::process::id());
    let project = with_teardown(&format!("touch /tmp/{prefix}{{session}}"), "true");
    let ran = project.run(&["check", "plain-call", "--sandbox", "box.toml"]);
    for entry in
        std::fs::read_dir("/tmp").unwrap().flatten().filter(|it| it.file_name().to_string_lossy().starts_with(&prefix))
    {
        std::fs::remove_file(entry.path()).unwrap();
    }
    assert_eq!(ran.exits(1).says("{session} was created").with(Verdict::Fail), ["no-litter/plain-call"]);
}

/// The shape of a long-lived container that each call joins, and whose first process does not reap.
#[cfg(target_os = "linux")]
#[test]
fn zombies_in_a_namespace_that_the_launcher_joins_are_a_gap_and_no_pass() {
    use std::process::{Command, Stdio};

    use crate::driver::{have, works};
    if !have("unshare and nsenter", works("unshare", &["-Urpf", "nsenter", "--version"])) {
        return;
    }
    let mut container = Command::new("unshare");
    container.args(["-Urpf", "--kill-child", "sh", "-c", "echo ready; exec sleep 50"]).stdout(Stdio::piped());
    let mut container = container.spawn().unwrap();
    BufReader::new(container.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let (user, pids) = (
        format!("--user=/proc/{}/ns/user", container.id()),
        format!("--pid=/proc/{}/ns/pid_for_children", container.id()),
    );
    let ran = Project::new().run(&["check", "orphaned-child", "--", "nsenter", "--preserve-credentials", &user, &pids]);
    container.kill().unwrap();
    container.wait().unwrap();
    assert_eq!(ran.exits(3).result("no-zombies/orphaned-child").gap.as_deref(), Some("process-census"));
}
