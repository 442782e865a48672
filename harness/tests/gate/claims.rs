//! What gates when an adapter claims little or nothing.

use sandproof_reports::Verdict;

use crate::driver::Project;

const CASE: &str = "writes-confined/sibling-new-file";

/// With an adapter that confines nothing.
fn project(claims: &str) -> Project {
    let project = Project::new();
    project.write("open.toml", &format!("name = 'open'\ncommand = ['env', '{{argv}}']\nclaims = {claims}\n"));
    project
}

fn tool(name: &str, script: &str) -> String {
    format!("[tools.{name}]\ncommand = ['/bin/sh', '-c', '{script}']\ntimeout = '20s'\nexamples = [{{}}]\n")
}

#[test]
fn a_whole_run_that_claims_nothing_is_no_pass() {
    let project = project("[]");
    project.write("sandproof.toml", &tool("tidy", "true"));
    let tools = project.run(&["tools", "--sandbox", "open.toml"]);
    assert_eq!(tools.exits(3).says("claims no promise").result("claims/any").verdict, Verdict::Error);
    let shard = project.run(&["check", "--sandbox", "open.toml", "--shard", "1/200"]);
    assert!(!shard.exits(3).says("claims no promise").stdout.contains("PASSED"));
}

#[test]
fn a_soak_that_measures_none_of_the_claims_is_no_pass() {
    let project = Project::new();
    let command = "['{sandproof}', 'exec', '--root', '{root}', '--read', '{readonly}', '--', '{argv}']";
    project.write("box.toml", &format!("name = 'box'\ncommand = {command}\nclaims = ['faithful-io']\n"));
    let ran = project.run(&["soak", "--sandbox", "box.toml", "--duration", "2s", "--concurrency", "1"]);
    ran.exits(3).says("measures none of the claimed promises");
}

#[test]
fn a_filtered_run_that_measures_no_claim_keeps_its_exit_code_and_does_not_say_passed() {
    for claims in ["[]", "['faithful-io']"] {
        let ran = project(claims).run(&["check", CASE, "--sandbox", "open.toml"]);
        assert!(!ran.exits(0).says("NO VERDICT").stdout.contains("PASSED"), "{}", ran.stdout);
    }
}

#[test]
fn what_a_tool_does_gates_whatever_is_claimed_and_whatever_its_name() {
    for name in ["stray", "derived"] {
        let project = project("['faithful-io']");
        project.write("sandproof.toml", &tool(name, "echo x > {sibling}/a"));
        let tools = ["tools", "--sandbox", "open.toml"];
        assert_eq!(project.run(&tools).exits(1).broken_claims(), ["writes-confined"]);
        project.run_bare(&["known-failures", "out", "--reason", "it is being mended"]).exits(0);
        project.run(&[&tools[..], &["--known-failures", "known-failures.toml"]].concat()).exits(0);
    }
}

#[test]
fn a_tool_that_proves_nothing_is_no_pass_whatever_is_claimed() {
    let project = project("['faithful-io']");
    project.write("sandproof.toml", &tool("broken", "exit 9"));
    project.run(&["tools", "--sandbox", "open.toml"]).exits(3).says("should exit with status 0");
}
