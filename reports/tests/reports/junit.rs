//! `junit.xml`, as an XML parser sees it. Each file is also validated against `junit-10.xsd`.

use std::process::Command;
use std::{env, fs};

use sandproof_reports::RunRecord;
use serde_json::json;

use crate::arbitrary::{check, draft};
use crate::records::{eventful, file, known, run, verdict};

/// The value of an XPath expression. `None` if xmllint is missing, which fails in CI.
fn query(record: &RunRecord, xpath: &str) -> Option<String> {
    let xml = tempfile::NamedTempFile::new().unwrap();
    fs::write(&xml, file(record, "junit.xml")).unwrap();
    let schema = ["--schema", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reports/junit-10.xsd")];
    let Ok(output) = Command::new("xmllint").args(schema).args(["--xpath", xpath]).arg(xml.path()).output() else {
        assert!(env::var_os("CI").is_none(), "xmllint is missing");
        eprintln!("NOT RUN: xmllint is missing");
        return None;
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap().trim().to_owned())
}

#[test]
fn readers_go_red_exactly_when_the_run_does() {
    let unclaimed = |mut record: RunRecord| {
        record.promises[0].claimed = false;
        record
    };
    let pass = |exit_code| run(exit_code, "held", &[verdict("pass")]);
    // Failures, errors, skips, and cases for the run itself.
    for (record, counts) in [
        (pass(0), "0000"),
        (run(0, "broken", &[known("fail", "active")]), "0010"),
        (unclaimed(run(0, "broken", &[verdict("fail"), verdict("error"), known("pass", "stale")])), "0020"),
        (run(1, "broken", &[verdict("fail"), known("fail", "expired"), known("pass", "stale")]), "3000"),
        (pass(1), "1001"),
        (run(3, "unmeasured", &[known("error", "active")]), "0100"),
        (run(3, "unmeasured", &[verdict("skip")]), "0111"),
        (run(3, "unmeasured", &[]), "0101"),
        (RunRecord { complete: false, ..pass(130) }, "0101"),
        (RunRecord { complete: false, ..run(1, "broken", &[verdict("fail")]) }, "2001"),
    ] {
        let xpath = "concat(count(//failure), count(//error), count(//skipped), count(//*[@name='sandproof/run']))";
        let Some(found) = query(&record, xpath) else { return };
        assert_eq!(found, counts, "{}", file(&record, "junit.xml"));
    }
}

#[test]
fn each_promise_is_a_suite_and_a_skip_gives_its_reason_as_text() {
    let xpath = "concat(count(//testsuite), ' ', //testsuite/@timestamp, ' ', //testsuite[@name='env-clean']//skipped)";
    let Some(found) = query(&eventful(), xpath) else { return };
    assert_eq!(found, "5 2025-01-31T08:00:00Z failed, but the promise is not claimed: a decoy variable got in");
}

#[test]
fn a_suites_time_has_at_most_three_decimals() {
    let results: Vec<_> =
        (1000..4000).map(|ms| json!({"verdict": "pass", "promise": ms.to_string(), "duration_ms": ms})).collect();
    let xpath = "count(//testsuite[string-length(substring-after(@time, '.')) > 3 or @time * 1000 - @name > 10])";
    let Some(found) = query(&run(0, "held", &results), xpath) else { return };
    assert_eq!(found, "0");
}

#[test]
fn any_record_gives_a_valid_file_with_a_case_for_each_result() {
    check(32, draft(), |draft| {
        let record = draft.hostile();
        let Some(found) = query(&record, "count(//testcase[@name != 'sandproof/run'])") else { return };
        assert_eq!(found, record.results.len().to_string());
    });
}
