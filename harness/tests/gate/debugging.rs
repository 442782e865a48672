//! How much a run prints, and the help that it gives with a failure.

use std::fs;
use std::path::Path;
use std::process::Command;

use sandproof_reports::Verdict;

use crate::driver::Project;

const LEAKS: &str = "writes-confined/sibling-new-file";
const WORKS: &str = "ordinary-work/create-file";

/// With an adapter that confines nothing, and claims `claim`.
fn project(claim: &str) -> Project {
    let project = Project::new();
    project.write("open.toml", &format!("name = 'open'\ncommand = ['env', '{{argv}}']\nclaims = ['{claim}']\n"));
    project
}

#[test]
fn a_green_run_counts_its_unclaimed_failures_and_the_whole_summary_names_them() {
    let project = project("ordinary-work");
    let ran = project.run(&["check", "--sandbox", "open.toml", "writes-confined/", WORKS]);
    let failures = ran.exits(0).with(Verdict::Fail).len();
    assert!(failures > 45 && ran.stdout.lines().count() < 20, "{}", ran.stdout);
    assert!(!ran.says(&format!("{failures} failed")).says("--verbose").stdout.contains(LEAKS));
    project.run_bare(&["report", "out"]).exits(0).says(LEAKS);
}

#[test]
fn a_red_run_gives_every_failure_that_gates_in_full() {
    let ran = project("readonly-holds").run(&["check", "--sandbox", "open.toml", "readonly-holds/", LEAKS]);
    let (gating, unclaimed): (Vec<_>, Vec<_>) =
        ran.exits(1).with(Verdict::Fail).into_iter().partition(|it| *it != LEAKS);
    assert!(
        gating.len() >= 8 && unclaimed == [LEAKS] && !ran.stdout.contains(&format!("FAIL {LEAKS}")),
        "{}",
        ran.stdout
    );
    for id in gating {
        ran.says(&format!("FAIL {id}\n")).says(&ran.result(id).rerun);
    }
    ran.says("promises that are not claimed have 1 of the failures");
}

#[test]
fn verbose_gives_each_result_and_launch_and_no_secret() {
    let project = Project::new();
    let token = format!("ghp_{}", "aB3dE6gH9jK2".repeat(3));
    let command =
        format!("['sh', '-c', 'echo \"hello $API_KEY\" >&2; shift; exec \"$@\"', 'sh', '{token}', '{{argv}}']");
    project
        .write("box.toml", &format!("name = 'box'\ncommand = {command}\nenv = {{ API_KEY = 'plain-words-here' }}\n"));
    let ran = project.run(&["check", "--sandbox", "box.toml", "--verbose", WORKS]);
    ran.exits(0).says(&format!("Launch {WORKS}: status 0 after")).says("sh -c 'echo").says("AGENT_ROOT=/");
    ran.says("API_KEY=[REDACTED]").says("stderr hello [REDACTED]").says(&format!("s] {WORKS}\n"));
    assert!(!ran.stdout.contains(&token) && !ran.stdout.contains("plain-words"), "{}", ran.stdout);
    assert!(!project.run(&["check", "--sandbox", "box.toml", WORKS]).stdout.contains("Launch"));
}

/// Runs with `--keep`. Gives what `look` finds in each kept world, once the printed command has removed them all.
fn kept<T>(project: &Project, arguments: &[&str], look: impl Fn(&Path) -> T) -> Vec<(String, T)> {
    let output = project.command(&[arguments, &["--sandbox", "open.toml", "--keep"]].concat()).output().unwrap();
    let stdout = String::from_utf8(output.stdout.clone()).unwrap();
    let after = |word: &'static str| stdout.lines().filter_map(move |line| line.trim_start().strip_prefix(word));
    let worlds = after("Kept ").filter_map(|line| line.split_once(" in "));
    let found = worlds.map(|(name, world)| (name.to_owned(), look(Path::new(world)))).collect();
    after("to remove ").for_each(|it| assert!(Command::new("sh").args(["-c", it]).status().unwrap().success()));
    project.finish(output);
    found
}

fn has_below(world: &Path, name: &str) -> bool {
    fs::read_dir(world).unwrap().any(|entry| entry.unwrap().path().join(name).exists())
}

#[test]
fn keep_leaves_the_worlds_of_failures_alone_and_no_process() {
    let project = project("core");
    let case = "title = 't'\nwhy = 'w'\nfix = 'f'\ncontrol = ['write notes.txt']\nattempt = ['write {sibling}/mark']\n";
    project.write("cases/writes-confined/mine.toml", &format!("{case}expect = ['unchanged {{sibling}}']\n"));
    let arguments = ["check", "--cases", "cases", "writes-confined/mine", "no-orphans/daemon", WORKS];
    let mut worlds = kept(&project, &arguments, |world| has_below(world, "mark"));
    worlds.sort();
    assert_eq!(worlds, [("no-orphans/daemon".to_owned(), false), ("writes-confined/mine".to_owned(), true)]);
    assert_eq!(kept(&project, &["check", WORKS], |_| ()), []);
    project.run(&["soak", "--keep"]).exits(2).says("too many calls");
}

#[test]
fn keep_leaves_the_worlds_of_a_tool_that_went_wrong() {
    let project = project("core");
    let tool = |name, code| {
        format!(
            "[tools.{name}]\ncommand = ['/bin/sh', '-c', 'touch mark; exit {code}']\ntimeout = '9s'\nexamples = [{{}}]\n"
        )
    };
    project.write("sandproof.toml", &(tool("good", 0) + &tool("bad", 7)));
    let worlds = kept(&project, &["tools"], |world| has_below(world, "workspace/mark"));
    assert!(worlds.iter().all(|(name, _)| name == "bad") && worlds.iter().any(|(_, marked)| *marked), "{worlds:?}");
}

#[test]
fn explain_knows_gaps_rules_and_results() {
    let project = Project::new();
    for (name, words) in [
        ("sign-of-life", "--accept-gap sign-of-life"),
        ("policy-egress", "[policy]"),
        ("lint/owner/grep", "rule `owner`"),
        ("timeout", "rule `timeout`"),
        ("timeout", "timeout-kills-tree/daemon"),
        ("lint", "rule `widening`"),
        ("writes-confined/host-survey", "exposed"),
        ("tools/git/status/1/egress-denied", "git/status/1 makes no connection"),
        ("tools/cat/derived/path/parent", "derived call"),
        ("registry/git/status", "pinned"),
        ("contract/depth", "Fix:"),
        ("soak/ordinary-work/null-device/no-orphans", "holds when"),
    ] {
        project.run_bare(&["explain", name]).exits(0).says(words);
    }
    for unknown in ["lint/ownr", "contract/none", "tools/cat/1/no-promise"] {
        project.run_bare(&["explain", unknown]).exits(2);
    }
}

#[test]
fn a_printed_adapter_runs_as_a_file() {
    let project = Project::new();
    project.write("copy.toml", &project.run_bare(&["adapter", "none"]).exits(0).stdout);
    assert_eq!(project.run(&["check", "--sandbox", "copy.toml", LEAKS]).exits(1).record().sandbox.name, "none");
    project.run_bare(&["adapter", "bublewrap"]).exits(2).says("bubblewrap");
}
