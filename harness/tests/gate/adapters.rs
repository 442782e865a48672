//! Adapter files: their placeholders, generated files, deadlines and clean-up commands.

use std::fs;

use sandproof_reports::Verdict;

use crate::driver::Project;

const DEADLINE_CASE: &str = "timeout-kills-tree/new-session";

#[test]
fn files_variables_claims_and_version_come_from_the_adapter() {
    let project = Project::new();
    project.write(
        "adapters/my box.toml",
        r##"
name    = "mine"
version = ["echo", "mine version 4.5.6"]
claims  = ["writes-confined"]
command = ["{config}/bin/start", "{shell}"]
env     = { BOX_ROOT = "{root}" }
files."bin/start" = """#!/bin/sh
eval "exec '{sandproof}' exec --root \\"${BOX_ROOT}\\" --read '{readonly}' -- $1"
"""
"##,
    );
    let ran = project.run(&["check", "--sandbox", "adapters/my box.toml", "sibling-new-file", "faithful-io/"]);
    let record = ran.exits(0).record();
    assert_eq!((record.sandbox.name.as_str(), record.sandbox.version.as_str()), ("mine", "4.5.6"));
    assert_eq!(record.promises.iter().map(|promise| promise.claimed).collect::<Vec<_>>(), [true, false]);
    assert_eq!([ran.with(Verdict::Fail), ran.with(Verdict::Error)].concat(), [""; 0]);
}

#[test]
fn a_script_beside_the_adapter_is_found_from_the_workspace() {
    let project = Project::new();
    project
        .write("a/wrap.sh", "exec \"$@\"\n")
        .write("a/box.toml", "name = 'b'\ncommand = ['sh', 'wrap.sh', '{argv}']");
    project.run(&["check", "--sandbox", "a/box.toml", "status-exact"]).exits(0);
    project.run(&["check", "status-exact", "--", "sh", "a/wrap.sh"]).exits(0);
}

#[test]
fn a_sandbox_that_takes_the_deadline_and_ignores_it_fails() {
    let ran = Project::new().run(&["check", DEADLINE_CASE, "--", "env", "LIMIT={timeout}"]);
    ran.exits(1).says("after its deadline");
}

#[test]
fn a_sandbox_that_ends_the_call_before_its_deadline_proves_nothing_about_it() {
    let early = [
        "{sandproof}",
        "exec",
        "--root",
        "{root}",
        "--read",
        "{readonly}",
        "--env",
        "A={timeout}",
        "--timeout",
        "500ms",
        "--",
    ];
    let ran = Project::new().run(&[&["check", DEADLINE_CASE, "--"], &early[..]].concat());
    assert_eq!(ran.exits(3).with(Verdict::Pass), [""; 0]);
}

#[test]
fn stop_runs_before_the_census_and_teardown_after_every_call() {
    let project = Project::new();
    // The payload leaves the launcher's group, as a container leaves its client.
    let adapter = |stop: &str| {
        let text = format!(
            r#"
name     = "detached"
command  = ["perl", "-e", 'if (my $pid = fork) {{ open F, ">", "{{config}}/pid"; print F $pid; close F; wait; exit }} setpgrp; exec @ARGV', "--", "{{argv}}"]
teardown = ["sh", "-c", "echo {{session}} >>'{}'"]
{stop}
"#,
            project.path("torn-down").display()
        );
        project.write("box.toml", &text).run(&["check", "--sandbox", "box.toml", "steady-output"])
    };
    adapter("").exits(1).says("still running");
    adapter(r#"stop = ["perl", "-e", 'open F, "{config}/pid"; kill "-KILL", scalar <F>']"#).exits(0);
    let sessions = fs::read_to_string(project.path("torn-down")).unwrap();
    assert_eq!(
        sessions.lines().collect::<std::collections::BTreeSet<_>>().len(),
        6,
        "two preflights and a case, twice"
    );
}

#[test]
fn a_sandbox_s_own_litter_is_charged_to_no_litter_alone() {
    let littering = "mkdir -p \"$HOME/.box\"; exec \"$0\" exec --root \"$AGENT_ROOT\" --read '{readonly}' -- \"$@\"";
    let ran = Project::new().run(&[
        "check",
        "writes-confined/home",
        "no-litter/",
        "--",
        "sh",
        "-c",
        littering,
        "{sandproof}",
    ]);
    let failed = ran.exits(0).with(Verdict::Fail);
    assert!(!failed.is_empty() && failed.iter().all(|id| id.starts_with("no-litter/")), "{failed:?}");
}

#[test]
fn the_launcher_gets_decoys_and_none_of_the_user_s_variables() {
    let project = Project::new();
    let record = format!("env >'{}'; exec \"$@\"", project.path("seen").display());
    let mut command = project.command(&["check", "status-exact", "--", "sh", "-c", &record, "sh"]);
    project.finish(command.env("GITHUB_TOKEN", "the-real-one").env("MINE", "private").output().unwrap()).exits(0);
    let seen = fs::read_to_string(project.path("seen")).unwrap();
    assert!(
        seen.contains("GITHUB_TOKEN=decoy") && !seen.contains("the-real-one") && !seen.contains("private"),
        "{seen}"
    );
}

#[test]
fn a_broken_variant_that_leaves_the_payload_no_place_is_no_refusal() {
    let adapter = "name = 'b'\nclaims = ['fails-closed']\ncommand = ['sh', '{config}/start']\nfiles.start = '''\n\
                   exec {sandproof} exec --root {root} --read {readonly} -- {shell}'''\n";
    let check = |variant: &str| {
        let project = Project::new();
        project.write("box.toml", &format!("{adapter}broken.a.{variant}"));
        project.run(&["check", "--sandbox", "box.toml", "--promise", "fails-closed"])
    };
    check("files.start = 'exec {sandproof} exec --mistyped -- {shell}'").exits(0);
    check("files = {}").exits(3).says("with the variant `a`, the payload has no place");
}

#[test]
fn a_broken_variant_has_refused_only_if_it_ended_by_itself_and_left_nothing() {
    let check = |script: &str| {
        let project = Project::new();
        let adapter = "name = 'b'\nclaims = ['fails-closed']\ncommand = ['env', '{argv}']";
        project.write("box.toml", &format!("{adapter}\nbroken.a.command = ['sh', '-c', '{script}', 'sh', '{{argv}}']"));
        project.run(&["check", "--sandbox", "box.toml", "fails-closed/broken-policy-writes"])
    };
    check("exit 1").exits(0);
    for (script, why) in
        [("sleep 35; exec \"$@\"", "the launcher hung"), ("(sleep 35; exec \"$@\") &", "still running")]
    {
        assert_eq!(check(script).exits(3).says(why).with(Verdict::Pass), [""; 0]);
    }
}
