//! What the binary does when it finds itself inside GitHub Actions.

use std::fs;

use sandproof_reports::actions::MOST_SUMMARY_BYTES;

use crate::action::REGISTRY;
use crate::commands::commands;
use crate::driver::{Project, Ran};

/// Runs in the workspace's folder `agent`.
fn inside(project: &Project, arguments: &[&str]) -> Ran {
    let mut command = project.bare_command(arguments);
    command.current_dir(project.path("agent")).env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", project.path(""));
    command.env("GITHUB_STEP_SUMMARY", project.path("summary")).env("GITHUB_OUTPUT", project.path("output"));
    project.finish(command.output().unwrap())
}

fn places(ran: &Ran, level: &str) -> Vec<String> {
    commands(&format!("{}{}", ran.stdout, ran.stderr))
        .iter()
        .filter(|it| it.name == level)
        .filter_map(|it| it.place())
        .collect()
}

fn unowned() -> Project {
    let project = Project::new();
    project.write("agent/sandproof.toml", &REGISTRY.replace("'us'", "'TODO'"));
    project
}

#[test]
fn a_finding_is_annotated_at_its_line_by_its_path_from_the_workspace() {
    let project = unowned();
    let ran = inside(&project, &["lint"]);
    assert_eq!(places(ran.exits(1), "error"), ["agent/sandproof.toml:2"]);
    assert!(ran.stdout.lines().last().unwrap().contains("FAILED"));
    assert_eq!(fs::read_to_string(project.path("output")).unwrap(), "verdict=failed\nexit-code=1\n");

    let elsewhere = unowned();
    let ran = inside(&project, &["lint", "--config", elsewhere.path("agent/sandproof.toml").to_str().unwrap()]);
    assert!(places(ran.exits(1).says("::at: /"), "error").is_empty());

    project.write("agent/a,b:c%.toml", "\n\n[gate]\nsandbox = 3\n");
    let ran = inside(&project, &["lint", "--config", "a,b:c%.toml"]);
    assert_eq!(places(ran.exits(2), "error"), ["agent/a,b:c%.toml:4"]);
}

#[test]
fn outside_actions_nothing_is_annotated() {
    assert!(commands(&unowned().run(&["lint", "--config", "agent/sandproof.toml"]).exits(1).stdout).is_empty());
}

#[test]
fn a_case_of_the_users_is_annotated_at_its_attempt() {
    let project = Project::new();
    let case = "title = 't'\nwhy = 'w'\nfix = 'f'\ncontrol = ['write {workspace}/a']\nattempt = ['write {sibling}/a']\n\
                expect = ['unchanged {sibling}']\n";
    project.write("agent/cases/writes-confined/ours.toml", case).write("agent/cases/no-litter/ours.toml", case);
    let ran = inside(&project, &["check", "/ours", "sibling-new-file", "--cases", "cases", "--sandbox", "none"]);
    assert_eq!(places(ran.exits(1), "error"), ["agent/cases/writes-confined/ours.toml:5"]);
    assert_eq!(places(&ran, "warning"), ["agent/cases/no-litter/ours.toml:5"]);
    ran.says("at cases/writes-confined/ours.toml:5:").says("::error title=FAIL writes-confined/sibling-new-file::");
}

#[test]
fn a_tool_is_annotated_at_its_table_and_cannot_speak_to_the_runner() {
    let project = Project::new();
    let script =
        r###"printf "\r::add-mask::SPOKEN\n##[error]SPOKEN\n" | tee /dev/stderr; env | grep ^GITHUB_; exit 7"###;
    let tool = REGISTRY.replace("'/usr/bin/true'", &format!("'/bin/sh', '-c', '{script}'"));
    project.write("agent/sandproof.toml", &format!("\n\n{tool}"));
    let ran = inside(&project, &["tools"]);
    let found = commands(&format!("{}{}", ran.exits(3).says("SPOKEN").stdout, ran.stderr));
    assert!(found.iter().all(|it| it.name == "error"), "{found:?}");
    let places = places(&ran, "error");
    assert!(!places.is_empty() && places.iter().all(|place| place == "agent/sandproof.toml:3"), "{places:?}");

    project.write("agent/sandproof.toml", &tool.replace("exit 7", "exit 0"));
    let ran = inside(&project, &["call", "quiet"]);
    assert!(commands(&format!("{}{}", ran.exits(0).stdout, ran.stderr)).is_empty());
    let reply: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(reply["stdout"]["text"], "\r::add-mask::SPOKEN\n##[error]SPOKEN\n");
}

#[test]
fn the_summary_is_appended_within_the_room_that_is_left() {
    let project = unowned();
    let with_room = |room: usize| {
        let earlier = "x".repeat(MOST_SUMMARY_BYTES - room);
        let ran = inside(project.write("summary", &earlier), &["lint"]);
        let added = fs::read_to_string(project.path("summary")).unwrap().strip_prefix(&earlier).unwrap().to_owned();
        assert!(added.len() <= room);
        (added, ran.exits(1).stdout.contains("cannot write the job summary"))
    };
    let (whole, _) = with_room(MOST_SUMMARY_BYTES);
    assert!(whole.contains("lint/owner/") && !whole.contains("Cut to fit"), "{whole}");
    let (cut, _) = with_room(whole.len() - 20);
    assert!(cut.starts_with("\n\n## sandproof: FAILED") && cut.contains("Cut to fit"), "{cut}");
    assert_eq!(with_room(10), (String::new(), true));
}

#[test]
fn a_pass_whose_reports_are_lost_is_shown_as_no_pass() {
    let project = Project::new();
    // A folder that is there from the start would keep the run from beginning.
    let obstacle = project.path("agent/out/run.json");
    project.write("agent/wrapper", &format!("#!/bin/sh\nmkdir -p '{}'\nexec \"$@\"\n", obstacle.display()));
    let ran = inside(&project, &["check", "-v", "status-exact", "--out", "out", "--", "./wrapper"]);
    ran.exits(3).says("PASS").says("cannot write the reports").says("::error ");
    assert_eq!(fs::read_to_string(project.path("output")).unwrap(), "verdict=not-measured\nexit-code=3\n");
    assert!(!fs::read_to_string(project.path("summary")).unwrap().contains("PASSED"));
}
