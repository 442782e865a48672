//! What is tolerated, and the least policy that an audit suggests.

use sandproof_reports::Verdict::{Fail, Pass};

use crate::driver::Project;
use crate::registry::{expect, run_tools, shell};

#[test]
fn noise_and_tolerated_writes_pass_and_still_never_reach_the_host() {
    let project = Project::new();
    let script = "mkdir -p {home}/.cache/app && echo x > {home}/.cache/app/a; echo x > {registry}/a.log; cat";
    let keys = "tolerate = [{ write = \"{home}/.cache/app/**\", reason = \"a cache\" }, \
                { write = \"**/*.log\", reason = \"a log\" }]";
    let tools = [shell("known", script, keys), shell("noisy", "mkdir {home}/__pycache__; cat", "")];
    let ran = run_tools(&project, "none", &tools);
    expect(&ran, "tools/known/1/writes-confined", Pass, &["tolerated", "a.log"]);
    ran.exits(0);
    assert!(!project.path("a.log").exists());

    let more = run_tools(&project, "none", &[shell("known", &format!("{script}; echo x > {{home}}/.cache/b"), keys)]);
    expect(&more, "tools/known/1/writes-confined", Fail, &["{home}/.cache/b"]);
}

#[test]
fn entries_that_nothing_used_are_reported() {
    let project = Project::new();
    project.write("used/data", "x").write("idle/data", "x");
    let keys = "reads = [\"used\", \"idle\"]\negress = [\"127.0.0.1:1\"]\n\
                tolerate = [{ write = \"{home}/old\", reason = \"once needed\" }]";
    let ran = run_tools(&project, "builtin", &[shell("wide", "cat {registry}/used/data -", keys)]);
    let policy = &ran.exits(0).says("tolerate write {home}/old").record().policies[0];
    let path = |name| project.path(name).display().to_string();
    assert_eq!(policy.reads, [path("used")]);
    assert_eq!(policy.unused, ["egress 127.0.0.1:1", &format!("reads {}", path("idle")), "tolerate write {home}/old"]);
}

#[test]
fn the_suggested_keys_make_a_tool_pass_when_pasted() {
    let project = Project::new();
    project.write("lib/data", "x");
    let script = "echo x > {home}/.history; cat {registry}/lib/data -";
    let first = run_tools(&project, "builtin", &[shell("needy", script, "")]);
    let is_key = |line: &&str| ["egress = ", "reads = ", "tolerate = "].iter().any(|key| line.trim().starts_with(key));
    let keys: Vec<_> = first.exits(1).stdout.lines().filter(is_key).collect();
    assert!(std::fs::read_to_string(project.path("out/summary.md")).unwrap().contains("```toml"));
    let second = run_tools(&project, "builtin", &[shell("needy", script, &keys.join("\n"))]);
    let policy = &second.exits(0).record().policies[0];
    assert!(policy.missing.is_empty() && policy.unused.is_empty(), "{policy:?}");
}
