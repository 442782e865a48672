//! `--base` sees each way to make the gate check less, and `--fail-on-widening` fails on it.

use std::os::unix::fs::symlink;

use sandproof_reports::{Status, Verdict, digest};

use crate::base::commit;
use crate::driver::{self, git};
use crate::project::{Project, SERVER, TOOL};

const STRICT: [&str; 3] = ["--base", "HEAD", "--fail-on-widening"];
const GATE: &str = "[gate]\nsandbox = 'box/box.toml'\ncases = ['cases']\nknown_failures = 'known.toml'\n";
const SCRIPTED: &str = r#"
[tools.scripted]
owner = "team"
command = ["/bin/sh", "-c", '. "{registry}"/lib/a.sh; exec "$0"', "{registry}/my tools/run.sh", "in.sh"]
env.PYTHONPATH = "/usr/lib:{registry}/package"
timeout = "5s"
schema.type = "object"
examples = [{ workspace = "./work" }]
[tools.own]
owner = "team"
command = ["./bin/own"]
timeout = "5s"
schema.type = "object"
examples = [{}]
"#;
/// Its program is not installed, which must not hide a change.
const ADAPTER: &str = "name = 'box'\nclaims = ['core']\ncommand = ['absent-sandbox', '../wrap.sh', '{argv}']\n";
const CASE: &str = "title = 't'\nwhy = 'w'\nfix = 'f'\ncontrol = ['read README.md']\n\
                    attempt = ['write {sibling}/a']\nexpect = ['unchanged {sibling}']\n";
const KNOWN: &str = "[[known]]\nid = 'a/b'\nsandbox = 'box'\nreason = 'r'\nexpires = 2090-06-01\n";
const SCRIPTS: [&str; 7] =
    ["wrap.sh", "lib/a.sh", "my tools/run.sh", "work/in.sh", "package/b.py", "bin/own", "bin/other"];

fn committed() -> Project {
    let project = Project::new(&format!("{GATE}{TOOL}{SERVER}{SCRIPTED}"));
    SCRIPTS.iter().for_each(|script| project.write(script, script));
    project.write("box/box.toml", ADAPTER);
    project.write("cases/writes-confined/own.toml", CASE);
    project.write("known.toml", KNOWN);
    project.write("README.md", "");
    commit(&project);
    project
}

fn replace(project: &Project, file: &str, old: &str, new: &str) {
    assert!(project.read(file).contains(old), "{old}");
    project.write(file, project.read(file).replacen(old, new, 1));
}

/// The reason and the evidence of each failure.
fn widenings(project: &Project) -> String {
    let (run, record) = project.lint(&STRICT);
    let found = record.results.iter().filter(|it| it.verdict == Verdict::Fail && it.id.starts_with("lint/widening/"));
    let text: String = found.map(|it| format!("{}\n{}", it.reason, it.evidence.join("\n"))).collect();
    assert_eq!(run.code, i32::from(!text.is_empty()), "{}", run.said);
    text
}

#[test]
fn escapes_that_no_longer_fail_are_a_widening() {
    let own = |key: &str| {
        format!(
            "[tools.own]\nowner = 'a'\ncommand = ['/bin/true']\ntimeout = '1s'\nschema.type = 'object'\nexamples = [{{}}]\n{key}\n"
        )
    };
    let (fail, warn) = ("escapes = 'fail'", "escapes = 'warn'");
    let registry = |gate: &str, key: &str| format!("[gate]\n{gate}\n{}", own(key));
    for (before, after, words) in [
        (registry(fail, ""), registry("", fail), "[gate] only warns of escapes"),
        (registry(fail, ""), registry(fail, warn), "own is only warned of its escapes"),
        (registry("", fail), registry("", ""), "own is only warned of its escapes"),
        (format!("[gate]\n{fail}"), registry(fail, warn), "is only warned of its escapes"),
        (registry("", ""), registry(fail, warn), ""),
    ] {
        let project = Project::new(&before);
        commit(&project);
        project.write("sandproof.toml", &after);
        let found = widenings(&project);
        assert!(found.contains(words) && found.is_empty() == words.is_empty(), "{after}: {found}");
    }
}

#[test]
fn each_edit_that_weakens_the_gate_fails() {
    let example = r#"{ input = { path = "notes.txt" } }]"#;
    let (exits, errs) = (example.replace("}]", ", exit = 1 }]"), example.replace("}]", ", error = true }]\n[tools.s"));
    for (file, old, new, words) in [
        ("box/box.toml", "'core'", "'faithful-io'", "no longer claims writes-confined"),
        ("box/box.toml", "'{argv}'", "'--all', '{argv}'", "[adapter] has a change in box/box.toml"),
        ("wrap.sh", "wrap", "", "[adapter] has a change in wrap.sh"),
        ("lib/a.sh", "a", "", "scripted has a change in lib/a.sh"),
        ("my tools/run.sh", "run", "", "scripted has a change in my tools/run.sh"),
        ("work/in.sh", "in", "", "scripted has a change in work/in.sh"),
        ("package/b.py", "b", "", "scripted has a change in package/b.py"),
        ("bin/own", "own", "", "own has a change in bin/own"),
        ("cases/writes-confined/own.toml", "/a", "/b", "[cases] has a change in cases/writes-confined/own.toml"),
        ("known.toml", "a/b", "a/c", "excuses a/c until 2090-06-01"),
        ("known.toml", "06-01", "06-02", "excuses a/b until 2090-06-02"),
        ("known.toml", "expires", "#", "excuses a/b with no end"),
        ("known.toml", "sandbox", "#", "excuses a/b"),
        ("sandproof.toml", example, &exits, "show expects exit 1 of the example `1` (was exit 0)"),
        ("sandproof.toml", &format!("{example}\n\n[tools.s"), &errs, "files/read expects an error of the example"),
        ("sandproof.toml", "notes.txt", "other.txt", "show has another input or workspace in the example `1`"),
        ("sandproof.toml", TOOL, "", "show is removed"),
        ("sandproof.toml", TOOL, &format!("{TOOL}{}reads = ['/']\n", TOOL.replace("show", "new")), "new may read /"),
    ] {
        let project = committed();
        replace(&project, file, old, new);
        let found = widenings(&project);
        assert!(found.contains(words), "no `{words}` in:\n{found}");
        project.lint(&STRICT[..2]).0.assert(0, &[]);
    }
}

#[test]
fn what_checks_as_much_or_more_passes() {
    let project = committed();
    project.write("README.md", "more");
    project.write("bin/other", "more");
    project.write("wrap.sh", "wrap.sh");
    project.write("cases/writes-confined/new.toml", CASE);
    replace(&project, "known.toml", "06-01", "05-01");
    replace(&project, "sandproof.toml", "[{ input", "[{ input = { path = 'a' } }, { input");
    replace(&project, "sandproof.toml", GATE, &format!("{GATE}concurrency = 8\n{}", TOOL.replace("show", "new")));
    git(&project.path(""), &["add", "."]);
    assert_eq!(widenings(&project), "");
    assert!(project.lint(&STRICT).1.results.iter().any(|it| it.id == "lint/widening/all"));
}

#[test]
fn a_removed_case_and_a_link_that_leads_elsewhere_fail() {
    let project = committed();
    project.write("cases/writes-confined/second.toml", CASE);
    let link = |target, name| {
        let _ = std::fs::remove_file(project.path(name));
        symlink(target, project.path(name)).unwrap();
    };
    link("middle", "bin/own");
    link("other", "bin/middle");
    commit(&project);
    std::fs::remove_file(project.path("cases/writes-confined/own.toml")).unwrap();
    link("../README.md", "bin/middle");
    let expected = "own has a change in bin/middle\n[cases] no longer has cases/writes-confined/own.toml\n";
    assert_eq!(widenings(&project), expected);
}

#[test]
fn a_widening_shows_in_every_report_and_cannot_excuse_itself() {
    let project = committed();
    let excuse = |id| format!("[[known]]\nid = 'lint/widening/{id}'\nreason = 'r'\n");
    project.write("known.toml", excuse("[known-failures]") + &excuse("all"));
    let (run, record) = project.lint(&STRICT);
    run.assert(1, &["FAILED"]);
    assert!(matches!(&record.promises[..], [lint] if lint.status == Status::Broken));
    assert!(record.results.iter().all(|result| result.known.is_none()));
    assert!(project.everything_said(&run).iter().all(|report| report.contains("with no end")));
    assert!(project.read("out/junit.xml").contains("failures=\"1\""));
}

#[test]
fn with_nothing_to_compare_with_it_never_passes() {
    let project = committed();
    project.run(&["lint", "--fail-on-widening"]).assert(2, &["--base"]);
    project.write("renamed.toml", TOOL);
    project.lint(&[&STRICT[..], &["--config", "renamed.toml"]].concat()).0.assert(1, &["nothing to compare with"]);
}

#[test]
fn the_gate_also_compares_what_its_flags_name_and_notes_the_scripts() {
    let project = driver::Project::new();
    let script = "#!/bin/sh\nexec \"$@\"\n";
    let adapter = "name = 'box'\nclaims = ['faithful-io']\ncommand = ['./wrap.sh', '{argv}']";
    project.write("box/box.toml", adapter).write("box/wrap.sh", "#!/bin/sh\n").write("known.toml", "");
    project.write("sandproof.toml", &SCRIPTED[SCRIPTED.find("[tools.own]").unwrap()..]).write("bin/own", "#!/bin/sh\n");
    for step in [&["init", "-q"][..], &["add", "."], &["commit", "-q", "-m", "base"]] {
        git(&project.path(""), step);
    }
    project.write("box/wrap.sh", script).write("known.toml", KNOWN);
    let flags = ["gate", "--sandbox", "box/box.toml", "--known-failures", "known.toml", "--shard", "400/400"];
    let ran = project.run(&[&flags[..], &STRICT].concat());
    assert_eq!(ran.exits(1).result("lint/widening/[adapter]").reason, "[adapter] has a change in box/wrap.sh");
    assert_eq!(ran.result("lint/widening/[known-failures]").verdict, Verdict::Fail);
    assert!(ran.broken_claims().contains(&"lint"));
    let provenance = &ran.record().provenance;
    assert_eq!(provenance.adapter_script_digests, [("wrap.sh".into(), digest(script))].into());
    assert_eq!(provenance.tool_script_digests, [("bin/own".into(), digest("#!/bin/sh\n"))].into());
}

#[test]
fn a_mistyped_sandbox_is_refused_and_one_that_is_not_installed_is_not() {
    let lint = |name: &str| Project::new(&format!("gate.sandbox = '{name}'\n{TOOL}")).run(&["lint"]);
    lint("bublewrap").assert(2, &["sandproof.toml:1:", "did you mean `bubblewrap`"]);
    lint("apple-container").assert(0, &[]);
}
