//! `--base` shows what a change adds, removes and widens.

use sandproof_reports::{ChangeKind, RegistryDiff};

use crate::driver::git;
use crate::project::{Project, SERVER, TOOL};

pub(crate) fn commit(project: &Project) {
    for step in [&["init", "-q"][..], &["add", "."], &["commit", "-q", "--allow-empty", "-m", "base"]] {
        git(&project.path(""), step);
    }
}

fn diff(before: &str, after: &str) -> RegistryDiff {
    let project = Project::new(before);
    project.write("known.toml", "");
    commit(&project);
    project.write("sandproof.toml", after);
    project.lint(&["--base", "HEAD"]).1.registry_diff.unwrap()
}

fn kinds(diff: &RegistryDiff) -> Vec<(ChangeKind, &str)> {
    diff.changes.iter().map(|change| (change.kind, &*change.subject)).collect()
}

#[test]
fn added_and_removed_tools_are_shown_in_every_report_and_do_not_fail() {
    let project = Project::new(SERVER);
    commit(&project);
    project.write("sandproof.toml", format!("{TOOL}egress = [\"example.com:443\"]"));
    let (run, record) = project.lint(&["--base", "HEAD"]);
    run.assert(0, &[]);
    let expected = [(ChangeKind::Added, "show"), (ChangeKind::Removed, "files"), (ChangeKind::Removed, "files/read")];
    assert_eq!(kinds(&record.registry_diff.unwrap()), expected);
    for report in &project.everything_said(&run)[..3] {
        assert!(
            ["ADDED", "REMOVED", "may connect to example.com:443"].iter().all(|word| report.contains(word)),
            "{report}"
        );
    }
}

#[test]
fn each_widening_is_shown_and_its_reverse_is_not() {
    let (tool, first) = (|line| format!("{TOOL}{line}"), |line| format!("{line}\n{TOOL}"));
    for (narrow, wide, subject, words) in [
        (tool(""), tool("egress = ['a:1']"), "show", "may connect to a:1"),
        (tool(""), tool("reads = ['venv']"), "show", "may read venv"),
        (tool(""), tool("env.A = ''"), "show", "gets the variable A"),
        (tool(""), tool("tolerate = [{ write = '/x', reason = 'r' }]"), "show", "may try to write /x"),
        (tool(""), tool("idempotent = true"), "show", "may be retried"),
        (tool("paths = ['path']"), tool(""), "show", "no longer has `path`"),
        (tool(""), TOOL.replace("5s", "6s"), "show", "has timeout 6s (was 5s)"),
        (SERVER.into(), format!("{SERVER}timeout = '9s'"), "files/read", "has timeout 9s"),
        (SERVER.into(), SERVER.replace("owner", "derive_inputs = true\nowner"), "files", "derived inputs"),
        (tool(""), first("gate.accept_gaps = ['outside']"), "[gate]", "accepts the gap outside"),
        (first("gate.profile = 'local'"), first("gate.profile = 'core'"), "[gate]", "gates on core"),
        (tool(""), first("gate.known_failures = 'known.toml'"), "[gate]", "excuses the failures in known.toml"),
        (tool(""), first("gate.concurrency = 3"), "[gate]", "has concurrency 3 (was 4)"),
        (first("gate.soak = '1h'"), tool(""), "[gate]", "(was 1h)"),
        (TOOL.replace("[{ input", "[{ name = 'a' }, { input"), tool(""), "show", "no longer has the example `a`"),
        (TOOL.replace("}]", "}, { stdin = '' }]"), tool(""), "show", "no longer has the example `2`"),
        (first("timeouts.nightly = '1h'"), tool(""), "[timeouts]", "has no nightly"),
        (first("lint.scan = ['t']"), tool(""), "[lint]", "no longer scans t"),
    ] {
        let widened = diff(&narrow, &wide);
        assert_eq!(kinds(&widened), [(ChangeKind::Widened, subject)], "{words}");
        assert!(widened.changes[0].details.concat().contains(words), "{widened:?}");
        assert_eq!(diff(&wide, &narrow).changes, [], "{words}");
    }
}

#[test]
fn another_command_value_or_sandbox_is_named_without_its_text() {
    let after = format!("gate.sandbox = 'none'\n{}env.A = 'swordfish'", TOOL.replace("--", "swordfish"));
    let details: Vec<_> =
        diff(&format!("{TOOL}env.A = ''"), &after).changes.into_iter().flat_map(|change| change.details).collect();
    assert_eq!(details, ["has another command", "has another value for A", "uses the sandbox none"]);
}

#[test]
fn a_schema_file_is_read_from_the_base_too() {
    let project = Project::empty();
    project.write("agent/tools.toml", TOOL.replace(TOOL.lines().nth(4).unwrap(), "schema = '../schemas/show.json'"));
    project.write("schemas/show.json", r#"{"type": "object", "maxProperties": 1}"#);
    commit(&project);
    let diff = || project.lint(&["--config", "agent/tools.toml", "--base", "HEAD"]).1.registry_diff.unwrap();
    assert_eq!((diff().note, diff().changes), (None, vec![]));
    project.write("schemas/show.json", r#"{"type": "object"}"#);
    assert_eq!(diff().changes[0].details, ["has another schema"]);
}

#[test]
fn a_base_with_no_usable_registry_makes_everything_added() {
    let project = Project::empty();
    commit(&project);
    project.write("sandproof.toml", TOOL);
    for diff in [project.lint(&["--base", "HEAD"]).1.registry_diff.unwrap(), diff("not toml", TOOL)] {
        assert_eq!(kinds(&diff), [(ChangeKind::Added, "show")]);
        assert!(diff.note.is_some());
    }
}

#[test]
fn a_missing_base_is_an_error() {
    let project = Project::new(TOOL);
    project.run(&["lint", "--base", "HEAD"]).assert(2, &["git repository"]);
    commit(&project);
    for base in ["origin/main", "HEAD~1", "", "--all", &"0".repeat(40)] {
        project.run(&["lint", &format!("--base={base}")]).assert(2, &["is not a commit", "fetch-depth"]);
    }
}

#[test]
fn a_parameter_is_shown_unless_it_is_a_secret() {
    let with = |value: &str| format!("gate.params = {{ image = '{value}', token = 'hush-{value}' }}\n{TOOL}");
    let changed = diff(&with("a"), &with("b"));
    assert_eq!(changed.changes[0].details, ["gives the sandbox image=b", "gives the sandbox a new value for token"]);
    assert_eq!(diff(&with("a"), &with("a")).changes, []);
}
