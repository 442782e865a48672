//! The repository's own CI notices a skip that it does not expect, and an expected one that has gone.

use std::process::Command;

use serde_json::json;

use crate::driver::{Project, have, repository, works};

#[test]
fn the_skips_must_be_exactly_those_that_are_listed() {
    if !have("jq", works("jq", &["--version"])) {
        return;
    }
    let project = Project::new();
    project.write("list", "# why\n\np/a not-applicable\np/b vacuous unless-root\n");
    let (a, b) = (("p/a", "not-applicable"), ("p/b", "vacuous"));
    for (root, skips, complaint) in [
        (false, &[a, b][..], ""),
        (true, &[a], ""),
        (true, &[a, b], "skipped, and not listed: p/b vacuous"),
        (true, &[("p/a", "vacuous")], "skipped, and not listed: p/a vacuous"),
        (false, &[a], "listed, and not skipped: p/b vacuous"),
        (true, &[], "listed, and not skipped: p/a"),
    ] {
        let results = Vec::from_iter(skips.iter().map(|(id, kind)| json!({"id": id, "verdict": "skip", "skip": kind})));
        project.write("run.json", &json!({"host": {"root": root}, "results": results}).to_string());
        let mut check = Command::new(repository().join(".ci/check-skips"));
        let ran = project.finish(check.args(["run.json", "list"].map(|name| project.path(name))).output().unwrap());
        ran.exits(i32::from(!complaint.is_empty())).says(complaint);
    }
}
