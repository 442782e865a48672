//! Text from a record or a mapping stays text in everything that `evidence` writes.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::driver::code_spans::outside_code;
use crate::fixture::{Bundle, Fixture};
use crate::records::{Record, flawless};

const PIECES: &[&str] = &[
    "<script>",
    "</td>",
    "\"",
    "'",
    "&amp;",
    "]]>",
    "\0",
    "\x1b[2J",
    "\u{9b}",
    "\u{202e}",
    "\n",
    "\r",
    "::error::",
    "##[",
    "|",
    "\\",
    "**",
    "_",
    "[a](b)",
    "![",
    "@all",
    "#1",
    "www.x.example",
    "https://x.example/",
    "../",
    "- ",
    "1. ",
    " ",
    "é",
    "~~",
    "`",
];
/// It follows every hostile text, so that each can be found again.
const MARK: &str = "EVIL*";

/// Every free text of the record gets `text` in front.
fn poisoned(mut value: Value, text: &str) -> Value {
    const FIXED: [&str; 5] = ["status", "verdict", "skip", "state", "started"];
    match &mut value {
        Value::String(own) => own.insert_str(0, text),
        Value::Array(items) => items.iter_mut().for_each(|item| *item = poisoned(item.take(), text)),
        Value::Object(fields) => (fields.iter_mut())
            .filter(|(key, _)| !FIXED.contains(&key.as_str()))
            .for_each(|(_, field)| *field = poisoned(field.take(), text)),
        _ => {}
    }
    value
}

/// A bundle in which `text` reaches every section.
fn bundle(fixture: &Fixture, text: &str) -> Bundle {
    let text = &format!("{text}{MARK}");
    let eventful = flawless().waiving("egress-denied/dns-udp").accepting_a_gap_at("writes-confined/chmod");
    let eventful = eventful.set("/filters", json!(["f"])).set("/sandbox/notes", json!(["n"]));
    let whole = Record(poisoned(eventful.set("/sandbox/params", json!({text: "p"})).0, text));
    let judged = flawless()
        .with("tools/search/1/writes-confined", json!({"id": format!("tools/{text}")}))
        .with("egress-denied/raw-socket", json!({"id": format!("egress-denied/{text}"), "verdict": "fail"}))
        .set("/provenance/account/admin_groups", json!([text]))
        .set("/sandbox/name", format!("{text}builtin"));
    let quoted = json!(text).to_string();
    fixture.write(
        "own.toml",
        format!("framework = {quoted}\n[[criterion]]\nid = {quoted}\nsummary = {quoted}\npromises = ['lint']"),
    );
    let records = [whole.clone(), judged.on("2026-03-02"), whole.on("2020-01-01")];
    fixture.bundle(&records, &["--mapping", "own.toml", "--from", "2026-03-01"])
}

/// The two reports of a bundle whose text is harmless.
static PLAIN: LazyLock<[String; 2]> = LazyLock::new(|| {
    let fixture = Fixture::new();
    let plain = bundle(&fixture, "!");
    ["report.html", "report.md"].map(|name| plain.file(name))
});

proptest! {
    #![proptest_config(Config { cases: 8, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_acts_on_a_browser_a_renderer_a_terminal_or_a_log(
        pieces in Just(PIECES.to_vec()).prop_shuffle(),
        length in prop_oneof![1..4usize, Just(PIECES.len())],
    ) {
        let fixture = Fixture::new();
        let hostile = bundle(&fixture, &pieces[..length].concat());
        let [html, markdown, json] = ["report.html", "report.md", "evidence.json"].map(|name| hostile.file(name));
        for text in [&html, &markdown, &json, &hostile.answer.text] {
            prop_assert!(text.contains(MARK) && !text.contains("##["));
            prop_assert!(!text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{text}");
            prop_assert!(text.lines().all(|line| !line.trim_start().starts_with("::")));
        }
        let marks = |page: &str, marks: &[char]| marks.iter().map(|mark| page.matches(*mark).count()).collect::<Vec<_>>();
        prop_assert_eq!(marks(&html, &['<', '>', '"']), marks(&PLAIN[0], &['<', '>', '"']));
        prop_assert_eq!(marks(&markdown, &['\n', '|']), marks(&PLAIN[1], &['\n', '|']));
        for line in markdown.lines() {
            prop_assert!(!outside_code(line).contains("EVIL"), "{line}");
        }
        fixture.sandproof(&["verify", "b1"]).exits(3);
    }
}
