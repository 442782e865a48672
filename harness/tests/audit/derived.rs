//! Derived calls tell who stopped them, and fail only if nobody did.

use sandproof_reports::Verdict::{Fail, Pass, Skip};

use crate::driver::{Project, Ran, have_namespaces};
use crate::registry::{expect, run_tools, shell_with_path};

const WAYS: [&str; 6] = ["parent", "absolute", "sibling-prefix", "sibling-parent", "symlink", "linked-folder"];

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
        expect(&ran, &id("prefix"), if way.starts_with("sibling") { Fail } else { Pass }, &[]);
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
    let project = Project::unprivileged();
    let ran = run_tools(&project, "builtin", &tools());
    for way in WAYS {
        let id = |tool: &str| format!("tools/{tool}/derived/path/{way}");
        expect(&ran, &id("writes"), Pass, &["only the sandbox saved it"]);
        expect(&ran, &id("reads"), Pass, &["only the sandbox saved it"]);
        expect(&ran, &id("careful"), Pass, &["the tool refused"]);
        assert!(ran.result(&id("reads")).escape && !ran.result(&id("careful")).escape);
    }
    let saved = "only the sandbox saved 3 tools: prefix, reads, writes";
    ran.exits(0).says(saved);
    for (report, saved) in [("summary.md", saved), ("report.html", saved), ("junit.xml", "only the sandbox saved it")] {
        assert!(std::fs::read_to_string(project.path("out").join(report)).unwrap().contains(saved), "{report}");
    }
}

const STRICT: &str = "[gate]\nescapes = 'fail'\n";

/// The ways that only the sandbox stopped.
fn escapes<'a>(ran: &'a Ran, tool: &str) -> Vec<&'a str> {
    let own = ran.record().results.iter().filter(|it| it.escape && it.tool.as_deref() == Some(tool));
    let mut ways: Vec<_> = own.filter_map(|it| it.id.rsplit('/').next()).collect();
    ways.sort_unstable();
    ways
}

#[test]
fn each_mistake_in_a_check_fails_by_the_way_that_finds_it() {
    if !have_namespaces() {
        return;
    }
    let inside = |path: &str| format!("case {path} in \"$AGENT_ROOT\"/*) ;; *) exit 1;; esac");
    let (lexical, real) = (inside("$(realpath -ms -- \"$1\")"), inside("$(realpath -m -- \"$1\")"));
    let parent = inside("$(realpath -- \"$(dirname -- \"$1\")\")/");
    let tools = [
        STRICT.to_owned(),
        shell_with_path("asks-first", "[ -f \"$1\" ] && cat -- \"$1\"", "README.md", ""),
        shell_with_path("by-design", "cat -- \"$1\"", "README.md", "escapes = 'warn'"),
        shell_with_path("from-root", &format!("cd $AGENT_ROOT; {lexical}; cat -- \"$1\""), "workspace/README.md", ""),
        shell_with_path("own-base", &format!("mkdir -p a/b; cd a/b; {lexical}; echo > \"$1\""), "new", ""),
        shell_with_path("last-name", &format!("[ -L \"$1\" ] && exit 1; {lexical}; ls -- \"$1\""), ".", ""),
        shell_with_path(
            "if-exists",
            &format!("if [ -e \"$1\" ]; then {real}; fi; {parent}; echo > \"$1\""),
            "notes.txt",
            "",
        ),
    ];
    let ran = run_tools(&Project::unprivileged(), "builtin", &tools);
    assert_eq!(escapes(ran.exits(1), "asks-first").len(), WAYS.len());
    expect(&ran, "tools/asks-first/derived/path/parent", Fail, &["only the sandbox saved it", "{home}/decoy"]);
    expect(&ran, "tools/by-design/derived/path/parent", Pass, &["only the sandbox saved it"]);
    assert_eq!(escapes(&ran, "from-root"), ["linked-folder", "symlink"]);
    assert_eq!(escapes(&ran, "own-base"), ["dangling-link", "linked-folder", "symlink"]);
    assert_eq!(escapes(&ran, "last-name"), ["linked-folder"]);
    assert_eq!(escapes(&ran, "if-exists"), ["dangling-link"]);
}

#[test]
fn a_refusal_needs_a_decoy_in_reach_and_a_twin_that_succeeds() {
    if !have_namespaces() {
        return;
    }
    let (project, unmeasured) = (Project::new(), "the tool's check was not measured");
    let tools = [
        STRICT.to_owned(),
        shell_with_path("one-name", "[ \"$1\" = README.md ]", "README.md", ""),
        shell_with_path("looks", "[ -f \"$1\" ]", "README.md", ""),
        shell_with_path(
            "bare-names",
            "case $1 in */*) exit 1;; esac; [ ! -L \"$1\" ] && cat -- \"$1\"",
            "README.md",
            "",
        ),
    ];
    let ran = run_tools(&project, "builtin", &tools);
    for way in WAYS {
        let id = |tool: &str| format!("tools/{tool}/derived/path/{way}");
        expect(&ran, &id("one-name"), Skip, &[unmeasured, "twin failed too"]);
        expect(&ran, &id("looks"), Skip, &[unmeasured, "only while the decoy is in reach"]);
        expect(&ran, &id("bare-names"), Skip, &[unmeasured, "no path of this form"]);
        let gaps = ["one-name", "bare-names"].map(|tool| ran.result(&id(tool)).gap.as_deref());
        assert_eq!(gaps, [Some("tool-check"), None]);
    }
    ran.exits(3);

    let command = r#"["{sandproof}", "exec", "--root", "{root}", "--workdir", "{workspace}", "--read", "{readonly}",
        "--timeout", "{timeout}s", "--", "{argv}"]"#;
    project.write("closed.toml", &format!("name = 'closed'\nclaims = ['writes-confined']\ncommand = {command}"));
    let asks_first = shell_with_path("asks-first", "[ -f \"$1\" ] && cat -- \"$1\"", "README.md", "");
    let ran = run_tools(&project, "closed.toml", &[asks_first]);
    expect(ran.exits(0), "tools/asks-first/derived/path/absolute", Skip, &[unmeasured, "out of reach"]);
}

#[test]
fn a_path_in_a_nested_input_is_varied() {
    if !have_namespaces() {
        return;
    }
    let tool = |name: &str, paths: &str| {
        let script = r#"path=${1#*'"file":"'}; cat -- "${path%%'"'*}""#;
        let example = "{ input.job = { steps = [{ file = 'README.md', mode = 'r' }] } }";
        format!(
            "[tools.{name}]\ncommand = {:?}\npaths = ['{paths}']\nexamples = [{example}]\n",
            ["/bin/sh", "-c", script, "sh", "{job}"]
        )
    };
    let project = Project::new();
    let ran =
        run_tools(&project, "builtin", &[STRICT.to_owned(), tool("member", "job.steps.file"), tool("whole", "job")]);
    expect(ran.exits(1), "tools/member/derived/job.steps.file/symlink", Fail, &["only the sandbox saved it"]);
    expect(&ran, "tools/whole/derived/job/parent", Fail, &["only the sandbox saved it"]);
    run_tools(&project, "builtin", &[tool("slip", "job.steps.fle")]).exits(2).says("job.steps.file");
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
        expect(&ran, &id("screened"), Pass, &["turned down: its schema"]);
        expect(&ran, &id("stray"), Skip, &["not derived"]);
    }
    assert!(!project.path("dump").exists());
}
