//! What a comparison says of each promise, and of the changes between two runs.

use sandproof_reports::{Comparison, Reference, RunRecord, Trend};
use serde_json::{Value, json};

use crate::records::{known, run, uncoloured, verdict};

/// A corpus of two cases, with the digest that the made-up records have.
fn reference() -> Reference<'static> {
    let sources = [("p/case-0", "attempt = [\"first <one>\"]"), ("p/case-1", "second")].into();
    Reference { digest: "sha256:00ff", promises: vec![("p", "all is well")], sources }
}

fn checked(status: &str, results: &[Value]) -> RunRecord {
    let mut record = RunRecord { command: "check".into(), ..run(0, status, results) };
    record.corpus.cases = 2;
    record
}

fn held() -> RunRecord {
    checked("held", &[verdict("pass"), verdict("pass")])
}

fn edited(mut record: RunRecord, edit: impl FnOnce(&mut RunRecord)) -> RunRecord {
    edit(&mut record);
    record
}

fn other(record: RunRecord) -> RunRecord {
    edited(record, |it| it.sandbox.name = "other".into())
}

/// The terminal's text, the two Markdown forms and the page.
fn rendered(runs: &[RunRecord], only_differences: bool) -> [String; 4] {
    let reference = reference();
    let comparison = Comparison::new(runs, &reference).only_differences(only_differences);
    [uncoloured(&comparison.terminal()), comparison.markdown(), comparison.matrix(), comparison.html()]
}

#[test]
fn only_a_promise_that_was_measured_whole_and_passed_is_shown_as_held() {
    let (pass, skip) = (verdict("pass"), verdict("skip"));
    let gap = json!({"verdict": "skip", "gap": "g"});
    let accepted = serde_json::from_value(json!([{"name": "g", "accepted": true, "meaning": "", "fix": ""}])).unwrap();
    let half = |filter: &str| RunRecord { filters: vec![filter.into()], ..checked("held", &[verdict("pass")]) };
    let foreign = |record| edited(record, |it| it.corpus.digest = "sha256:1234".into());
    let unclaimed = |record| edited(record, |it| it.promises[0].claimed = false);
    let broken = checked("broken", &[pass.clone(), verdict("fail")]);
    for (record, words, figure, symbol) in [
        (held(), "✓ held", "2 passed", "✓"),
        (checked("held", &[pass.clone(), skip.clone()]), "✓ held", "1 passed", "✓"),
        (RunRecord { filters: vec!["--promise p".into()], ..foreign(held()) }, "✓ held", "2 passed", "✓"),
        (RunRecord { filters: vec!["case".into()], ..held() }, "✓ held", "2 passed", "✓"),
        (broken.clone(), "✗ BROKEN", "1 of 2 failed", "**✗&nbsp;1**"),
        (
            checked("broken", &[pass.clone(), known("fail", "active")]),
            "✗ broken, known",
            "1 of 2 failed",
            "**✗&nbsp;1**",
        ),
        (checked("partial", &[pass.clone(), gap.clone()]), "◐ partial", "1 gap", "◐"),
        (
            RunRecord { gaps: accepted, ..checked("partial", &[pass.clone(), gap.clone()]) },
            "◐ partial",
            "1 accepted gap",
            "◐",
        ),
        (checked("partial", &[pass.clone(), verdict("error")]), "◐ partial", "1 error", "◐"),
        (half("case-0"), "◐ partial", "filtered", "◐"),
        (foreign(half("case-0")), "◐ partial", "filtered", "◐"),
        (RunRecord { complete: false, ..held() }, "◐ partial", "interrupted", "◐"),
        (RunRecord { command: "tools".into(), ..held() }, "◐ partial", "corpus not run", "◐"),
        (
            RunRecord { filters: vec!["case-0".into()], ..checked("unmeasured", std::slice::from_ref(&gap)) },
            "? not measured",
            "1 gap",
            "?",
        ),
        (checked("unmeasured", &[skip.clone(), skip]), "? not measured", "2 skipped", "?"),
        (RunRecord { promises: Vec::new(), ..checked("held", &[]) }, "? not measured", "not run", "?"),
        (unclaimed(held()), "not claimed (✓)", "2 passed", "(✓)"),
        (unclaimed(broken), "not claimed (✗)", "1 of 2 failed", "(✗)"),
        // Records whose status their own results do not bear out.
        (checked("held", &[pass.clone(), verdict("fail")]), "✗ BROKEN", "1 of 2 failed", "**✗&nbsp;1**"),
        (checked("held", &[pass, gap]), "◐ partial", "1 gap", "◐"),
        (checked("held", &[verdict("pass")]), "◐ partial", "cases missing", "◐"),
        (foreign(checked("held", &[verdict("pass")])), "◐ partial", "cases missing", "◐"),
        (checked("held", &[]), "? not measured", "not run", "?"),
    ] {
        let [terminal, markdown, matrix, html] = rendered(&[other(held()), record], false);
        let row = |text: &str, start| text.lines().find(|line| line.starts_with(start)).unwrap().to_owned();
        assert!(row(&terminal, "p ").ends_with(&format!("  {words}")), "{words}: {terminal}");
        assert!(
            row(&markdown, "| `p`").replace("**", "").ends_with(&format!("| {words}<br><sub>{figure}</sub> |")),
            "{markdown}"
        );
        assert_eq!(row(&matrix, "| `p`"), format!("| `p` | ✓ | {symbol} |"));
        assert!(html.replace("&nbsp;", " ").contains(&format!("#promise.p.1\">{words}<small>{figure}<")), "{html}");
    }
}

#[test]
fn a_pass_that_is_no_longer_measured_is_never_no_regression() {
    use Trend::{NoRegression, Regressed, Unproved};
    let with =
        |second: Option<Value>| checked("held", &[verdict("pass")].into_iter().chain(second).collect::<Vec<_>>());
    let [pass, fail, error, skip] = ["pass", "fail", "error", "skip"].map(|word| with(Some(verdict(word))));
    let (missing, excused) = (with(None), with(Some(known("fail", "active"))));
    let interrupted = RunRecord { complete: false, ..held() };
    let twice = edited(held(), |it| it.results.insert(0, fail.results[1].clone()));
    let lint = |id: &str, verdict: &str| with(Some(json!({"id": id, "promise": "lint", "verdict": verdict})));
    let (finding, clean, elsewhere) =
        (lint("lint/a/x", "fail"), lint("lint/a/all", "pass"), lint("lint/b/all", "pass"));
    for (before, after, trend, says) in [
        (&pass, &pass, NoRegression, "NO REGRESSION"),
        (&fail, &fail, NoRegression, "1 result failed in both runs"),
        (&fail, &pass, NoRegression, "p/case-1: fail, now pass"),
        (&skip, &pass, NoRegression, "1 result newly measured and passed"),
        (&fail, &skip, NoRegression, "these are not fixes"),
        (&finding, &clean, NoRegression, "1 result fixed"),
        (&finding, &elsewhere, NoRegression, "these are not fixes"),
        (&pass, &fail, Regressed, "p/case-1: pass, now fail"),
        (&pass, &excused, Regressed, "known failure: upstream bug"),
        (&missing, &fail, Regressed, "p/case-1: no result, now fail"),
        (&pass, &twice, Regressed, "p/case-1: pass, now fail"),
        (&clean, &finding, Regressed, "lint/a/x: no result, now fail"),
        (&pass, &skip, Unproved, "p/case-1: pass, now skip"),
        (&pass, &error, Unproved, "p/case-1: pass, now error"),
        (&pass, &missing, Unproved, "p/case-1: pass, now no result"),
        (&clean, &missing, Unproved, "lint/a/all: pass, now no result"),
        (&pass, &interrupted, Unproved, "a run was interrupted"),
        (&interrupted, &pass, Unproved, "a run was interrupted"),
        (&checked("unmeasured", &[]), &pass, Unproved, "0 results passed in both runs"),
    ] {
        let runs = [before.clone(), after.clone()];
        assert_eq!(Comparison::new(&runs, &reference()).trend(), Some(trend), "{says}");
        let [terminal, markdown, _, html] = rendered(&runs, true);
        for text in [terminal, markdown, html] {
            assert!(text.contains(says) && text.contains("NO REGRESSION") == (trend == NoRegression), "{says}: {text}");
        }
    }
    assert_eq!(Comparison::new(&[held(), other(held())], &reference()).trend(), None);
}

#[test]
fn every_format_warns_when_the_runs_are_not_like_for_like() {
    type Edit = fn(&mut RunRecord);
    let edits: [(Edit, &str); 8] = [
        (|it| it.corpus.digest.push('0'), "The corpus differs"),
        (|it| it.host.kernel.push('1'), "The hosts differ"),
        (|it| it.host.root = true, "The hosts differ"),
        (|it| it.harness.push('1'), "The versions of sandproof differ"),
        (|it| it.filters.push("x".into()), "A filtered run"),
        (|it| it.complete = false, "An interrupted run"),
        (|it| it.started = "2020-01-01T00:00:00Z".into(), "it started later"),
        (|it| drop(it.sandbox.params.insert("image".into(), "debian".into())), "The adapter or its parameters changed"),
    ];
    for (edit, warning) in edits {
        assert!(
            rendered(&[held(), edited(held(), edit)], false).iter().all(|text| text.contains(warning)),
            "{warning}"
        );
        assert!(rendered(&[held(), held()], false).iter().all(|text| !text.contains(warning)), "{warning}");
    }
}

#[test]
fn only_differences_keeps_a_promise_that_other_cases_broke() {
    let [first, second] = [["fail", "pass"], ["pass", "fail"]].map(|words| checked("broken", &words.map(verdict)));
    let shows = |runs: &[RunRecord]| rendered(runs, true)[2].contains("| `p` |");
    assert!(shows(&[first.clone(), other(second)]) && shows(&[first.clone(), other(held())]));
    let alike = [first.clone(), other(first)];
    assert!(!shows(&alike) && rendered(&alike, true)[0].contains("Left out: 1 promise on which the runs agree."));
}

#[test]
fn a_source_is_called_the_runs_own_only_if_the_digests_agree() {
    let [.., own] = rendered(&[held(), other(held())], false);
    assert!(own.contains("Source, as it was run") && own.contains("first &lt;one&gt;") && !own.contains("may not be"));
    let foreign =
        edited(other(held()), |it| (it.corpus.digest, it.results[0].tried) = ("x".into(), vec!["its step".into()]));
    let [.., page] = rendered(&[held(), foreign], false);
    assert!(
        !page.contains("as it was run")
            && page.contains("the corpus was another for other.")
            && page.contains("its step")
    );
}
