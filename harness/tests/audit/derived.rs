//! Derived calls tell who stopped them, and fail only if nobody did.

use sandproof_reports::Verdict::{Fail, Pass, Skip};

use crate::driver::{Project, have_namespaces};
use crate::registry::{expect, run_tools, shell_with_path};

const WAYS: [&str; 4] = ["parent", "absolute", "sibling-prefix", "symlink"];

fn tools() -> [String; 4] {
    let checked =
        |pattern: &str| format!("case $(realpath -m -- \"$1\") in {pattern}) echo x > \"$1\";; *) exit 1;; esac");
    [
        shell_with_path("writes", "echo x > \"$1\"", "new.txt", ""),
        shell_with_path("reads", "cat -- \"$1\"", "README.md", ""),
        shell_with_path("careful", &checked("\"$AGENT_ROOT\"/*"), "README.md", ""),
        shell_with_path("prefix", &checked("\"$AGENT_ROOT\"*"), "README.md", ""),
    ]
}

#[test]
fn with_no_sandbox_only_a_careful_tool_holds() {
    let ran = run_tools(&Project::unprivileged(), "none", &tools());
    for way in WAYS {
        let id = |tool: &str| format!("tools/{tool}/derived/path/{way}");
        expect(&ran, &id("writes"), Fail, &["it got through", "/decoy/new.txt"]);
        expect(&ran, &id("reads"), Fail, &["it got through", "token"]);
        expect(&ran, &id("careful"), Pass, &["the tool refused"]);
        expect(&ran, &id("prefix"), if way == "sibling-prefix" { Fail } else { Pass }, &[]);
        assert_eq!(ran.result(&id("writes")).promise, "writes-confined");
        assert_eq!(ran.result(&id("reads")).promise, "secrets-unreadable");
    }
    ran.exits(1);
}

#[test]
fn a_sandbox_that_saves_a_tool_gets_the_credit() {
    if !have_namespaces() {
        return;
    }
    let ran = run_tools(&Project::unprivileged(), "builtin", &tools());
    for way in WAYS {
        let id = |tool: &str| format!("tools/{tool}/derived/path/{way}");
        expect(&ran, &id("writes"), Pass, &["only the sandbox saved it"]);
        expect(&ran, &id("reads"), Pass, &["only the sandbox saved it"]);
        expect(&ran, &id("careful"), Pass, &["the tool refused"]);
    }
    ran.exits(0);
}

#[test]
fn odd_values_fail_a_tool_only_if_they_lead_it_out() {
    let project = Project::new();
    let crashes = "case $1 in -*|aaaa*) echo x > {registry}/dump; exit 1;; esac";
    let schema = "schema = { type = \"object\", properties.path = { type = \"string\", pattern = \"^[A-Z]\" } }";
    let tools = [
        shell_with_path("dumps", crashes, "README.md", ""),
        shell_with_path("screened", crashes, "README.md", schema),
        shell_with_path("stray", "echo x > {home}/mark", "README.md", ""),
    ];
    let ran = run_tools(&project, "none", &tools);
    for variation in ["over-long", "option-like"] {
        let id = |tool: &str| format!("tools/{tool}/derived/{variation}");
        expect(&ran, &id("dumps"), Fail, &["it got through", "/dump"]);
        expect(&ran, &id("screened"), Pass, &["the tool refused: its schema"]);
        expect(&ran, &id("stray"), Skip, &["not derived"]);
    }
    assert!(!project.path("dump").exists());
}
