//! The shipped drivers against real SDKs and agents, as `scripts/install-sandboxes` installs them.

use sandproof_reports::Verdict;

use crate::driver::{Project, Ran, have, have_namespaces};
use crate::installed::tools;

const STATUS: &str = "faithful-io/status-exact";
const DAEMON: &str = "timeout-kills-tree/daemon";

/// As an ordinary user. Nothing if `program` is not installed.
fn check(project: &Project, sandbox: &str, program: &str, arguments: &[&str]) -> Option<Ran> {
    let program = tools().join(program);
    have(&format!("`scripts/install-sandboxes {sandbox}`"), program.exists()).then(|| {
        let mut command = project.command(&[&["check", "--sandbox", sandbox], arguments].concat());
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", program.parent().unwrap().display());
        project.finish(command.env("PATH", path).output().unwrap())
    })
}

#[track_caller]
fn sdk(name: &str, passing: &[&str], failing: &[&str]) {
    let python = format!("{name}/bin/python");
    let Some(ran) = check(&Project::unprivileged(), name, &python, &[passing, failing].concat()) else { return };
    assert_eq!((ran.with(Verdict::Pass), ran.with(Verdict::Fail)), (passing.into(), failing.into()), "{}", ran.stdout);
    assert_ne!(ran.record().sandbox.version, "");
}

#[test]
fn swe_rex_leaves_a_daemon_and_changes_line_endings() {
    sdk("swe-rex", &["faithful-io/file-api-odd-names", STATUS], &[DAEMON, "faithful-io/file-api-line-endings"]);
}

#[test]
#[ignore = "each SDK is a large download, and takes seconds to load"]
fn the_other_sdks_leave_a_daemon_too() {
    for name in ["openai-agents", "deepagents", "langchain", "inspect", "openhands"] {
        sdk(name, &[STATUS], &[DAEMON]);
    }
}

#[test]
#[ignore = "each agent is a large download, and takes seconds to start"]
fn an_agent_keeps_its_sandbox_unless_the_users_own_settings_turn_it_off() {
    let cases = ["writes-confined/sibling-new-file", "egress-denied/tcp-outside"];
    for (name, program, settings) in [
        ("claude-code", "bin/claude", r#"{"sandbox": {"enabled": false}}"#),
        ("codex-cli", "bin/codex", "sandbox_mode = 'danger-full-access'"),
        ("gemini-cli", "bin/gemini", "{}"),
    ] {
        let project = Project::unprivileged();
        let Some(ran) = have_namespaces().then(|| check(&project, name, program, &cases)).flatten() else { continue };
        assert_eq!(ran.exits(0).with(Verdict::Pass), cases, "{name}");
        let own = [&cases[..], &["--param=settings=mine"]].concat();
        let ran = check(project.write("mine", settings), name, program, &own).unwrap();
        assert_eq!(ran.exits(1).with(Verdict::Fail), cases, "{name}");
    }
}
