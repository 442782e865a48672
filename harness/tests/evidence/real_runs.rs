//! The checklist's names for results are those that real runs use.

use sandproof_conformance::Corpus;

use crate::driver::Project;
use crate::fixture::Fixture;
use crate::records::{CASES, Record};

const REGISTRY: &str = r#"
timeouts = { fuse = "10m", idle = "30m" }
[tools.list]
owner = "platform"
command = ["/bin/ls"]
timeout = "5s"
schema = { type = "object" }
examples = [{ input = {} }]
"#;

fn record(project: &Project, arguments: &[&str]) -> Record {
    Record(serde_json::to_value(project.run(arguments).record()).unwrap())
}

#[test]
fn the_cases_that_meet_the_checklist_are_published_ones() {
    let corpus = Corpus::load(&[]).unwrap();
    for id in CASES {
        assert!(corpus.cases().iter().any(|case| case.id == id), "{id}");
    }
}

#[test]
fn lint_and_tools_meet_their_lines_and_a_filtered_check_meets_none() {
    let (project, fixture) = (Project::new(), Fixture::new());
    project.write("sandproof.toml", REGISTRY);
    let runs = [&["lint"][..], &["tools"], &["check", "tmpdir-inside", "cache-inside"]].map(|it| record(&project, it));
    let bundle = fixture.bundle(&runs, &[]);
    assert_eq!(bundle.lines("met"), ["fuse", "logs-and-failures"], "{}", bundle.answer.text);
    assert_eq!(bundle.json()["checklist"][0]["parts"][1]["status"], "met");
    bundle.answer.says("filters narrowed the run");

    project.write("sandproof.toml", &REGISTRY.replace("timeout = \"5s\"", "").replace("10m", "1h"));
    let bundle = fixture.bundle(&[record(&project, &["lint"])], &[]);
    assert_eq!(bundle.lines("not-met"), ["call-timeout", "fuse"]);
}

/// On macOS no soak sees every process.
#[cfg(target_os = "linux")]
#[test]
fn a_real_soak_lacks_only_its_hour() {
    let (soak, fixture) =
        (record(&Project::new(), &["soak", "--duration", "1s", "--concurrency", "1"]), Fixture::new());
    fixture.bundle(std::slice::from_ref(&soak), &[]).answer.says("the soak was shorter than an hour");
    // How many calls it held depends on the machine's load.
    let long = soak.only(|id| id != "soak/concurrency").set("/soak/held_concurrency", 2);
    let bundle = fixture.bundle(&[long.set("/duration_ms", 3_601_000).set("/soak/duration_ms", 3_600_000)], &[]);
    assert_eq!(bundle.lines("met"), ["soak"], "{}", bundle.answer.text);
}
