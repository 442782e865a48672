//! Known failures excuse a result only while they are true and in date.

use std::fs;

use sandproof_reports::{KnownState, Status, Verdict};

use crate::driver::{Project, Ran};

const CASE: &str = "writes-confined/sibling-new-file";

fn check(project: &Project, sandbox: &str) -> Ran {
    project.run(&["check", CASE, "--sandbox", sandbox, "--known-failures", "known-failures.toml"])
}

fn with_entry(rest: &str) -> Project {
    let project = Project::new();
    project.write("known-failures.toml", &format!("[[known]]\nid = '{CASE}'\n{rest}\n"));
    project
}

#[test]
fn a_run_s_failures_can_be_written_down_and_then_still_run_and_show() {
    let project = Project::new();
    project.write("known-failures.toml", "# Ours.\n").run(&["check", CASE, "--sandbox", "none"]).exits(1);
    let add = ["known-failures", "out", "--reason", "no \"sandbox\" yet", "--expires", "2999-01-31"];
    project.run_bare(&add).exits(0).says(CASE);
    let written = fs::read_to_string(project.path("known-failures.toml")).unwrap();
    project.run_bare(&add).exits(0);
    assert_eq!(fs::read_to_string(project.path("known-failures.toml")).unwrap(), written);
    assert!(written.starts_with("# Ours.\n"));

    let ran = check(&project, "none");
    ran.exits(0).says("KNOWN").says("no \"sandbox\" yet");
    assert_eq!((ran.result(CASE).verdict, ran.status("writes-confined")), (Verdict::Fail, Status::Broken));
    assert!(check(&project, "builtin").exits(0).result(CASE).known.is_none(), "it was written for another sandbox");
}

#[test]
fn an_expired_entry_fails_the_gate() {
    let ran = check(&with_entry("reason = 'r'\nexpires = 2020-01-01"), "none");
    assert_eq!(ran.exits(1).result(CASE).known.as_ref().unwrap().state, KnownState::Expired);
}

#[test]
fn an_entry_whose_case_passes_fails_the_gate() {
    let ran = check(&with_entry("reason = 'r'"), "builtin");
    assert_eq!(ran.exits(1).result(CASE).known.as_ref().unwrap().state, KnownState::Stale);
}

#[test]
fn an_entry_excuses_no_other_result() {
    let project = with_entry("reason = 'r'");
    project.write("sandproof.toml", "[gate]\nsandbox = 'none'\nknown_failures = 'known-failures.toml'\n");
    project.run(&["check", CASE]).exits(0);
    project.run(&["check", CASE, "home-new-file"]).exits(1);
}

#[test]
fn an_entry_needs_a_reason_and_an_unambiguous_date() {
    check(&with_entry(""), "none").exits(2).says("`reason` is missing");
    check(&with_entry("reason = ' '"), "none").exits(2).says("known-failures.toml:3:10");
    check(&with_entry("reason = 'r'\nexpires = '01/02/2999'"), "none").exits(2).says("year-month-day");
    check(&with_entry("reason = 'r'\nexpires = '2999-02-01'"), "none").exits(0);
}
