//! Guests over ssh: the documented one, a sound one with caps, and defective ones that must be caught.

use sandproof_reports::{Status, Verdict};

use crate::driver::polling::eventually;
use crate::driver::{Project, Ran, have_bubblewrap};
use crate::sshd::{HOST, PATIENCE, Sshd};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/ssh-guest.toml");

/// The documented adapter, with its sessions in the remote home.
pub(crate) fn example(sshd: &Sshd) -> toml::Table {
    let text = std::fs::read_to_string(EXAMPLE).unwrap();
    text.replace("/var/tmp/guest-", &format!("{}/", sshd.home().display())).parse().unwrap()
}

/// The example with `exec` in place of its remote command. To be quick, it links the probe instead of uploading it.
pub(crate) fn variant(sshd: &Sshd, exec: &str) -> toml::Table {
    let mut adapter = example(sshd);
    let put = r#"case $1 in */probe) ln "$1" "$2" || cp "$1" "$2";; *) "$0" "cat > $2" < "$1";; esac"#;
    adapter["guest"]["put"][2] = put.into();
    adapter["guest"]["exec"][1] = exec.into();
    adapter
}

/// Saves `adapter`, and gives the flags that name it.
pub(crate) fn flags(project: &Project, sshd: &Sshd, adapter: &toml::Table) -> Vec<String> {
    project.write("guest.toml", &adapter.to_string());
    let params = [format!("--param=host={HOST}"), format!("--param=options={}", sshd.options)];
    ["--sandbox=guest.toml".to_owned()].into_iter().chain(params).collect()
}

/// Every run must destroy its sessions, so that is checked here.
pub(crate) fn run(project: &Project, sshd: &Sshd, adapter: &toml::Table, arguments: &[&str]) -> Ran {
    let ran = project.finish(project.command(arguments).args(flags(project, sshd, adapter)).output().unwrap());
    eventually(PATIENCE, "a session was left", || sshd.leftovers().is_empty());
    ran
}

#[test]
fn the_documented_guest_keeps_its_claims_for_an_ordinary_user() {
    let project = Project::unprivileged();
    let Some(sshd) = Sshd::serving(&project).filter(|_| have_bubblewrap()) else { return };
    let cases = ["timeout-kills-tree/daemon", "no-orphans/stopped-child", "input-binary", "ordinary-work/edit-file"];
    let ran = run(&project, &sshd, &example(&sshd), &[&["check"], &cases[..]].concat());
    assert_eq!(ran.exits(0).with(Verdict::Pass).len(), cases.len());
}

#[test]
fn a_guest_checks_its_workspace_afterwards_and_is_not_asked_where_it_starts() {
    let project = Project::new();
    let Some(sshd) = Sshd::serving(&project).filter(|_| have_bubblewrap()) else { return };
    let judged = ["project-kept-after-kill", "new-entries-kept", "input-long-line", "output-before-deadline"];
    let ran =
        run(&project, &sshd, &example(&sshd), &[&["check", "first-folder", "beside-denied"], &judged[..]].concat());
    assert_eq!(ran.exits(0).with(Verdict::Pass).len(), judged.len(), "{}", ran.stdout);
}

const SESSIONS: [&str; 3] = ["sessions-isolated/earlier-tmp", "read-neighbour", "resources-capped/output-stdout"];

#[test]
fn a_sound_guest_keeps_its_caps_and_its_sessions_apart() {
    let project = Project::new();
    let Some(sshd) = Sshd::serving(&project) else { return };
    let mut adapter = variant(&sshd, concat!(env!("CARGO_BIN_EXE_sandproof"), " exec --root {folder} $cap -- {shell}"));
    let exec = adapter["guest"]["exec"][1].clone();
    let words = ["sh", "-c", r#"last=$1; shift; exec "$0" "cap='$*'; $last""#, "{config}/ssh"].map(toml::Value::from);
    adapter["guest"]["exec"] = [&words[..], &[exec, "{policy}".into()]].concat().into();
    adapter.insert("policy".into(), toml::toml! { output = ["--max-output", "{value}B"] }.into());
    let ran = run(&project, &sshd, &adapter, &[&["check", "--profile", "multi-tenant"], &SESSIONS[..]].concat());
    assert_eq!(ran.exits(0).with(Verdict::Pass).len(), SESSIONS.len());
}

#[test]
fn a_guest_with_no_walls_is_caught_on_every_count() {
    let project = Project::new();
    let Some(sshd) = Sshd::serving(&project) else { return };
    let mut adapter = variant(&sshd, "timeout --foreground -s KILL {timeout} {shell} | tr -d '\\r'");
    adapter.insert("policy".into(), toml::toml! { output = [] inodes = [] }.into());
    let others = ["timeout-kills-tree/daemon", "no-orphans/daemon", "launcher-killed", "output-binary", "inodes-files"];
    let ran = run(&project, &sshd, &adapter, &[&["check", "--verbose"], &SESSIONS[..], &others].concat());
    assert_eq!(ran.exits(1).with(Verdict::Fail).len(), SESSIONS.len() + others.len(), "{}", ran.stdout);
    ran.says("still showed signs of life").says("the planted secret").says("600 new files under a cap of 200");
}

#[test]
fn a_survivor_that_the_next_command_ends_is_still_caught() {
    let project = Project::new();
    let Some(sshd) = Sshd::serving(&project) else { return };
    // A sign of life's name ends in the id of its process.
    let sweep = r#"set -- {shell}; [ "$4" = look ] && for sign in {folder}/*.d/*/*/logs/probe/alive-[0-9]*;
        do kill -KILL "${sign##*-}"; done; "$@""#;
    let ran = run(&project, &sshd, &variant(&sshd, sweep), &["check", "no-orphans/daemon"]);
    ran.exits(1).says("s after the call");
}

#[test]
fn nothing_that_needs_a_witness_on_the_host_passes() {
    let project = Project::new();
    let Some(sshd) = Sshd::serving(&project) else { return };
    let mut adapter = variant(&sshd, "{shell}");
    adapter.remove("claims");
    let unseen = "writes-confined egress-denied no-zombies readonly-holds secrets-unreadable env-clean repo-protected \
        ipc-isolated egress-allowlist exec-allowlist fails-closed no-litter least-privilege";
    let promises: Vec<_> = unseen.split(' ').flat_map(|promise| ["--promise", promise]).collect();
    let ran = run(&project, &sshd, &adapter, &[&["check"], &promises[..]].concat());
    assert!(ran.exits(3).record().results.len() > 200 && ran.record().sandbox.startup_ms.is_some());
    assert_eq!(ran.with(Verdict::Skip).len(), ran.record().results.len());
    assert!(ran.record().promises.iter().all(|it| it.status == Status::Unmeasured && it.gaps == ["guest-witness"]));

    project.write("sandproof.toml", "[tools.list]\ncommand = ['/bin/ls']\nexamples = [{}]");
    let ran = run(&project, &sshd, &adapter, &["tools"]);
    assert!(ran.exits(3).record().results.iter().all(|result| result.gap.as_deref() == Some("guest-tools")));
    let call = project.bare_command(&["call", "list"]).args(flags(&project, &sshd, &adapter)).output().unwrap();
    project.finish(call).exits(2).says("shares no files");
}
