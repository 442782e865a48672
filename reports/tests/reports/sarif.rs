//! SARIF, against what GitHub code scanning requires of it.

use sandproof_reports::Format;
use serde_json::{Value, json};

use crate::records::{eventful, run};

#[track_caller]
pub(crate) fn assert_acceptable(sarif: &Value) {
    let filled = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
    assert_eq!(sarif["$schema"], "https://json.schemastore.org/sarif-2.1.0.json");
    assert_eq!(sarif["version"], "2.1.0");
    let (driver, results) = (&sarif["runs"][0]["tool"]["driver"], sarif["runs"][0]["results"].as_array().unwrap());
    let rules = driver["rules"].as_array().unwrap();
    assert!(filled(&driver["name"]));
    for rule in rules {
        let texts = ["shortDescription", "fullDescription", "help"].map(|key| &rule[key]["text"]);
        assert!(texts.iter().all(|text| filled(text) && text.as_str().unwrap().chars().count() <= 1024), "{rule}");
    }
    for result in results {
        assert_eq!(rules.iter().filter(|rule| rule["id"] == result["ruleId"]).count(), 1, "{result}");
        assert!(
            filled(&result["message"]["text"]) && filled(&result["partialFingerprints"]["primaryLocationLineHash"])
        );
        for place in result["locations"].as_array().unwrap().iter().map(|it| &it["physicalLocation"]) {
            let uri = place["artifactLocation"]["uri"].as_str().unwrap().trim_start_matches("file:");
            assert!(!uri.is_empty() && uri.chars().all(|c| c.is_ascii_alphanumeric() || "/%-._~".contains(c)), "{uri}");
            let bounds = ["startLine", "startColumn", "endLine", "endColumn"];
            assert!(bounds.iter().all(|key| place["region"][key].as_u64() >= Some(1)), "{place}");
        }
    }
}

fn sarif(results: &[Value]) -> Value {
    let sarif = serde_json::from_str(&Format::Sarif.render(&run(1, "broken", results)).unwrap()).unwrap();
    assert_acceptable(&sarif);
    sarif["runs"][0].clone()
}

fn finding(id: &str, file: &str, line: usize) -> Value {
    json!({"id": id, "promise": "lint", "verdict": "fail", "reason": "see [this](u) {0}", "fix": "Name one.",
           "title": "t".repeat(2000), "location": {"file": file, "line": line, "column": 3}})
}

#[test]
fn a_finding_has_its_rule_its_place_and_a_message_without_links() {
    let pass = json!({"id": "lint/timeout/all", "promise": "lint", "verdict": "pass"});
    let run = sarif(&[finding("lint/owner/grep", "./my tools/sandproof.toml", 7), pass, json!({"verdict": "fail"})]);
    assert_eq!(run["tool"]["driver"]["rules"].as_array().unwrap().len(), 2);
    let [result] = &run["results"].as_array().unwrap()[..] else { panic!("{run}") };
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("lint/owner"), &json!("error")));
    assert_eq!(result["message"]["text"], "see \\[this\\](u) {{0}}\nFix: Name one.");
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20tools/sandproof.toml");
    assert_eq!(place["region"]["startLine"], 7);
}

#[test]
fn a_finding_keeps_its_fingerprint_when_its_line_moves() {
    let fingerprint = |id, line| sarif(&[finding(id, "f", line)])["results"][0]["partialFingerprints"].clone();
    assert_eq!(fingerprint("lint/owner/a", 1), fingerprint("lint/owner/a", 9));
    assert_ne!(fingerprint("lint/owner/a", 1), fingerprint("lint/owner/b", 1));
}

#[test]
fn only_an_active_known_failure_is_suppressed() {
    for (state, level, suppressions) in [("active", "note", 1), ("expired", "error", 0)] {
        let mut known = finding("lint/owner/a", "f", 1);
        known["known"] = json!({"reason": "soon", "state": state});
        let result = &sarif(&[known])["results"][0];
        assert_eq!((&result["level"], result["suppressions"].as_array().unwrap().len()), (&json!(level), suppressions));
    }
}

#[test]
fn a_run_without_lint_is_not_passed_off_as_clean() {
    assert!(Format::Sarif.render(&eventful()).unwrap_err().to_string().contains("`lint` did not run"));
}
