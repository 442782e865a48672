//! Each rule fails what it is for, and nothing else.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::project::{Project, SERVER, TOOL};

fn found(registry: &str) -> Vec<String> {
    Project::new(registry).found()
}

fn without(key: &str, registry: &str) -> String {
    registry.lines().filter(|line| !line.starts_with(key)).map(|line| format!("{line}\n")).collect()
}

fn with_schema(json: &str) -> String {
    format!("{}schema = '{json}'", without("schema", TOOL))
}

#[test]
fn a_clean_registry_passes_every_rule_that_the_manual_lists() {
    let (run, record) = Project::new(&format!("{TOOL}{SERVER}")).lint(&[]);
    run.assert(0, &[]);
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/lint.md")).unwrap();
    assert_eq!(record.results.len(), 10);
    for result in record.results {
        assert_eq!(result.promise, "lint");
        assert!(manual.contains(&format!("| `{}` |", result.id.split('/').nth(1).unwrap())), "{}", result.id);
    }
}

#[test]
fn each_missing_key_is_one_finding() {
    assert_eq!(found(&without("owner", TOOL)), ["owner/show"]);
    assert_eq!(found(&TOOL.replace("team", "TODO")), ["owner/show"]);
    assert_eq!(found(&without("timeout", TOOL)), ["timeout/show"]);
    assert_eq!(found(&without("schema", TOOL)), ["schema/show"]);
    assert_eq!(found(&without("examples", TOOL)), ["example/show"]);
    assert_eq!(found(&without("owner", SERVER)), ["owner/files"]);
    assert_eq!(found(&without("schema", SERVER)), ["schema/files/read"]);
    assert_eq!(found(&without("examples", SERVER)), ["example/files/read"]);
    assert_eq!(found(SERVER.split("[servers.files.tools").next().unwrap()), ["schema/files"]);
}

#[test]
fn a_finding_has_its_tool_its_place_and_a_fix_in_every_report() {
    let project = Project::new(&TOOL.replace("/bin/cat", "cat"));
    let [finding] = &project.findings()[..] else { panic!("not one finding") };
    assert_eq!((&*finding.id, finding.tool.as_deref()), ("lint/program/show", Some("show")));
    assert_eq!(finding.location.as_ref().map(|at| (&*at.file, at.line, at.column)), Some(("sandproof.toml", 3, 12)));
    assert!(finding.fix.contains("bin/cat"));
    for report in &project.everything_said(&project.lint(&[]).0)[..4] {
        assert!(report.contains("sandproof.toml:3:12"), "{report}");
    }
}

#[test]
fn a_schema_is_judged_by_the_draft_that_it_declares() {
    let body = r#""type": "object", "properties": {"path": {"items": [{}]}}"#;
    let draft_7 = format!(r#"{{"$schema": "http://json-schema.org/draft-07/schema#", {body}}}"#);
    assert_eq!(found(&with_schema(&draft_7)), [""; 0]);
    for json in [
        &format!("{{{body}}}"),
        r#"{"$schema": "https://example.invalid/draft", "type": "object"}"#,
        r#"{"type": "object", "properties": {"path": {"type": "text"}}}"#,
        r#"{"type": "object", "properties": {"path": {"pattern": "("}}}"#,
        r##"{"type": "object", "properties": {"path": {"$ref": "#/$defs/gone"}}}"##,
        r#"{"name": "show", "inputSchema": {"type": "object"}}"#,
    ] {
        assert_eq!(found(&with_schema(json)), ["schema/show"], "{json}");
    }
}

#[test]
fn a_reference_is_never_fetched() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let project = Project::empty();
    project.write("other.json", "{}");
    let file = format!("file://{}", project.path("other.json").display());
    for target in [format!("http://{}/schema", listener.local_addr().unwrap()), file] {
        project.write("sandproof.toml", with_schema(&format!(r#"{{"type": "object", "$ref": "{target}"}}"#)));
        assert_eq!(project.found(), ["schema/show"]);
    }
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn an_example_must_fit_its_schema_and_its_command() {
    assert_eq!(found(&TOOL.replace("\"notes.txt\"", "1")), ["example/show/1"]);
    assert_eq!(found(&TOOL.replace("input = { path = \"notes.txt\" }", "name = \"bare\"")), ["example/show/bare"]);
    assert_eq!(found(&TOOL.replace("notes.txt", "a\\u0000")), ["example/show/1"]);
    let absolute = TOOL.replace("type = \"string\"", "pattern = \"^/\"");
    assert_eq!(found(&absolute.replace("notes.txt", "{home}/x")), [""; 0]);
}

#[test]
fn a_servers_example_may_break_the_schema_to_get_an_error() {
    assert_eq!(found(&SERVER.replace("[{ input", "[{}, { input")), ["example/files/read/1"]);
    assert_eq!(found(&SERVER.replace("[{ input", "[{ error = true }, { input")), [""; 0]);
    assert_eq!(found(&(without("examples", SERVER) + "examples = [{ error = true }]")), ["example/files/read"]);
    assert_eq!(found(&without("examples", SERVER).replace("owner", "derive_inputs = true\nowner")), [""; 0]);
}

#[test]
fn an_input_may_be_an_argument_of_a_script_and_not_a_part_of_it() {
    let with = |command: &str| found(&TOOL.replace(r#""/bin/cat", "--", "{path}""#, command));
    for pasted in [
        r#""/bin/sh", "-c", "cat {path}""#,
        r#""/usr/bin/env", "bash", "-o", "pipefail", "-ec", "cat '{path}'""#,
        r#""/usr/bin/python3.12", "-c", "open('{path}')""#,
    ] {
        assert_eq!(with(pasted), ["shell/show"], "{pasted}");
    }
    for passed in [
        r#""/bin/sh", "-c", 'cat "$1" > {workspace}/x', "sh", "--{path}""#,
        r#""/bin/sh", "-c", "{path}""#,
        r#""/usr/bin/python3", "tool.py", "-c", "x={path}""#,
    ] {
        assert_eq!(with(passed), [""; 0], "{passed}");
    }
}

#[test]
fn forbidden_variables_are_named_and_their_values_are_not() {
    let keys = ["AGENT_ROOT", "AWS_PROFILE", "LANG", "MAX_TOKENS", "SSH_AUTH_SOCK", "my_token"];
    let project = Project::new(&(TOOL.to_owned() + &keys.map(|key| format!("env.{key} = \"swordfish\"\n")).concat()));
    assert_eq!(
        project.found(),
        ["AGENT_ROOT", "AWS_PROFILE", "SSH_AUTH_SOCK", "my_token"].map(|key| format!("env/show/{key}"))
    );
    assert!(!project.everything_said(&project.lint(&[]).0).concat().contains("swordfish"));
}

#[test]
fn each_deadline_is_shorter_than_the_next() {
    let with = |timeouts: &str| found(&format!("timeouts = {{ {timeouts} }}\n{TOOL}"));
    assert_eq!(with("http = '4s', fuse = '6s', idle = '7s'"), [""; 0]);
    for equal in ["http = '5s'", "fuse = '5s'", "idle = '5s'"] {
        assert_eq!(with(equal), ["timeout-order/show"], "{equal}");
    }
    assert_eq!(with("fuse = '1m', idle = '60s'"), ["timeout-order/[timeouts]/fuse"]);
    assert_eq!(found(&format!("timeouts.fuse = '1m'\n{SERVER}timeout = '2m'")), ["timeout-order/files/read"]);
}

#[test]
fn the_budget_sums_every_example_at_its_timeout() {
    let tools = format!("{}class = \"a|<b>\"\n{SERVER}", TOOL.replace("[{ input", "[{ input.path = \"a\" }, { input"));
    assert_eq!(found(&format!("timeouts.nightly = '15s'\n{tools}")), [""; 0]);
    let project = Project::new(&format!("timeouts.nightly = '14s'\n{tools}"));
    assert_eq!(project.found(), ["budget/nightly"]);
    let (run, record) = project.lint(&[]);
    let rows: Vec<_> =
        record.budget.unwrap().classes.into_iter().map(|row| (row.class, row.calls, row.worst_ms)).collect();
    assert_eq!(rows, [("a|<b>".into(), 2, 10_000), ("unclassed".into(), 1, 5_000)]);
    let [terminal, markdown, html, ..] = project.everything_said(&run);
    assert!(terminal.contains("15s") && terminal.contains("nightly limit"), "{terminal}");
    assert!(markdown.contains("| `a\\u{7c}<b>` | 1 | 2 | 10s |"), "{markdown}");
    assert!(html.contains("<td>a|&lt;b&gt;</td><td>1</td><td>2</td><td>10s</td>"), "{html}");
}

#[test]
fn a_known_failure_excuses_a_finding() {
    let project = Project::new(&format!("gate.known_failures = 'known.toml'\n{}", without("owner", TOOL)));
    project.write("known.toml", "[[known]]\nid = 'lint/owner/show'\nreason = 'its team is being formed'");
    project.run(&["lint"]).assert(0, &["KNOWN", "lint/owner/show"]);
}
