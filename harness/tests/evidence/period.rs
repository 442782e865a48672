//! The period, the gaps between its runs, and records that are given twice.

use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::fixture::Fixture;
use crate::records::flawless;

#[test]
fn a_run_outside_the_period_is_listed_and_not_counted() {
    let fixture = Fixture::new();
    let at = |time: &str| flawless().set("/started", time);
    let records = [
        at("2026-02-28T23:59:59Z").failing("egress-denied/dns-udp"),
        at("2026-03-01T00:00:00Z"),
        at("2026-03-02T23:59:59Z"),
        at("2026-03-03T00:00:00Z"),
    ];
    let bundle = fixture.bundle(&records, &["--from", "2026-03-01", "--to", "2026-03-02", "--strict"]);
    bundle.answer.exits(0).says("outside the period: 0.json").says("outside the period: 3.json");
    bundle.reports("2026-02-28T23:59:59Z").reports("FAILED");
    assert_eq!(bundle.json()["runs"].as_array().unwrap().len(), 2);

    for (flags, why) in [
        (["--from", "2026-04-01", "--to", "2026-04-02"], "none of the runs started in the period"),
        (["--from", "2026-04-02", "--to", "2026-04-01"], "before it begins"),
        (["--from", "01/03/2026", "--to", "2026-04-01"], "year-month-day"),
        (["--from", "2026-02-30", "--to", "2026-04-01"], "a day that exists"),
    ] {
        fixture.bundle(&records, &flags).answer.exits(2).says(why);
    }
    fixture.bundle(&[at("yesterday")], &[]).answer.exits(2).says("0.json does not say when it started");
    assert_eq!(fixture.shell("ls -A").text, "0.json\n1.json\n2.json\n3.json\nb1\n", "a refusal leaves nothing");
}

#[test]
fn gaps_reach_to_the_ends_of_the_period_and_a_partial_run_closes_none() {
    let filtered = flawless().on("2026-03-07").set("/filters", json!(["x"]));
    let records = [flawless().on("2026-03-03"), flawless().on("2026-03-04"), filtered, flawless().on("2026-03-09")];
    let bundle = Fixture::new().bundle(&records, &["--from", "2026-03-01", "--to", "2026-03-11"]);
    bundle.answer.says("Stretches of over 1d 12h with no whole run: 3, the longest 4d 22h 58m 20s.");
}

#[test]
fn a_copy_counts_once_and_two_versions_of_a_run_meet_nothing() {
    let fixture = Fixture::new();
    fixture.write("pretty.json", format!("{:#}", flawless().0));
    let copied = fixture.bundle(&[flawless(), flawless()], &["pretty.json"]);
    copied.answer.exits(0).says("copy of another: 0.json").says("Of 1 run:");
    assert_eq!(copied.file(copied.json()["runs"][0]["file"].as_str().unwrap()), fixture.read("pretty.json"));

    let versions = fixture.bundle(&[flawless(), flawless().erring("egress-denied/dns-udp")], &["--strict"]);
    versions.answer.exits(3).says("another record of the same run differs").says("0 met");
}

#[test]
fn hundreds_of_nights_make_one_row_each_and_one_setup() {
    let first = humantime::parse_rfc3339("2025-01-01T02:00:00Z").unwrap();
    let night = |number: u64| -> SystemTime { first + Duration::from_secs(number * 24 * 60 * 60) };
    let usual = flawless().skipping("writes-confined/chmod");
    let mut records: Vec<_> = (0..200)
        .filter(|number| *number != 50)
        .map(|number| usual.clone().set("/started", humantime::format_rfc3339_seconds(night(number)).to_string()))
        .collect();
    records[99] = records[99].clone().failing("contract/redaction");
    records.reverse();
    let fixture = Fixture::new();
    let bundle = fixture.bundle(&records, &[]);
    assert_eq!(bundle.lines("not-met"), ["logs-and-failures"]);
    bundle.reports("In R100: contract/redaction failed").reports("Met in R1–R99, R101–R199").reports("S1, of R1–R199");
    let json = bundle.json();
    assert_eq!(json["exceptions"].as_array().unwrap().len(), 2);
    let gap = json!({"from": "2025-02-19T03:01:40Z", "to": "2025-02-21T02:00:00Z", "seconds": 169_100});
    assert_eq!(json["gaps"]["longer"], json!([gap]));
    fixture.sandproof(&["verify", "b1"]).exits(3).says("all 203 files");
}

#[test]
fn a_run_whose_sandbox_did_not_start_closes_no_gap() {
    let id = "tools/search/1/writes-confined";
    let tools = flawless().only(|it| it == id).set("/command", "tools").set("/soak", json!(null)).on("2026-03-02");
    for (between, gaps) in [(tools.clone(), 0), (tools.erring(id), 1)] {
        let fixture = Fixture::new();
        let bundle = fixture.bundle(&[flawless(), between, flawless().on("2026-03-03")], &[]);
        assert_eq!(bundle.json()["gaps"]["longer"].as_array().unwrap().len(), gaps);
    }
}
