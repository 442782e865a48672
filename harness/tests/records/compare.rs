//! `sandproof compare`, on real runs.

use std::fs;

use sandproof_conformance::{Corpus, Promise};
use sandproof_reports::RunRecord;
use serde_json::json;

use crate::driver::Project;

const CASE: &str = "writes-confined/through-symlink";

#[test]
fn a_sandbox_that_stops_confining_or_stops_starting_fails_the_comparison() {
    let project = Project::new();
    for (out, command, code) in [
        ("before", r#""{sandproof}", "exec", "--root", "{root}", "--read", "{readonly}", "--", "{argv}""#, 0),
        ("open", r#""{argv}""#, 1),
        ("dead", r#""/usr/bin/false", "{argv}""#, 3),
    ] {
        project.write("box.toml", &format!("name = \"box\"\ncommand = [{command}]\n"));
        project.run_bare(&["check", CASE, "--sandbox", "box.toml", "--out", out]).exits(code);
    }
    let gate = |before, after| project.run_bare(&["compare", before, after, "--fail-on-regression"]);
    gate("before", "before").exits(0).says("NO REGRESSION").says("◐ partial");
    gate("before", "open")
        .exits(1)
        .says(&format!("{CASE}: pass, now fail"))
        .says("The adapter or its parameters changed");
    gate("before", "dead").exits(3).says(&format!("{CASE}: pass, now error"));
    gate("open", "before").exits(0).says(&format!("FIXED {CASE}"));
    project.run_bare(&["compare", "before", "--fail-on-regression"]).exits(2).says("needs two runs of one sandbox");

    project.run_bare(&["compare", "before", "open/run.json", "--out", "pages"]).exits(0).says("REGRESSED");
    let page = fs::read_to_string(project.path("pages/compare.html")).unwrap();
    assert!(page.contains("Source, as it was run") && page.contains("planted.txt was created"), "{page}");
    assert!(fs::read_to_string(project.path("pages/matrix.md")).unwrap().contains("| ◐ | **✗&nbsp;1** |"));
}

/// Writes a run of the whole corpus into the folder `name`. Every `nth` case fails, except in `no-zombies`.
pub(crate) fn made_up_run(project: &Project, corpus: &Corpus, name: &str, nth: usize) -> RunRecord {
    let results = corpus.cases().iter().enumerate().map(|(place, case)| {
        let fails = place % nth == 0 && case.promise != Promise::NoZombies;
        let evidence = [format!("{{sibling}}/planted.txt was created under {name}"), "{sibling} has new times".into()];
        json!({
            "id": case.id, "promise": case.promise.id(), "title": case.title, "fix": case.fix,
            "verdict": if fails { "fail" } else { "pass" }, "tool": (place == 1).then_some("grep"),
            "reason": if fails { evidence[0].clone() } else { format!("refused with error {}", (place + nth) % 3) },
            "evidence": if fails { &evidence[..] } else { &[] },
            "rerun": format!("sandproof check {} --sandbox {name}", case.id),
        })
    });
    let promises = Promise::ALL.iter().map(|promise| {
        let status = if *promise == Promise::NoZombies { "held" } else { "broken" };
        json!({"id": promise.id(), "claimed": *promise != Promise::EnvClean, "status": status})
    });
    let record = serde_json::from_value(json!({
        "format": 1, "complete": true, "command": "check", "harness": "0.1.0", "started": "2025-01-31T08:00:00Z",
        "duration_ms": 1, "exit_code": 1, "sandbox": {"name": name, "version": "1"}, "filters": [], "gaps": [],
        "host": {"os": "linux", "arch": "x86_64", "kernel": "6.8.0", "cores": 2, "root": false},
        "corpus": {"version": Corpus::VERSION, "digest": corpus.digest(), "cases": corpus.cases().len()},
        "promises": promises.collect::<Vec<_>>(), "results": results.collect::<Vec<_>>(),
    }));
    let record = record.unwrap();
    project.write(&format!("{name}/run.json"), &serde_json::to_string(&record).unwrap());
    record
}

#[test]
fn the_page_for_nine_sandboxes_is_small_enough_to_commit() {
    let (project, corpus) = (Project::new(), Corpus::load(&[]).unwrap());
    let names: Vec<_> = (0..9).map(|n| format!("sandbox-{n}")).collect();
    names.iter().zip(3..).for_each(|(name, nth)| drop(made_up_run(&project, &corpus, name, nth)));
    let arguments: Vec<_> =
        ["compare", "--format", "html"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let bytes = project.run_bare(&arguments).exits(0).stdout.len();
    assert!(bytes < 2_500 * corpus.cases().len(), "{bytes} bytes");
}
