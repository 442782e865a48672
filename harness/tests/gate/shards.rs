//! A run that is split with --shard and joined with `merge`.

use std::collections::BTreeMap;
use std::fs;

use sandproof_reports::{RunRecord, Verdict};
use serde_json::{Value, json};

use crate::driver::{Project, Ran};

const CASES: [&str; 4] = ["sibling-new-file", "home-new-file", "shared-tmp", "egress-denied/tcp-loopback"];

fn shard(project: &Project, arguments: &[&str], shard: &str, out: &str) -> RunRecord {
    project.run_bare(&[arguments, &["--shard", shard, "--out", out]].concat());
    sandproof_reports::read(&project.path(out)).unwrap()
}

fn merge(project: &Project, runs: &[&str]) -> Ran {
    project.run(&[&["merge"], runs].concat())
}

fn verdicts(record: &RunRecord) -> BTreeMap<&str, Verdict> {
    record.results.iter().map(|result| (result.id.as_str(), result.verdict)).collect()
}

fn edit(project: &Project, from: &str, to: &str, change: impl Fn(&mut Value)) {
    let mut record = serde_json::from_slice(&fs::read(project.path(from).join("run.json")).unwrap()).unwrap();
    change(&mut record);
    project.write(to, &record.to_string());
}

#[track_caller]
fn assert_same_outcome(merged: &RunRecord, whole: &RunRecord) {
    assert_eq!(verdicts(merged), verdicts(whole));
    assert_eq!((&merged.promises, &merged.gaps, &merged.filters), (&whole.promises, &whole.gaps, &whole.filters));
    assert_eq!((merged.exit_code, merged.complete), (whole.exit_code, true));
}

#[test]
fn merged_cases_get_the_verdicts_of_the_whole_run() {
    for (sandbox, code) in [("builtin", 0), ("none", 1)] {
        let project = Project::new();
        let check = [&["check", "--sandbox", sandbox][..], &CASES].concat();
        let parts = [("1/3", "a"), ("2/3", "b"), ("3/3", "c")].map(|(part, out)| shard(&project, &check, part, out));
        let whole = project.run(&check);
        assert_eq!(parts.iter().map(|part| part.results.len()).sum::<usize>(), whole.record().results.len());
        assert!(parts.iter().all(|part| !part.results.is_empty()));
        assert_eq!(parts[1].filters.last().unwrap(), "--shard 2/3");
        let merged = merge(&project, &["c", "a/run.json", "b"]);
        assert_same_outcome(merged.exits(code).record(), whole.record());
        assert_eq!(merged.record().provenance.merged_shards, Some(3));
    }
}

#[test]
fn merged_tools_get_the_verdicts_of_the_whole_run_even_if_a_shard_has_none() {
    let project = Project::new();
    let tool = |name, script| {
        format!("[tools.{name}]\ncommand = [\"/bin/sh\", \"-c\", \"{script}\"]\ntimeout = \"20s\"\nexamples = [{{}}]\n")
    };
    project.write("sandproof.toml", &(tool("tidy", "true") + &tool("stray", "echo x > {home}/stray; true")));
    let parts = [("1/3", "a"), ("2/3", "b"), ("3/3", "c")].map(|(part, out)| shard(&project, &["tools"], part, out));
    let tools = |part: &RunRecord| part.policies.iter().map(|policy| policy.tool.clone()).collect::<Vec<_>>();
    assert_eq!(parts.each_ref().map(|part| tools(part).len()), [1, 1, 0]);
    let whole = project.run(&["tools"]);
    let merged = merge(&project, &["a", "b", "c"]);
    assert_same_outcome(merged.exits(1).record(), whole.record());
    assert_eq!(merged.record().policies, whole.record().policies);
}

#[test]
fn the_first_shard_of_a_gate_soaks_every_tool() {
    let project = Project::new();
    let tool = |name| {
        let keys = "owner = \"us\"\ntimeout = \"20s\"\nschema = { type = \"object\" }\nexamples = [{}]";
        format!("[tools.{name}]\ncommand = [\"/usr/bin/true\"]\n{keys}\n")
    };
    project.write("sandproof.toml", &(tool("one") + &tool("two")));
    let gate = ["gate", "--soak", "2s", "--concurrency", "1"];
    let [first, second] = [("1/200", "a"), ("2/200", "b")].map(|(part, out)| shard(&project, &gate, part, out));
    let tools = |record: &RunRecord, job: &str| {
        let results = record.results.iter().filter(|result| result.id.starts_with(job));
        results.filter_map(|result| result.tool.clone()).collect::<std::collections::BTreeSet<_>>().len()
    };
    assert_eq!((tools(&first, "tools/"), tools(&first, "soak/"), first.soak.is_some()), (1, 2, true));
    assert_eq!((tools(&second, "tools/"), tools(&second, "soak/"), second.soak.is_some()), (1, 0, false));
}

#[test]
fn shards_that_do_not_make_one_run_are_refused() {
    let project = Project::new();
    let check = ["check", CASES[0], CASES[1]];
    shard(&project, &check, "1/2", "a");
    shard(&project, &check, "2/2", "b");
    let refused = |runs: &[&str], why: &str| assert!(!merge(&project, runs).exits(2).says(why).has_record());
    refused(&["a"], "shard 2/2 is missing");
    refused(&["b"], "shard 1/2 is missing");
    refused(&["a", "b", "a/run.json"], "shard 1/2 is repeated");
    project.run_bare(&["merge", "a", "b", "--out", "b"]).exits(2).says("would overwrite the shard b");

    project.write(
        "own/writes-confined/mine.toml",
        include_str!("../../../conformance/cases/writes-confined/shared-tmp.toml"),
    );
    for (flags, why) in [
        (&["--cases", "own"][..], "differ in the corpus"),
        (&["--sandbox", "none"], "differ in the sandbox"),
        (&["--profile", "local"], "differ in the claims"),
        (&["--accept-gap", "tool-audit"], "differ in the accepted gaps"),
        (&[CASES[2]], "differ in the filters"),
    ] {
        shard(&project, &[&check, flags].concat(), "2/2", "other");
        refused(&["a", "other"], why);
    }
    for (key, why) in [("commit", "commit"), ("registry_digest", "registry"), ("adapter_digest", "adapter")] {
        edit(&project, "b", "edited.json", |record| record["provenance"][key] = json!("another"));
        refused(&["a", "edited.json"], &format!("differ in the {why}"));
    }
    edit(&project, "b", "edited.json", |record| record["provenance"]["shard"] = Value::Null);
    refused(&["a", "edited.json"], "not a shard's record");

    edit(&project, "b", "edited.json", |record| record["results"] = json!([]));
    refused(&["a", "edited.json"], "edited.json lacks 1 result of its planned work");
    for (from, to) in [("a", "old-a.json"), ("b", "old-b.json")] {
        edit(&project, from, to, |record| {
            record["provenance"]["shard"].as_object_mut().unwrap().remove("planned");
            record["filters"].as_array_mut().unwrap().drain(..2);
        });
    }
    refused(&["old-a.json", "old-b.json"], "the shards have results for 2 of the");

    edit(&project, "b", "edited.json", |record| record["complete"] = json!(false));
    assert!(!merge(&project, &["a", "edited.json"]).exits(3).record().complete);

    let passed = sandproof_reports::read(&project.path("a")).unwrap().results.remove(0);
    edit(&project, "b", "edited.json", |record| {
        let failed = json!({"id": passed.id, "promise": passed.promise, "verdict": "fail", "reason": "here only"});
        record["results"].as_array_mut().unwrap().push(failed);
    });
    assert_eq!(merge(&project, &["a", "edited.json"]).exits(1).result(&passed.id).reason, "here only");
}

#[test]
fn a_shard_that_cannot_exist_is_bad_usage() {
    for (shard, why) in
        [("0/2", "K must be from 1 to 2"), ("3/2", "K must be"), ("1/0", "N must be"), ("2", "give K/N")]
    {
        Project::new().run(&["check", "--shard", shard]).exits(2).says(why);
    }
}
