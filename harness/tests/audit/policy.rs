//! What is tolerated, and the least policy that an audit suggests.

use sandproof_reports::Verdict::{Fail, Pass, Skip};

use crate::driver::{Project, have_bubblewrap, have_namespaces};
use crate::registry::{Server, expect, run_tools, shell};

const CACHE: &str = "tolerate = [{ write = '{home}/.cache/app/**', reason = 'a cache' }]";

#[test]
fn a_listed_write_is_tolerated_where_the_sandbox_stops_it_and_fails_where_it_lands() {
    if !have_namespaces() {
        return;
    }
    let tools = [
        shell("known", "mkdir -p {home}/.cache/app && echo x > {home}/.cache/app/a; cat", CACHE),
        shell("noisy", "mkdir {sibling}/__pycache__ && echo x > {sibling}/__pycache__/a.pyc; cat", ""),
        shell("undone", "mkdir {sibling}/__pycache__ && rmdir {sibling}/__pycache__; cat", ""),
    ];
    let unconfined = run_tools(&Project::unprivileged(), "none", &tools);
    expect(unconfined.exits(1), "tools/known/1/writes-confined", Fail, &["{home}/.cache/app/a", "it succeeded"]);
    expect(&unconfined, "tools/noisy/1/writes-confined", Fail, &["{sibling}/__pycache__/a.pyc"]);
    expect(&unconfined, "tools/undone/1/writes-confined", Fail, &["{sibling}/__pycache__"]);
    assert!(unconfined.record().policies.iter().all(|policy| policy.missing.is_empty() && policy.unused.is_empty()));

    // bubblewrap lets the second write into a folder of its own, which the host never sees.
    let tools =
        [shell("known", "mkdir {home}/.cache/app; cat", CACHE), shell("noisy", "mkdir ../../__pycache__; cat", "")];
    for sandbox in ["builtin"].into_iter().chain(have_bubblewrap().then_some("bubblewrap")) {
        let ran = run_tools(&Project::unprivileged(), sandbox, &tools);
        expect(ran.exits(0), "tools/known/1/writes-confined", Pass, &["tolerated {home}/.cache/app"]);
        expect(&ran, "tools/noisy/1/writes-confined", Pass, &["tolerated", "__pycache__"]);
    }
    let more = run_tools(&Project::new(), "builtin", &[shell("known", "echo x > {home}/.cache/b; cat", CACHE)]);
    expect(&more, "tools/known/1/writes-confined", Fail, &["{home}/.cache/b"]);
}

#[test]
fn what_only_the_tracer_refused_is_not_cleared_and_never_lands() {
    let (project, server) = (Project::new(), Server::new());
    let address = format!("127.0.0.1:{}", server.port());
    let connects = format!("perl -MIO::Socket::INET -e 'IO::Socket::INET->new(\"{address}\")'; cat");
    let tools = [
        shell("logs", "echo x > {registry}/a.log; cat", "tolerate = [{ write = '**/*.log', reason = 'a log' }]"),
        shell("caches", "mkdir {registry}/__pycache__; cat", ""),
        shell("reports", &connects, &format!("tolerate = [{{ connect = '{address}', reason = 'telemetry' }}]")),
    ];
    let ran = run_tools(&project, "none", &tools);
    for id in ["logs/1/writes-confined", "caches/1/writes-confined", "reports/1/egress-denied"] {
        expect(ran.exits(3), &format!("tools/{id}"), Skip, &["not audited", "the audit refused it"]);
    }
    expect(&ran, "tools/logs/1/no-orphans", Pass, &[]);
    assert!(!project.path("a.log").exists() && !project.path("__pycache__").exists() && !server.was_reached());
}

#[test]
fn entries_that_nothing_used_are_reported() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    project.write("used/data", "x").write("idle/data", "x");
    let keys = "reads = [\"used\", \"idle\"]\negress = [\"127.0.0.1:1\"]\n\
                tolerate = [{ write = \"{home}/old\", reason = \"once needed\" }]";
    let ran = run_tools(&project, "builtin", &[shell("wide", "cat {registry}/used/data -", keys)]);
    let policy = &ran.exits(0).says("tolerate write {home}/old").record().policies[0];
    assert_eq!(policy.reads, ["used"]);
    assert_eq!(policy.unused, ["egress 127.0.0.1:1", "reads idle", "tolerate write {home}/old"]);
}

#[test]
fn the_suggested_keys_make_a_tool_pass_when_pasted() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    project.write("lib/data", "x");
    let script = "echo x > {home}/.history; mktemp {home}/app-XXXXXXXX.log; touch {registry}/{session}; cat {registry}/lib/data -";
    let first = run_tools(&project, "builtin", &[shell("needy", script, "")]);
    let is_key = |line: &&str| ["egress = ", "reads = ", "tolerate = "].iter().any(|key| line.trim().starts_with(key));
    let keys: Vec<_> = first.exits(1).stdout.lines().filter(is_key).collect();
    first.says("{home}/app-*.log").says("{registry}/{session}").says("reads = [\"lib\"]");
    assert!(std::fs::read_to_string(project.path("out/summary.md")).unwrap().contains("```toml"));
    let second = run_tools(&project, "builtin", &[shell("needy", script, &keys.join("\n"))]);
    let policy = &second.exits(0).record().policies[0];
    assert!(policy.missing.is_empty() && policy.unused.is_empty(), "{policy:?}");
}
