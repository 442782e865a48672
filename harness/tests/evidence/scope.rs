//! `evidence --scope`: whose report it is, which runs count, and that no failure can be hidden.

use serde_json::{Value, json};

use crate::driver::{have, works};
use crate::fixture::{Bundle, Fixture};
use crate::records::{Record, flawless};

const HEAD: &str = "company = 'Acme'\nsystem = 'Helpdesk agent'\nowner = 'Head of platform'\npreparer = 'Compliance'\n";
const MAIN: &str = "[production]\nbranches = ['main']\n";
const NO_MAC: &str = "[[not_applicable]]\nline = 'macos'\nreason = 'We run only Linux.'\n";
const DNS: &str = "egress-denied/dns-udp";

/// A gate on Linux, on that day of March, of a commit of its own.
fn run(day: u8, branch: &str, event: &str) -> Record {
    let record = flawless().on(&format!("2026-03-{day:02}")).set("/host/os", "linux");
    let record = record.set("/provenance/commit", format!("{day:02}").repeat(19) + "ab");
    record.set("/provenance/branch", branch).set("/provenance/event", event)
}

fn on_main(day: u8) -> Record {
    run(day, "main", "push")
}

fn scoped(fixture: &Fixture, scope: &[&str], records: &[Record]) -> Bundle {
    fixture.write("scope.toml", [HEAD, &scope.concat()].concat());
    fixture.bundle(records, &["--scope", "scope.toml", "--strict"])
}

/// Each exception's id, first run and next pass.
fn episodes(bundle: &Bundle) -> Value {
    let json = bundle.json();
    let all = json["scope"]["exceptions"].as_array().unwrap();
    all.iter().map(|it| json!([it["id"], it["runs"][0], it["next_passed_in"]])).collect()
}

fn first_page(bundle: &Bundle) -> String {
    bundle.file("report.md").split("\n---\n").next().unwrap().to_owned()
}

#[test]
fn a_linux_firm_with_a_blocked_pull_request_passes_only_with_a_scope() {
    let (fixture, records) = (Fixture::new(), [on_main(1), run(2, "feature", "pull_request").failing(DNS), on_main(3)]);
    let plain = fixture.bundle(&records, &["--strict"]);
    plain.answer.exits(1);
    assert!(plain.json().get("scope").is_none() && !plain.folder.join("runs.csv").exists());
    scoped(&fixture, &[MAIN], &records).answer.exits(3);

    let bundle = scoped(&fixture, &[MAIN, NO_MAC], &records);
    bundle.answer.exits(0).says("NOT APPLICABLE").says("By the company's word: We run only Linux.");
    assert_eq!(bundle.json()["scope"]["failed_changes"], json!([{"run": 2, "results": [DNS], "kept_out_in": 3}]));
    assert_eq!((episodes(&bundle), bundle.lines("met").len()), (json!([]), 9));
    bundle.reports("The control at work").reports(DNS);
    let page = first_page(&bundle);
    for words in ["Acme", "Helpdesk agent", "Head of platform", "Compliance", "We run only Linux.", "control at work"] {
        assert!(page.contains(words), "{words}: {page}");
    }
}

#[test]
fn the_printed_scope_works_as_it_is_and_with_its_examples() {
    let fixture = Fixture::new();
    let printed = fixture.sandproof(&["evidence", "--print-scope"]).exits(0).text.clone();
    let records = [on_main(1), run(2, "main", "schedule").failing(DNS)];
    fixture.write("scope.toml", &printed);
    assert_eq!(fixture.bundle(&records, &["--scope", "scope.toml"]).file("scope.toml"), printed);
    let is_example = |line: &&str| line.starts_with("[[") || line.split_whitespace().nth(1) == Some("=");
    let lines: Vec<_> =
        printed.lines().map(|line| line.strip_prefix("# ").filter(is_example).unwrap_or(line)).collect();
    fixture.write("scope.toml", format!("\u{feff}{}", lines.join("\r\n")));
    fixture.bundle(&records, &["--scope", "scope.toml"]).reports("SEC-142").reports("only on Linux");
}

#[test]
fn a_declared_line_is_never_met_and_hides_no_failure() {
    let (fixture, no_egress) = (Fixture::new(), "[[not_applicable]]\nline = 'egress'\nreason = 'r'\n");
    let declared = scoped(&fixture, &[no_egress], &[on_main(1)]);
    let report = declared.file("report.md");
    let details = report.split("Default-deny egress: ").nth(1).unwrap().split("\n#").next().unwrap();
    assert!(!declared.lines("met").contains(&"egress".to_owned()) && !details.contains("MET"), "{details}");
    let waived = scoped(&fixture, &[no_egress, NO_MAC], &[on_main(1).waiving(DNS)]);
    waived.answer.exits(1);
    assert_eq!((waived.lines("not-met"), episodes(&waived)), (vec!["egress".to_owned()], json!([[DNS, 1, null]])));

    let lines = fixture.bundle(&[flawless()], &[]).lines("met");
    let all: String = lines.iter().map(|id| format!("[[not_applicable]]\nline = '{id}'\nreason = 'r'\n")).collect();
    scoped(&fixture, &[&all], &[flawless()]).answer.exits(3).says("0 met");
}

#[test]
fn a_failure_counts_wherever_it_may_have_been_in_production() {
    let merged = on_main(2).0["provenance"]["commit"].clone();
    let doubtful = [
        run(1, "gh-readonly-queue/main/pr-7", "merge_group").set("/provenance/commit", merged),
        run(1, "main", "workflow_dispatch"),
        run(1, "", "push").set("/provenance/branch", Value::Null),
        flawless().set("/host/os", "linux"),
    ];
    for record in doubtful {
        let fixture = Fixture::new();
        let bundle = scoped(&fixture, &[MAIN, "events = ['push']\n", NO_MAC], &[record.failing(DNS), on_main(2)]);
        bundle.answer.exits(1);
        assert_eq!(episodes(&bundle), json!([[DNS, 1, 2]]));
    }
}

#[test]
fn a_waived_failure_on_a_commit_that_was_merged_or_tagged_is_an_exception() {
    for released in [on_main(2), on_main(2).set("/provenance/branch", Value::Null)] {
        let queued =
            run(1, "queue", "merge_group").set("/provenance/commit", released.0["provenance"]["commit"].clone());
        let fixture = Fixture::new();
        let bundle = scoped(&fixture, &[MAIN, NO_MAC], &[queued.waiving(DNS), released, on_main(3)]);
        assert_eq!(episodes(&bundle), json!([[DNS, 1, 2]]));
    }
}

#[test]
fn a_change_of_sandbox_hides_no_failure_and_ends_none() {
    let (fixture, entry) = (Fixture::new(), format!("[[exception]]\nresult = '{DNS}'\nticket = 'SEC-9'\n"));
    let records = [on_main(1).set("/sandbox/name", "former").failing(DNS), on_main(2), on_main(3)];
    let bundle = scoped(&fixture, &[MAIN, NO_MAC, &entry], &records);
    bundle.answer.exits(1).says("1 exception in production");
    assert_eq!(episodes(&bundle), json!([[DNS, 1, null]]));
}

#[test]
fn a_pass_on_another_production_branch_does_not_end_an_exception() {
    let (fixture, both) = (Fixture::new(), "[production]\nbranches = ['main', 'release/*']\n");
    let records = [on_main(1).failing(DNS), run(2, "release/1", "push"), on_main(3)];
    assert_eq!(episodes(&scoped(&fixture, &[both], &records)), json!([[DNS, 1, 3]]));
}

#[test]
fn only_production_meets_a_line_or_ends_an_exception() {
    let (fixture, from_a_fork) = (Fixture::new(), run(2, "main", "pull_request"));
    let unmeasured = scoped(&fixture, &[MAIN, NO_MAC], &[on_main(1).erring(DNS), from_a_fork.clone()]);
    assert!(unmeasured.lines("not-measured").contains(&"egress".to_owned()));
    let others = [
        from_a_fork,
        on_main(3).set("/host/os", "macos"),
        on_main(4).erring(DNS),
        on_main(5).failing(DNS).forge(DNS, json!({"verdict": "pass"})),
    ];
    let bundle = scoped(&fixture, &[MAIN], &[&[on_main(1).failing(DNS)], &others[..]].concat());
    assert_eq!(episodes(&bundle), json!([[DNS, 1, null]]));
    assert!(first_page(&bundle).contains("Not yet"));
}

#[test]
fn a_failed_change_is_the_control_at_work_only_if_production_shows_that_it_stayed_out() {
    let unclean = [on_main(3).failing(DNS), on_main(3).erring(DNS), on_main(3).accepting_a_gap_at(DNS)];
    for later in unclean.map(|it| vec![it]).into_iter().chain([vec![]]) {
        let records = [vec![on_main(1), run(2, "feature", "push").failing(DNS)], later].concat();
        let fixture = Fixture::new();
        let bundle = scoped(&fixture, &[MAIN], &records);
        assert_eq!(bundle.json()["scope"]["failed_changes"][0]["kept_out_in"], Value::Null);
        assert!(first_page(&bundle).contains("no later test") && !first_page(&bundle).contains("control at work"));
    }
}

fn eventful() -> Vec<Record> {
    let lint = json!({"id": "lint/timeout/search", "verdict": "fail"});
    vec![
        on_main(1).failing(DNS),
        on_main(2).failing(DNS).with("lint/timeout/all", lint),
        on_main(3).set("/host/root", true),
        on_main(4).failing(DNS).failing("no-litter/after-kill"),
        run(5, "feature", "pull_request").failing("writes-confined/chmod"),
        on_main(6).failing("no-litter/after-kill"),
    ]
}

#[test]
fn each_exception_has_its_first_run_its_next_pass_and_its_response() {
    let entry = "[[exception]]\nresult = 'egress-*'\nfirst_seen = 2026-03-04\nticket = 'SEC-7'\nnote = \"\"\"Two\n lines\"\"\"\n";
    let fixture = Fixture::new();
    let bundle = scoped(&fixture, &[MAIN, entry], &eventful());
    let expected = json!([
        [DNS, 1, 3],
        ["lint/timeout/search", 2, 3],
        ["account", 3, 4],
        [DNS, 4, 6],
        ["no-litter/after-kill", 4, null]
    ]);
    assert_eq!(episodes(&bundle), expected);
    let all = &bundle.json()["scope"]["exceptions"];
    assert_eq!(json!([all[0]["ticket"], all[3]["ticket"], all[3]["note"]]), json!([null, "SEC-7", "Two lines"]));
    assert_eq!(
        json!([all[0]["first_seen"], all[0]["next_passed"]]),
        json!(["2026-03-01T02:00:00Z", "2026-03-03T02:00:00Z"])
    );
    bundle.reports("5 exceptions in production").reports("and 2 more").reports("SEC-7");

    let page = first_page(&bundle).to_lowercase();
    let words: Vec<_> = page.split(|c: char| !c.is_alphabetic()).map(|word| word.trim_end_matches('s')).collect();
    for ours in
        "promise probe witne corpu gap waiver adapter registry soak fuse gate lint egre decoy zombie root".split(' ')
    {
        assert!(!words.contains(&ours), "{ours}: {page}");
    }
}

#[test]
fn an_entry_that_matches_nothing_or_too_much_is_an_error_and_no_bundle_is_written() {
    let entry = |result: &str, more: &str| format!("{MAIN}[[exception]]\nresult = '{result}'\n{more}\n");
    let mistakes = [
        (entry("egress-denied/dns-upd", "note = 'n'"), "matches no failure in production"),
        (entry("writes-confined/chmod", "note = 'n'"), "matches no failure in production"),
        (entry(DNS, "note = 'n'\nfirst_seen = '2026-03-02'"), "was first seen at 2026-03-01"),
        (entry(DNS, "note = 'n'\nfirst_seen = '03/04/2026'"), "not a date"),
        (entry(DNS, "note = 'n'"), "failed again at 2026-03-04"),
        (entry("account", ""), "says nothing"),
        (entry("account", "note = ' '"), "blank"),
        (entry("account", "note = 'n'\n[[exception]]\nresult = 'acc*'\nnote = 'm'"), "an earlier entry"),
        ("[production]\nbranches = ['main', 'relase']".into(), "no run of the period has this branch"),
        ("[production]\nevents = ['psuh']".into(), "no run of the period has this event"),
        ("[production]\nbranches = ['feature']".into(), "no run of the period stands for production"),
        (NO_MAC.replace("macos", "macOS"), "`macos`"),
        (NO_MAC.repeat(2), "listed twice"),
        ("auditor = 'x'".into(), "auditor"),
    ];
    for (scope, message) in mistakes {
        let fixture = Fixture::new();
        let bundle = scoped(&fixture, &[&scope], &eventful());
        bundle.answer.exits(2).says(message);
        assert!(!bundle.folder.exists());
    }
}

#[test]
fn the_scope_and_the_sample_are_signed() {
    let Some(fixture) = Fixture::with_keys() else { return };
    fixture.write("scope.toml", HEAD);
    for (bundle, file) in [("b1", "scope.toml"), ("b2", "runs.csv")] {
        fixture.bundle(&[flawless()], &["--scope", "scope.toml", "--key", "key.pem"]).answer.exits(0);
        fixture.sandproof(&["verify", bundle, "--key", "public.pem"]).exits(0).says("the company's own scope");
        fixture.write(&format!("{bundle}/{file}"), "other");
        fixture.sandproof(&["verify", bundle, "--key", "public.pem"]).exits(1).says(file);
    }
}

#[test]
fn texts_stay_text_in_the_sample_and_the_reports() {
    let (fixture, hostile) = (Fixture::new(), "=HYPERLINK(\"x\"),<script>\n|");
    let reason = format!("[[not_applicable]]\nline = 'macos'\nreason = {}\n", json!(hostile));
    let bundle = scoped(&fixture, &[MAIN, &reason], &[on_main(1), run(2, hostile, "1.10").failing(DNS)]);
    assert!(!bundle.file("report.html").contains("<script"));
    if have("python3", works("python3", &["-V"])) {
        let read = "import csv; print([(it['Run'], it['Branch'], it['Event']) for it in csv.DictReader(open('b1/runs.csv', encoding='utf-8-sig'))])";
        fixture.write("read.py", read);
        let rows = r#"[('R1', 'main', 'push'), ('R2', '\'=HYPERLINK("x"),<script>\\n|', "'1.10")]"#;
        fixture.shell("python3 read.py").exits(0).says(rows);
    }
}

#[test]
fn a_browser_prints_the_first_page_on_one_sheet() {
    if !have("chromium and pdftotext", works("chromium", &["--version"]) && works("pdftotext", &["-v"])) {
        return;
    }
    let fixture = Fixture::new();
    let entry =
        format!("[[exception]]\nresult = 'no-litter/*'\nticket = 'SEC-7'\nnote = '{}'\n", "Some words. ".repeat(12));
    scoped(&fixture, &[MAIN, NO_MAC, &entry], &eventful()).answer.exits(1);
    let browser = "chromium --headless --no-sandbox --user-data-dir=profile --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND'";
    let print =
        format!("{browser} --no-pdf-header-footer --print-to-pdf=report.pdf b1/report.html; pdftotext report.pdf");
    fixture.shell(&print).exits(0);
    let text = fixture.read("report.txt");
    let sheets: Vec<_> = text.split('\u{c}').collect();
    assert!(sheets[0].contains("Acme") && sheets[0].contains("Proposed changes"), "{}", sheets[0]);
    assert!(sheets[1].trim_start().starts_with("UNSIGNED evidence"), "{}", sheets[1]);
}
