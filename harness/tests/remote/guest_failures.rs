//! A guest whose commands fail gives errors, never verdicts, and its sessions are destroyed whatever happens.

use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sandproof_reports::Verdict;

use crate::driver::polling::eventually;
use crate::driver::{Project, Ran, processes_in};
use crate::guest::{flags, variant};
use crate::sshd::{PATIENCE, Sshd};

/// A guest that is a folder of the project's, with one command replaced.
fn run_spoiled(project: &Project, key: &str, command: &str, case: &str) -> Ran {
    let sessions = project.path("sessions").display().to_string();
    let sound = format!(
        r#"folder = "{sessions}/{{id}}"
        create = ["sh", "-c", "mkdir -p {sessions}/{{session}}; echo created; echo {{session}}"]
        put = ["ln", "{{from}}", "{{to}}"]
        get = ["cp", "{{from}}", "{{to}}"]
        exec = ["env", "{{argv}}"]
        destroy = ["rm", "-r", "{{folder}}"]"#
    );
    let kept: Vec<_> = sound.lines().filter(|line| !line.trim_start().starts_with(key)).collect();
    let adapter = format!("name = 'box'\npolicy.inodes = []\n[guest]\n{key} = {command}\n{}", kept.join("\n"));
    project.write("sessions/.keep", "").write("box.toml", &adapter);
    project.run(&["check", case, "--profile", "multi-tenant", "--sandbox", "box.toml"])
}

#[test]
fn a_command_that_fails_is_an_error() {
    let (work, cap) = ("status-success", "inodes-files");
    let early = r#"["sh", "-c", 'if [ "$4" = run ]; then "$@" & sleep 0.2; exit 1; fi; "$@"', "sh", "{argv}"]"#;
    let lost = r#"["sh", "-c", 'if [ "$4" = run ]; then timeout 1 "$@"; exit 255; fi; "$@"', "sh", "{argv}"]"#;
    for (key, command, case, verdict, why) in [
        ("create", r#"["sh", "-c", "echo over quota >&2; exit 1"]"#, work, Verdict::Error, "status 1: over quota"),
        ("create", r#"["echo", "../.."]"#, work, Verdict::Error, "printed no id"),
        ("put", r#"["false", "{from}", "{to}"]"#, work, Verdict::Error, "`put` ended with status 1"),
        ("put", r#"["true", "{from}", "{to}"]"#, work, Verdict::Error, "before it, `exec` said"),
        ("get", r#"["true", "{from}", "{to}"]"#, work, Verdict::Error, "`get` was to bring"),
        ("get", r#"["sh", "-c", "head -c 99 {from} > {to}"]"#, work, Verdict::Error, "`get` brought"),
        ("destroy", r#"["sh", "-c", "rm -r {folder}; exit 4"]"#, work, Verdict::Error, "may be left"),
        // Either would read as a probe that was killed at its cap.
        ("exec", lost, cap, Verdict::Error, "the transport failed"),
        ("exec", early, cap, Verdict::Fail, "600 new files"),
    ] {
        let project = Project::new();
        let ran = run_spoiled(&project, key, command, case);
        assert_eq!(ran.says(why).with(verdict).len(), 1, "{key} = {command}\n{}", ran.stdout);
        ran.exits(if verdict == Verdict::Error { 3 } else { 1 });
        assert_eq!(project.path("sessions").read_dir().unwrap().count(), 1, "{key} = {command}");
    }
}

#[test]
fn a_guest_that_cannot_work_is_refused() {
    for (key, command, why) in [
        ("put", r#"["cp", "{from}"]"#, "lacks {to}"),
        ("exec", r#"["env", "-C", "{workspace}", "{argv}"]"#, "a guest has only {folder}"),
        ("create", r#"["mkdir", "{folder}"]"#, "depends on what `create` prints"),
        ("folder", r#""work""#, "not a folder in the guest"),
    ] {
        run_spoiled(&Project::new(), key, command, "status-success").exits(2).says(why).says("box.toml:4");
    }
}

/// A run over ssh whose capped call is under way when this returns.
fn working(project: &Project, sshd: &Sshd) -> Child {
    let mut adapter = variant(sshd, r#"set -- {shell}; "$@"; s=$?; [ "$4" = run ] && sleep 5; exit $s"#);
    adapter.insert("policy".into(), toml::toml! { inodes = [] }.into());
    let mut command = project.command(&["check", "within-inodes", "--profile", "multi-tenant"]);
    let child = command.args(flags(project, sshd, &adapter)).stdout(Stdio::piped()).spawn().unwrap();
    // The login shell may be bash or zsh.
    // Every command's script has that word once. The call has it as an argument too.
    let is_remote_call = |line: &String| line.contains("sh -c set -- ") && line.matches(" run ").count() > 1;
    eventually(PATIENCE, "the call did not start", || processes_in(&sshd.home()).iter().any(is_remote_call));
    child
}

#[test]
fn sessions_are_destroyed_when_the_run_is_interrupted_or_killed() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let project = Project::new();
        let Some(sshd) = Sshd::serving(&project) else { return };
        let mut child = working(&project, &sshd);
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        if child.wait().unwrap().code() == Some(130) {
            assert_eq!(sshd.home().read_dir().unwrap().count(), 0);
        }
        eventually(PATIENCE, "a session was left", || sshd.leftovers().is_empty());
        eventually(PATIENCE, "a supervisor was left", || processes_in(&project.path("cache")).is_empty());
    }
}

#[test]
fn a_dropped_connection_is_an_error() {
    let project = Project::new();
    let Some(sshd) = Sshd::serving(&project) else { return };
    let child = working(&project, &sshd);
    sshd.drop_connections();
    let ran = project.finish(child.wait_with_output().unwrap());
    assert_eq!(ran.exits(3).says("the transport failed").with(Verdict::Error).len(), 1);
    eventually(PATIENCE, "a session was left", || sshd.leftovers().is_empty());
}
