//! No command replaces a file that sandproof did not write, and each replaces its own.

use std::fs;

use crate::driver::{FIRST_RELEASE, Project, repository};

const REPORTS: [&str; 4] = ["run.json", "junit.xml", "summary.md", "report.html"];
const COMPARISON: [&str; 3] = ["compare.html", "compare.md", "matrix.md"];

/// What a user might keep under that name.
fn own(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap() {
        "json" => r#"{"format": 1, "results": []}"#,
        "xml" => r#"<testsuites><testsuite id="0" name="a" package="b" tests="1"><testcase classname="c"/>"#,
        "html" => "<!doctype html>\n<title>On sandproof</title>",
        _ => "## sandproof: my notes\n",
    }
}

fn linted() -> Project {
    let project = Project::new();
    project.write("sandproof.toml", "[gate]\n").run(&["lint"]).exits(0);
    project
}

#[test]
fn a_file_of_the_users_stops_the_command_and_nothing_in_the_folder_changes() {
    let project = linted();
    for (command, names) in [
        (&["lint"][..], &REPORTS[..]),
        (&["check", "status-success", "--sandbox", "none"], &REPORTS),
        (&["report", "out"], &REPORTS),
        (&["compare", "out"], &COMPARISON),
        (&["man"], &["sandproof.1", "sandproof-gate.1"]),
    ] {
        for name in names {
            let run = || project.run_bare(&[command, &["--out", "mine"]].concat());
            let _ = fs::remove_dir_all(project.path("mine"));
            assert_eq!((run().code, run().code), (0, 0), "{command:?}");
            project.write(&format!("mine/{name}"), own(name));
            let read = || Vec::from_iter(names.iter().map(|it| fs::read(project.path("mine").join(it)).unwrap()));
            let before = read();
            assert_eq!(run().exits(2).says(&format!("mine/{name}: sandproof did not write it")).stdout, "");
            assert_eq!(read(), before);
        }
    }
}

#[test]
fn the_files_of_the_first_release_are_replaced_but_not_those_of_a_bundle() {
    let project = linted();
    let copy = |from: &str, names: &[&str]| {
        for name in names {
            project.write(&format!("old/{name}"), &fs::read_to_string(repository().join(from).join(name)).unwrap());
        }
    };
    copy(FIRST_RELEASE, &REPORTS);
    copy(FIRST_RELEASE, &COMPARISON);
    project.run_bare(&["lint", "--out", "old"]).exits(0);
    project.run_bare(&["compare", "out", "--out", "old"]).exits(0);
    copy("harness/tests/evidence/fixtures/bundle", &["report.html"]);
    project.run_bare(&["lint", "--out", "old"]).exits(2).says("cannot replace old/report.html");
}
