//! cosign and OpenSSL accept the signature, by the very commands that the manual gives.

use crate::driver::{have, works};
use crate::fixture::{Answer, Fixture};
use crate::tampering::signed;

/// Runs the manual's block of commands that has `word`, on the bundle in `b1`.
fn manual(fixture: &Fixture, word: &str) -> Answer {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/evidence.md")).unwrap();
    let block = page.split("\n\n").find(|block| block.starts_with("    ") && block.contains(word)).unwrap();
    fixture.shell(&format!("rm -rf evidence; cp -R b1 evidence; export HOME=$PWD\n{block}"))
}

/// Makes the statement say that everything passed, under the old signature.
fn change_statement(fixture: &Fixture) {
    fixture
        .shell(
            r#"old=$(sed -n 's/.*"payload": "\(.*\)".*/\1/p' b1/attestation.dsse.json)
        new=$(printf %s "$old" | openssl base64 -d -A | sed s/FAILED/PASSED/ | openssl base64 -A)
        sed "s|$old|$new|" b1/attestation.dsse.json > edited; mv edited b1/attestation.dsse.json"#,
        )
        .exits(0);
}

#[test]
fn cosign_accepts_the_bundle_and_rejects_a_changed_file_or_statement() {
    let Some(fixture) = signed().filter(|_| have("cosign in PATH", works("cosign", &["version"]))) else { return };
    let check = || manual(&fixture, "cosign verify-blob-attestation");
    check().exits(0).says("Verified OK");
    let report = fixture.read("b1/report.html");
    fixture.write("b1/report.html", report.replace("NOT MET", "MET"));
    check().exits(1).says("no matching subject digest");
    fixture.write("b1/report.html", report);
    change_statement(&fixture);
    check().exits(1).says("signature");
}

#[test]
fn openssl_accepts_the_bundle_and_rejects_a_changed_file_or_statement() {
    let Some(fixture) = signed().filter(|_| have("jq", works("jq", &["--version"]))) else { return };
    let check = || manual(&fixture, "openssl pkeyutl");
    check().exits(0).says("Signature Verified Successfully").says("report.html: OK");
    let statement: serde_json::Value = serde_json::from_str(&fixture.read("statement.json")).unwrap();
    assert_eq!(statement["_type"], "https://in-toto.io/Statement/v1");
    assert_eq!(statement["predicate"]["failedTests"][0], "tmpdir-and-cache");
    assert_eq!(statement["predicate"]["configuration"][0]["name"], "mapping.toml");
    fixture.write("b1/report.html", "");
    check().exits(1).says("report.html: FAILED");
    change_statement(&fixture);
    check().exits(1).says("Signature Verification Failure");
}
