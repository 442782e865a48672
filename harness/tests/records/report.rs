//! `sandproof report`.

use std::fs;

use serde_json::Value;

use crate::driver::Project;

const NO_OWNER: &str = "[tools.bare]\ncommand = [\"/bin/echo\"]\n";

/// A project whose `out` holds a run of `lint` with findings.
fn linted() -> (Project, String) {
    let project = Project::new();
    let printed = project.write("sandproof.toml", NO_OWNER).run(&["lint"]).exits(1).stdout.clone();
    (project, printed)
}

#[test]
fn each_format_is_what_the_run_itself_wrote() {
    let (project, printed) = linted();
    assert_eq!(project.run_bare(&["report", "out"]).exits(0).stdout, printed);
    project.run_bare(&["report", "out/run.json", "--out", "again"]).exits(0);
    for (format, name) in
        [("json", "run.json"), ("junit", "junit.xml"), ("markdown", "summary.md"), ("html", "report.html")]
    {
        let [first, again] = ["out", "again"].map(|dir| fs::read_to_string(project.path(dir).join(name)).unwrap());
        assert_eq!(project.run_bare(&["report", "out", "--format", format]).exits(0).stdout, first);
        assert_eq!(again, first);
    }
    let sarif: Value = serde_json::from_str(&project.run_bare(&["report", "out", "--format", "sarif"]).stdout).unwrap();
    let findings = sarif["runs"][0]["results"].as_array().unwrap();
    let owner = findings.iter().find(|finding| finding["ruleId"] == "lint/owner").unwrap();
    assert_eq!(owner["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "sandproof.toml");
}

#[test]
fn rendering_into_the_runs_own_folder_leaves_its_record_as_it_was() {
    let (project, _) = linted();
    let record = fs::read_to_string(project.path("out/run.json")).unwrap().replacen('{', "{\"from_later\": 1,", 1);
    project.write("out/run.json", &record).write("out/summary.md", "## sandproof: OLD\n\nVerdict: `old`");
    project.run_bare(&["report", "out", "--out", "out"]).exits(0);
    assert_eq!(fs::read_to_string(project.path("out/run.json")).unwrap(), record);
    assert!(fs::read_to_string(project.path("out/summary.md")).unwrap().contains("FAILED"));
}

#[test]
fn what_is_no_record_is_named_with_a_next_step() {
    let project = Project::new();
    project.write("cut.json", "{\"format\": 1, \"compl").write("new/run.json", "{\"format\": 2}").write("empty/x", "");
    for (run, message) in [
        ("empty", "the folder that a run wrote with --out"),
        ("cut.json", "cut.json is not a run record: EOF"),
        ("new", "upgrade sandproof"),
        ("##[error]\r::error::x", "cannot read ##\\[error]\\r::error::x"),
    ] {
        for command in ["report", "compare"] {
            assert_eq!(project.run_bare(&[command, run]).exits(2).says(message).stdout, "");
        }
    }
}

#[test]
fn a_report_that_cannot_be_written_is_an_error() {
    let (project, _) = linted();
    project.run_bare(&["report", "out", "--out", "sandproof.toml/x"]).exits(2).says("cannot write sandproof.toml/x");
    if let Ok(full) = fs::OpenOptions::new().write(true).open("/dev/full") {
        let output = project.bare_command(&["report", "out", "--format", "html"]).stdout(full).output().unwrap();
        project.finish(output).exits(2).says("cannot write to standard output");
    }
}
