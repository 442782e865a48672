//! `junit.xml`: one suite per promise, written so that a JUnit reader goes red exactly when the exit code is not 0.

use std::collections::BTreeMap;
use std::io;
use std::time::SystemTime;

use junit_report::{Duration, Report, TestCase, TestResult as Outcome, TestSuite};

use crate::outline::{self, Conclusion, Detail, Standing};
use crate::{RunRecord, TestResult, inert};

pub(crate) fn render(record: &RunRecord) -> io::Result<String> {
    let mut suites: BTreeMap<&str, Vec<TestCase>> = BTreeMap::new();
    for result in &record.results {
        suites.entry(&result.promise).or_default().push(case(record, result));
    }
    if let Some(case) = run_case(record, &suites) {
        suites.entry("sandproof").or_default().push(case);
    }
    let mut report = Report::new();
    report.add_testsuites(suites.into_iter().map(|(name, cases)| suite(record, name, cases)));
    let mut xml = Vec::new();
    report.write_xml(&mut xml).map_err(io::Error::other)?;
    Ok(String::from_utf8(xml).map_err(io::Error::other)? + "\n")
}

fn suite(record: &RunRecord, name: &str, mut cases: Vec<TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(&sanitise(name));
    suite.package = sanitise(&record.sandbox.name);
    suite.timestamp = humantime::parse_rfc3339_weak(&record.started).unwrap_or(SystemTime::UNIX_EPOCH).into();
    for case in &mut cases {
        case.set_classname(&format!("{}.{}", suite.package, suite.name));
    }
    suite.add_testcases(cases);
    // The schema allows three decimals, and junit-report prints a sum of floats such as 1.1179999999999999.
    // A millisecond or so later there is always a time that prints short.
    while suite.time().as_seconds_f64().to_string().split_once('.').is_some_and(|(_, decimals)| decimals.len() > 3) {
        suite.testcases[0].time += Duration::MILLISECOND;
    }
    suite
}

fn case(record: &RunRecord, result: &TestResult) -> TestCase {
    let claimed = record.gates(result);
    let lapsed = result.has_lapsed();
    let reason = outline::reason(result);
    let parts = |kind, message: &str| parts(kind, message, &outline::details(result));
    let outcome = match Standing::of(result) {
        _ if lapsed && (claimed || record.exit_code == 1) => failure(parts("known-failure-lapsed", &reason)),
        Standing::Pass => Outcome::Success,
        Standing::Skip => skipped(parts("skip", &reason)),
        Standing::Known => skipped(parts("known-failure", &reason)),
        Standing::Fail if claimed => failure(parts("fail", &reason)),
        Standing::Error if claimed => error(parts("error", &reason)),
        Standing::Fail => skipped(parts("not-claimed", &format!("failed, but the promise is not claimed: {reason}"))),
        Standing::Error => skipped(parts("not-claimed", &format!("error, but the promise is not claimed: {reason}"))),
    };
    let time = Duration::milliseconds(result.duration_ms.min(u32::MAX.into()) as i64);
    let system_out = result.escape.then(|| sanitise(&reason));
    TestCase { result: outcome, system_out, ..TestCase::success(&sanitise(&result.id), time) }
}

/// A test case for the run itself, if it is incomplete or no other case explains its exit code.
fn run_case(record: &RunRecord, suites: &BTreeMap<&str, Vec<TestCase>>) -> Option<TestCase> {
    let shown = |is: fn(&TestCase) -> bool| suites.values().flatten().any(is);
    let explained = match record.exit_code {
        0 => true,
        1 => shown(TestCase::is_failure),
        3 => shown(TestCase::is_error),
        _ => false,
    };
    if explained && record.complete {
        return None;
    }
    let Conclusion { word, sentence, .. } = Conclusion::of(record);
    let gaps = record.gaps.iter().filter(|gap| !gap.accepted).flat_map(|gap| {
        let entry = outline::gap_entry(record, gap);
        [Detail { label: "gap", lines: vec![entry.text] }].into_iter().chain(entry.details)
    });
    let parts = parts("run", &format!("{word}: {sentence}"), &gaps.collect::<Vec<_>>());
    let result = if record.exit_code == 1 { failure(parts) } else { error(parts) };
    Some(TestCase { result, ..TestCase::success("sandproof/run", Duration::ZERO) })
}

/// The type, message and text of an element.
type Parts = (String, String, Option<String>);

/// The text repeats the message, because some readers show only the one and some only the other.
fn parts(kind: &str, message: &str, details: &[Detail]) -> Parts {
    let message = sanitise(message);
    let mut text = message.clone();
    for Detail { label, lines } in details.iter().filter(|detail| detail.label != "reason") {
        text.extend(lines.iter().map(|line| format!("\n{label}: {}", sanitise(line))));
    }
    (kind.into(), message, Some(text))
}

fn failure((type_, message, cause): Parts) -> Outcome {
    Outcome::Failure { type_, message, cause }
}

fn error((type_, message, cause): Parts) -> Outcome {
    Outcome::Error { type_, message, cause }
}

fn skipped((type_, message, cause): Parts) -> Outcome {
    Outcome::SkippedWithCause { type_, message, cause }
}

/// junit-report escapes markup in attributes, but passes on illegal characters and writes text as raw CDATA.
fn sanitise(text: &str) -> String {
    inert(text).replace("]]>", "]]\\>")
}
