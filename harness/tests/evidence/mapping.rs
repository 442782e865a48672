//! The mapping from promises to criteria can be printed and replaced.

use serde_json::json;

use crate::fixture::Fixture;
use crate::records::flawless;

const OWN: &str = "framework = \"ISO 27001\"\n\n[[criterion]]\nid = \"A.8.20\"\nsummary = \"Réseaux\"\npromises = [\"egress-denied\"]\n";

#[test]
fn the_shipped_mapping_covers_every_promise_and_claims_no_compliance() {
    let fixture = Fixture::new();
    let bundle = fixture.bundle(&[flawless()], &[]);
    assert_eq!(fixture.sandproof(&["evidence", "--print-mapping"]).exits(0).text, bundle.file("mapping.toml"));
    for promise in bundle.json()["promises"].as_array().unwrap() {
        assert_ne!(promise["supports"], json!([]), "{promise}");
    }
    bundle.reports("CC6.1").reports("supports");
    let files = ["report.html", "report.md", "evidence.json", "mapping.toml"].map(|name| bundle.file(name));
    assert!(files.iter().all(|text| !text.to_lowercase().contains("complian")));
}

#[test]
fn a_users_mapping_replaces_it_however_it_was_saved() {
    let fixture = Fixture::new();
    fixture.write("own.toml", format!("\u{feff}{}", OWN.replace('\n', "\r\n")));
    let bundle = fixture.bundle(&[flawless()], &["--mapping", "own.toml"]);
    bundle.reports("ISO 27001").reports("Réseaux");
    assert_eq!(bundle.file("mapping.toml"), OWN);
    assert!(!bundle.file("report.html").contains("CC6"));
    let promises = &bundle.json()["promises"];
    assert_eq!([&promises[0]["supports"], &promises[1]["supports"]], [&json!([]), &json!(["A.8.20"])]);
}

#[test]
fn a_mistake_in_a_mapping_is_pointed_at() {
    let fixture = Fixture::new();
    let twice = format!("{OWN}{}", OWN.split_once('\n').unwrap().1);
    for (text, place, why) in [
        (OWN.replace("egress-denied", "egres-denied"), "own.toml:6:13", "did you mean `egress-denied`?"),
        (OWN.replace("summary", "sumary"), "own.toml:5:1", "did you mean `summary`?"),
        (OWN.replace("A.8.20", " "), "own.toml:4:6", "blank"),
        (twice, "own.toml:9:6", "listed twice"),
        ("framework = 'x'\ncriterion = []".to_owned(), "own.toml:2:13", "no criterion"),
    ] {
        fixture.write("own.toml", text);
        fixture.bundle(&[flawless()], &["--mapping", "own.toml"]).answer.exits(2).says(place).says(why);
    }
}
