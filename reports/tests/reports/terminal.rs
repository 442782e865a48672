//! What a run prints.

use sandproof_reports::terminal::result_line;
use sandproof_reports::{RunRecord, Verdict};
use serde_json::json;

use crate::records::{eventful, file, known, run, summary, uncoloured, verdict};

#[test]
fn a_run_prints_as_in_the_sample() {
    let record = eventful();
    let lines: String = record.results.iter().map(|result| uncoloured(&result_line(result)) + "\n").collect();
    let printed = lines + &summary(&record);
    assert!(printed == include_str!("eventful.txt"), "eventful.txt differs from:\n{printed}<end>");
}

#[test]
fn a_pass_beside_failures_says_why_they_do_not_gate() {
    let mut record = run(0, "broken", &[verdict("fail")]);
    record.promises[0].claimed = false;
    let summary = summary(&record);
    assert!(summary.contains("1 failed; the failures are of promises that are not claimed\n"), "{summary}");
    assert!(summary.ends_with("claim their promises with --profile (exit 0)\n"), "{summary}");
}

#[test]
fn the_verdict_agrees_with_the_exit_code_in_every_format() {
    let pass = || run(0, "held", &[verdict("pass")]);
    let mut accepted = run(0, "partial", &[verdict("pass"), verdict("skip")]);
    accepted.promises[0].gaps.push("outside-network".into());
    let mut unclaimed = pass();
    unclaimed.promises[0].claimed = false;
    for (record, word, sentence) in [
        (pass(), "PASSED", "the 1 claimed promise held (exit 0)"),
        (RunRecord { filters: vec!["x".into()], ..pass() }, "PASSED", "held; filters narrowed the run"),
        (RunRecord { promises: Vec::new(), ..pass() }, "PASSED", "this run held no claimed promise (exit 0)"),
        (accepted, "PASSED", "no claimed promise; 1 not fully measured, with accepted gaps: p"),
        (run(0, "broken", &[known("fail", "active")]), "PASSED", "no claimed promise; 1 broken by known failures: p"),
        (unclaimed, "NO VERDICT", "this run held no claimed promise (exit 0)"),
        (run(1, "broken", &[verdict("fail")]), "FAILED", "1 claimed promise broken: p (exit 1)"),
        (run(1, "broken", &[known("fail", "expired")]), "FAILED", "broken: p; 1 known failure expired"),
        (run(0, "held", &[verdict("fail")]), "FAILED", "broken: p; the record contradicts its own exit code"),
        (run(1, "held", &[known("pass", "stale")]), "FAILED", "1 known failure stale (exit 1)"),
        (run(3, "unmeasured", &[verdict("skip")]), "NOT MEASURED", "could not be measured in full: p (exit 3)"),
        (run(3, "partial", &[verdict("pass"), verdict("error")]), "NOT MEASURED", "in full: p (exit 3)"),
        (RunRecord { complete: false, ..pass() }, "INCOMPLETE", "ended early"),
        (RunRecord { complete: false, exit_code: 130, ..pass() }, "INCOMPLETE", "signal 2 after 1 result (exit 130)"),
    ] {
        let summary = summary(&record);
        let last = summary.lines().last().unwrap().trim_start();
        assert!(last.starts_with(word) && last.contains(sentence), "{last}");
        for page in ["summary.md", "report.html"].map(|name| file(&record, name)) {
            assert!(page.contains(word) && page.contains(sentence), "{page}");
        }
    }
}

#[test]
fn two_hundred_errors_with_one_cause_take_a_few_lines() {
    let lines = |errors| summary(&run(3, "unmeasured", &vec![verdict("error"); errors])).lines().count();
    assert_eq!(lines(200), lines(1) + 1);
}

#[test]
fn accepting_a_gap_is_offered_only_where_it_would_matter() {
    let offers = |record: &RunRecord| summary(record).contains("--accept-gap outside-network");
    let (mut accepted, mut unclaimed) = (eventful(), eventful());
    accepted.gaps[0].accepted = true;
    unclaimed.promises[2].claimed = false;
    assert_eq!([&eventful(), &accepted, &unclaimed].map(offers), [true, false, false]);
    assert!(summary(&accepted).contains("outside-network: accepted"));
}

#[test]
fn a_tool_is_labelled_by_its_worst_result() {
    let mut record =
        run(1, "broken", &[json!({"verdict": "pass", "tool": "t"}), json!({"verdict": "fail", "tool": "t"})]);
    assert!(summary(&record).contains("FAIL t: 1 passed, 1 failed; broke p\n"));
    record.results[1].verdict = Verdict::Skip;
    assert!(summary(&record).contains("PASS t: 1 passed, 1 skipped; skipped in p\n"));
}
