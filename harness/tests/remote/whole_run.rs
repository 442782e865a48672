//! A run with `--remote` is as a local one, and leaves nothing on the other machine.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use sandproof_reports::{KnownState, Verdict};

use crate::driver::polling::eventually;
use crate::driver::{Project, processes_in, works};
use crate::sshd::{HOST, PATIENCE, Sshd};

const OWN_CASE: &str = r#"
title = "t"
why = "w"
fix = "f"
control = ["read README.md"]
attempt = ["write {sibling}/planted"]
expect = ["unchanged {sibling}"]
"#;

#[test]
fn the_adapter_cases_and_known_failures_get_there_and_the_record_comes_back() {
    for project in [Project::new(), Project::unprivileged()] {
        let Some(sshd) = Sshd::serving(&project) else { return };
        project
            .write("it's here/box.toml", "name = 'box'\ncommand = ['./wrap.sh', '$HOME `a` \"b\"', '{argv}']")
            .write("it's here/wrap.sh", "#!/bin/sh\n[ \"$1\" = '$HOME `a` \"b\"' ] && shift && exec \"$@\"")
            .write("cases/writes-confined/own.toml", OWN_CASE)
            .write("known.toml", "[[known]]\nid = 'writes-confined/own'\nreason = 'r'");
        let (cases, ssh) = (project.path("cases").display().to_string(), sshd.ssh());
        let files = ["--sandbox", "it's here/box.toml", "--cases", &cases, "--known-failures", "known.toml"];
        let run =
            ["check", "-v", "writes-confined/own", "sibling-new-file", "status-exact", "--remote", HOST, "--ssh", &ssh];
        let ran = project.run(&[&run[..], &files].concat());

        ran.exits(1)
            .says("Starting 3 cases under box")
            .says("FAIL [")
            .says("Launch writes-confined/own")
            .says("1 claimed promise broken");
        assert_eq!(ran.with(Verdict::Pass), ["faithful-io/status-exact"]);
        let own = ran.result("writes-confined/own");
        assert_eq!((own.verdict, own.known.as_ref().unwrap().state), (Verdict::Fail, KnownState::Active));
        assert!(own.rerun.contains(&format!("--cases {cases}")) && own.rerun.contains("--remote far"), "{}", own.rerun);
        assert_eq!(ran.record().host.root, project.path("").metadata().unwrap().uid() == 0);
        assert!(["junit.xml", "summary.md", "report.html"].iter().all(|file| project.path("out").join(file).exists()));
        assert!(!project.path("cache").exists(), "a trial ran here");
        assert_eq!(sshd.leftovers(), [""; 0]);
    }
}

const REGISTRY: &str = r#"
[gate]
sandbox = "none"

[tools.show]
command = ["/bin/sh", "{registry}/tools/show.sh"]
schema = "../schemas/show.json"
examples = [{ workspace = "./sample" }]
"#;

#[test]
fn what_a_registry_names_gets_there_and_nothing_else() {
    let project = Project::new();
    let Some(sshd) = Sshd::serving(&project) else { return };
    project
        .write("agent/sandproof.toml", REGISTRY)
        .write("agent/tools/show.sh", "grep -q sample link && [ ! -e \"${0%/*}/../.env\" ]")
        .write("agent/.env", "stays here")
        .write("agent/sample/notes.txt", "sample")
        .write("schemas/show.json", r#"{"type": "object"}"#);
    assert!(works("ln", &["-s", "notes.txt", project.path("agent/sample/link").to_str().unwrap()]));
    let ran = project.run(&["tools", "--config", "agent/sandproof.toml", "--remote", HOST, "--ssh", &sshd.ssh()]);
    assert_eq!(ran.result("tools/show/1/no-orphans").verdict, Verdict::Pass, "{}", ran.stdout);
    assert_eq!(sshd.leftovers(), [""; 0]);
}

/// A remote run whose probe is alive when this returns, and stays so for as long as the run is left alone.
fn stuck(project: &Project, sshd: &Sshd) -> Child {
    let stall = r#""$@"; case $SESSION_ID in *[01]) ;; *) sleep 25;; esac"#;
    let run = ["check", "status-success", "--remote", HOST, "--ssh", &sshd.ssh(), "--", "sh", "-c", stall, "stalling"];
    let child = project.command(&run).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn().unwrap();
    eventually(PATIENCE, "the run did not begin", || {
        processes_in(&sshd.home()).iter().any(|line| line.ends_with("sleep 25"))
    });
    child
}

#[test]
fn ctrl_c_ends_the_remote_run_and_brings_its_record() {
    let project = Project::new();
    let Some(sshd) = Sshd::serving(&project) else { return };
    let child = stuck(&project, &sshd);
    killpg(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    let ran = project.finish(child.wait_with_output().unwrap());
    let record = ran.exits(130).says("interrupted by signal 2").record();
    assert!(!record.complete && record.sandbox.startup_ms.is_some(), "the record is not the remote harness's");
    assert_eq!(sshd.leftovers(), [""; 0]);
}

#[test]
fn an_sshd_that_ends_in_mid_run_or_refuses_is_an_error_and_replaces_an_old_pass() {
    let project = Project::new();
    let Some(mut sshd) = Sshd::serving(&project) else { return };
    let child = stuck(&project, &sshd);
    sshd.end();
    let ran = project.finish(child.wait_with_output().unwrap());
    assert_eq!(ran.exits(3).says("no record came back").with(Verdict::Error), ["remote/transport"]);
    assert_eq!(ran.record().host.os, "linux");
    eventually(PATIENCE, "the remote run did not clear up", || sshd.leftovers().is_empty());

    project.run(&["check", "status-success", "--sandbox", "none"]).exits(0);
    let ran = project.run_bare(&["check", "status-success", "--out", "out", "--remote", HOST, "--ssh", &sshd.ssh()]);
    let record = ran.exits(3).says("Connection refused").says("the machine was not reached").record();
    assert_eq!((record.complete, record.results.len(), record.host.os.as_str()), (false, 1, "unknown"));
}
