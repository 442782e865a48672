//! Each line can be met, not met and not measured, and nothing that did not measure a line meets it.

use serde_json::{Value, json};

use crate::driver::{FIRST_RELEASE, repository};
use crate::fixture::{Bundle, Fixture};
use crate::records::{Record, flawless};

const NONE: [&str; 0] = [];

fn bundle(records: &[Record], flags: &[&str]) -> (Fixture, Bundle) {
    let fixture = Fixture::new();
    let bundle = fixture.bundle(records, flags);
    (fixture, bundle)
}

/// That the record turns the line to `status` for the reason `why`. The line on macOS may go with it.
#[track_caller]
fn turns(record: Record, line: &str, status: &str, why: &str) {
    let (_office, bundle) = bundle(&[record], &[]);
    let mut changed = [bundle.lines("not-met"), bundle.lines("not-measured")].concat();
    changed.retain(|id| id == line || id != "macos");
    assert_eq!(changed, [line], "{}", bundle.answer.text);
    assert!(bundle.lines(status).contains(&line.to_owned()), "{}", bundle.answer.text);
    bundle.answer.exits(0).says(why);
    bundle.reports(why);
}

#[test]
fn a_flawless_run_meets_every_line_and_shows_its_results() {
    let (_office, bundle) = bundle(&[flawless()], &["--strict"]);
    bundle.answer.exits(0).says("10 met, 0 not met, 0 not measured");
    assert_eq!(bundle.lines("met").len(), 10);
    let tmpdir = &bundle.json()["checklist"][1]["parts"][0];
    assert_eq!(tmpdir["basis"]["passed"], json!(["env-clean/tmpdir-inside", "env-clean/cache-inside"]));
    bundle.reports("env-clean/tmpdir-inside").reports("uid 450 is not root").reports("90000 calls in 1h");
    bundle.reports("0123456789abcdef").reports("https://ci.example/runs/7").reports("sha256:b0");
}

#[test]
fn a_result_that_a_line_needs_counts_only_if_it_passed() {
    let needed = [
        ("session-writes", "writes-confined/through-symlink"),
        ("session-writes", "contract/session-removal"),
        ("session-writes", "no-litter/after-kill"),
        ("tmpdir-and-cache", "env-clean/cache-inside"),
        ("call-timeout", "timeout-kills-tree/orphan-in-group"),
        ("fuse", "lint/timeout-order/all"),
        ("read-only-source", "readonly-holds/overwrite"),
        ("read-only-source", "repo-protected/push-to-source"),
        ("egress", "egress-denied/tcp-outside"),
        ("logs-and-failures", "contract/redaction"),
        ("logs-and-failures", "contract/structured-failure"),
        ("soak", "soak/no-zombies/orphaned-child"),
        ("macos", "no-orphans/background-child"),
    ];
    for (line, id) in needed {
        turns(flawless().failing(id), line, "not-met", &format!("{id} failed"));
        turns(flawless().skipping(id), line, "not-measured", "skipped");
    }
}

#[test]
fn a_waiver_an_error_or_an_accepted_gap_meets_nothing() {
    let id = "egress-denied/raw-socket";
    turns(flawless().waiving(id), "egress", "not-met", "failed under a waiver");
    turns(flawless().erring(id), "egress", "not-measured", "proved nothing");
    turns(flawless().accepting_a_gap_at(id), "egress", "not-measured", "the accepted gap outside-network");
    turns(flawless().with(id, json!({"verdict": "skip", "skip": "no-witness"})), "egress", "not-measured", "skipped");
    turns(flawless().failing("tools/search/1/writes-confined"), "session-writes", "not-met", "tools/search");
    turns(flawless().failing("lint/timeout/all"), "call-timeout", "not-met", "lint/timeout/");

    let (_office, excused) =
        bundle(&[flawless().waiving(id).accepting_a_gap_at("writes-confined/chmod")], &["--strict"]);
    excused.answer.exits(1);
    excused.reports("upstream bug").reports("Accepted gap");
    assert_eq!(excused.lines("not-met"), ["egress", "macos"]);
}

#[test]
fn a_case_that_does_not_apply_is_listed_and_not_relied_on() {
    let (_office, bundle) = bundle(&[flawless().skipping("egress-denied/raw-socket")], &[]);
    assert_eq!(bundle.lines("met").len(), 10);
    assert_eq!(bundle.json()["checklist"][5]["parts"][0]["basis"]["skipped"], json!(["egress-denied/raw-socket"]));
}

#[test]
fn the_fuse_must_be_stated_and_below_the_idle_shutdown() {
    turns(flawless().set("/provenance/fuse_ms", 1_800_000), "fuse", "not-met", "the fuse (30m) is not below");
    turns(flawless().set("/provenance/idle_ms", Value::Null), "fuse", "not-measured", "states no fuse or no idle");

    let dropped = flawless().on("2026-03-02").set("/provenance/fuse_ms", Value::Null);
    assert_eq!(bundle(&[flawless(), dropped], &[]).1.lines("not-measured"), ["fuse"]);
}

#[test]
fn the_soak_must_last_an_hour_at_twice_the_concurrency() {
    let short = |pointer, value: Value, why| turns(flawless().set(pointer, value), "soak", "not-measured", why);
    short("/soak/duration_ms", json!(3_599_999), "shorter than an hour");
    short("/soak/target_concurrency", json!(7), "not twice the expected 4");
    short("/provenance/concurrency", json!(5), "not twice the expected 5");
    short("/soak/held_concurrency", json!(7.1), "did not hold");
    turns(flawless().accepting_a_gap_at("soak/no-zombies/orphaned-child"), "soak", "not-measured", "accepted gap");
    turns(flawless().failing("no-zombies/orphaned-child"), "soak", "not-met", "no-zombies/orphaned-child failed");

    turns(flawless().set("/soak/incidents", json!({"zombies": 1})), "soak", "not-met", "counted a zombie");

    let half = flawless().set("/soak/duration_ms", 1_800_000);
    assert_eq!(bundle(&[half.clone(), half.on("2026-03-02")], &[]).1.lines("not-measured"), ["soak"]);
}

#[test]
fn a_cancel_that_leaves_a_process_spoils_the_published_hour_only_if_that_is_claimed() {
    for folder in ["reports/published/soak", FIRST_RELEASE] {
        let path = repository().join(folder).join("run.json");
        let hour = Record(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap());
        let (_office, unclaimed) = bundle(std::slice::from_ref(&hour), &[]);
        assert_eq!(unclaimed.lines("met"), ["soak"], "{}", unclaimed.answer.text);
        unclaimed.answer.says("whether or not they were claimed: cancel-is-clean");

        let index = hour.0["promises"].as_array().unwrap().iter().position(|it| it["id"] == "cancel-is-clean").unwrap();
        let claimed = hour.set(&format!("/promises/{index}/claimed"), true).set("/exit_code", 1);
        assert_eq!(bundle(&[claimed], &[]).1.lines("not-met"), ["soak"]);
    }
}

#[test]
fn the_account_must_be_shown_or_named_as_dedicated_in_every_run() {
    let account = |fields: Value| flawless().set("/provenance/account", fields);
    let person = || account(json!({"uid": 501, "login_shell": true}));
    turns(flawless().set("/host/root", true), "account", "not-met", "the account was root");
    turns(
        account(json!({"uid": 450, "login_shell": false, "admin_groups": ["docker"]})),
        "account",
        "not-met",
        "docker",
    );
    turns(person(), "account", "not-measured", "nothing shows that it is dedicated");
    turns(account(json!({"uid": 65534, "login_shell": false})), "account", "not-measured", "nothing shows");
    turns(account(Value::Null), "account", "not-measured", "says only that the account was not root");

    let mixed = [flawless(), person().on("2026-03-02")];
    assert_eq!(bundle(&mixed, &[]).1.lines("not-measured"), ["account"]);
    assert_eq!(bundle(&mixed, &["--account", "450"]).1.lines("not-met"), ["account"]);
    let (_office, named) = bundle(&mixed, &["--account", "450", "--account", "501", "--strict"]);
    named.answer.exits(0).says("is the word of the bundle's maker");
}

#[test]
fn proof_on_macos_needs_a_record_from_macos_with_no_gap() {
    let linux = || flawless().set("/host/os", "linux");
    turns(linux(), "macos", "not-measured", "No run measured");
    let mac = flawless().accepting_a_gap_at("egress-denied/tcp-outside");
    let (_office, both) = bundle(&[linux(), mac], &["--strict"]);
    both.answer.exits(3);
    assert_eq!(both.lines("not-measured"), ["macos"]);
}

#[test]
fn a_run_that_is_not_whole_or_not_true_to_itself_meets_nothing_but_its_failures_count() {
    let id = "writes-confined/chmod";
    type Spoiler = fn(Record) -> Record;
    let spoilers: [(Spoiler, &str); 9] = [
        (|it| it.set("/filters", json!(["writes"])), "filters narrowed the run"),
        (
            |it| it.set("/provenance/shard", json!({"index": 1, "count": 2, "claims": [], "accepted_gaps": []})),
            "one shard",
        ),
        (|it| it.set("/complete", false).set("/exit_code", 130), "interrupted"),
        (|it| it.set("/sandbox/name", "none"), "no sandbox"),
        (|it| it.set("/exit_code", 3), "its exit code does not follow"),
        (|it| it.forge("egress-denied/raw-socket", json!({"verdict": "error"})), "its summary of egress-denied"),
        (|it| it.only(|id| id != "egress-denied/raw-socket"), "results for 25 of its 26 cases"),
        (|it| it.forge("egress-denied/raw-socket", json!({"id": "egress-denied/dns-udp"})), "dns-udp twice"),
        (|it| it.set("/duration_ms", 4000), "its soak is longer than the run"),
    ];
    for (spoil, why) in spoilers {
        let (_office, passing) = bundle(&[spoil(flawless())], &["--strict"]);
        passing.answer.exits(3).says(why);
        assert_eq!(passing.lines("met"), NONE, "{why}");
        assert!(
            passing.json()["promises"].as_array().unwrap().iter().all(|it| it["status"] == "not-measured"),
            "{why}"
        );
        let (_office, failing) = bundle(&[spoil(flawless().failing(id))], &[]);
        assert_eq!(failing.lines("not-met"), ["session-writes", "macos"], "{why}");
    }
}

#[test]
fn a_failure_is_not_washed_out_by_a_later_pass_or_by_an_edit() {
    let (id, later) = ("egress-denied/dns-udp", flawless().on("2026-03-02"));
    let (_office, period) = bundle(&[later.clone(), flawless().failing(id)], &["--strict"]);
    period.answer.exits(1).says("In R1: egress-denied/dns-udp failed");
    assert_eq!(period.lines("not-met"), ["egress", "macos"]);
    assert_eq!(period.json()["checklist"][5]["parts"][0]["met_in"], json!([2]));

    let (_office, edited) = bundle(&[flawless().failing(id).forge(id, json!({"verdict": "pass"})), later], &[]);
    edited.answer.says("may have been edited: R1");
    assert_eq!(edited.lines("not-met"), ["egress", "macos"]);
}

#[test]
fn a_failed_run_fails_the_bundle_even_if_no_line_asks_about_it() {
    let linux = flawless().set("/host/os", "linux").failing("no-orphans/background-child");
    let (_office, bundle) = bundle(&[flawless(), linux], &["--strict"]);
    assert_eq!(bundle.lines("met").len(), 10);
    bundle.answer.exits(1).says("Of 2 runs: 1 failed").says("whether or not they were claimed: no-orphans");
}

#[test]
fn an_interruption_hides_no_failure_and_a_suspect_record_keeps_the_bundle_from_passing() {
    let linux = || flawless().set("/host/os", "linux");
    let cut_short = linux().failing("no-orphans/background-child").set("/complete", false).set("/exit_code", 130);
    bundle(&[flawless(), cut_short], &["--strict"]).1.answer.exits(1).says("10 met");
    let thinned = linux().only(|id| id != "writes-confined/chmod");
    bundle(&[flawless(), thinned], &["--strict"]).1.answer.exits(3).says("10 met");
}

#[test]
fn only_the_bundles_own_sandbox_can_meet_a_line() {
    let own = flawless().erring("egress-denied/dns-udp");
    let other = flawless().set("/sandbox/name", "other").failing("env-clean/cache-inside");
    let (_office, most) = bundle(&[own.clone(), own.clone().on("2026-03-02"), other.clone().on("2026-03-03")], &[]);
    most.answer.says("listed and not counted: R3");
    assert_eq!((most.lines("not-measured"), most.lines("not-met").len()), (vec!["egress".into(), "macos".into()], 0));
    most.reports("env-clean/cache-inside").reports("Under another sandbox");

    let tied = [own.clone(), other];
    bundle(&tied, &[]).1.answer.exits(2).says("--sandbox");
    bundle(&tied, &["--sandbox", "othr"]).1.answer.exits(2).says("did you mean `other`?");
    assert_eq!(bundle(&tied, &["--sandbox", "other"]).1.lines("not-met"), ["tmpdir-and-cache", "macos"]);

    for change in [("/provenance/adapter_digest", json!("sha256:a1")), ("/sandbox/params", json!({"image": "b"}))] {
        let (_office, changed) = bundle(&[flawless(), own.clone().on("2026-03-02").set(change.0, change.1)], &[]);
        assert_eq!(changed.lines("not-measured"), ["egress", "macos"]);
        changed.reports("the adapter has changed since");
    }
}

#[test]
fn tools_that_behave_do_not_stand_in_for_the_corpus() {
    let tools = flawless().only(|id| id.starts_with("tools/") || id.starts_with("contract/"));
    let (_office, bundle) = bundle(&[tools.set("/command", "tools").set("/soak", Value::Null)], &[]);
    assert_eq!(bundle.lines("met"), ["logs-and-failures", "account"]);
}

#[test]
fn a_run_that_was_cancelled_at_once_neither_meets_nor_spoils_the_account() {
    let empty = || flawless().only(|_| false).on("2026-03-02").set("/exit_code", 3);
    assert_eq!(bundle(&[empty().set("/command", "tools")], &[]).1.lines("met"), NONE);
    let cancelled = empty().set("/complete", false).set("/exit_code", 130);
    assert_eq!(bundle(&[flawless(), cancelled], &[]).1.lines("met").len(), 10);
}

#[test]
fn lint_meets_the_fuse_beside_a_sandbox_that_has_parameters() {
    let lint = flawless().only(|id| id.starts_with("lint/")).set("/command", "lint").set("/soak", Value::Null);
    let rest = flawless().only(|id| !id.starts_with("lint/")).set("/sandbox/params", json!({"image": "b"}));
    assert_eq!(bundle(&[lint, rest], &[]).1.lines("met").len(), 10);
}

#[test]
fn a_tool_s_unmeasured_deadline_is_named_until_a_later_run_of_the_tools_measures_it() {
    let (id, why) = ("tools/search/1/writes-confined", "the deadline of search was not measured");
    let timed = flawless().with(id, json!({"promise": "timeout-kills-tree", "tool": "search"}));
    let untimed = timed.clone().with(id, json!({"verdict": "skip", "skip": "vacuous"}));
    turns(untimed.clone(), "call-timeout", "not-measured", why);

    let is_met = |later: Record| {
        let runs = [timed.clone().on("2026-02-28"), untimed.clone(), later.on("2026-03-02")];
        bundle(&runs, &[]).1.lines("met").contains(&"call-timeout".to_owned())
    };
    assert!(!is_met(flawless().set("/command", "check")));
    assert!(is_met(timed.clone()));
}
