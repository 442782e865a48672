//! `verify` names every file that is not as it was signed.

use crate::fixture::Fixture;
use crate::records::flawless;

/// With a signed bundle in `b1`.
pub(crate) fn signed() -> Option<Fixture> {
    Fixture::with_keys().inspect(|fixture| {
        fixture.bundle(&[flawless().failing("env-clean/cache-inside")], &["--key", "key.pem"]).answer.exits(0);
    })
}

/// Shell functions: the statement of the bundle in `copy`, and an envelope for `statement.json` under the real key.
const FORGING: &str = r#"
field() { sed -n "s/.*\"$1\": \"\(.*\)\".*/\1/p" copy/attestation.dsse.json; }
statement() { field payload | openssl base64 -d -A; }
envelope() {
    printf '{"payloadType": "application/vnd.in-toto+json", "payload": "%s", "signatures": [{"sig": "%s"}]}' \
        "$(openssl base64 -A < statement.json)" "$1" > copy/attestation.dsse.json
}
sign() {
    { printf 'DSSEv1 28 application/vnd.in-toto+json %d ' $(wc -c < statement.json); cat statement.json; } > signed.bin
    envelope "$(openssl pkeyutl -sign -inkey key.pem -rawin -in signed.bin | openssl base64 -A | tr '+/' '-_')"
}
rm -rf copy; cp -R b1 copy
"#;

#[track_caller]
fn after(fixture: &Fixture, change: &str, code: i32, lines: &[&str]) {
    fixture.shell(&format!("{FORGING}{change}")).exits(0);
    let answer = fixture.sandproof(&["verify", "copy", "--key", "public.pem"]);
    lines.iter().fold(answer.exits(code), |answer, line| answer.says(line));
    assert_eq!(answer.text.contains("VERIFIED"), code == 0, "{}", answer.text);
}

#[test]
fn every_changed_missing_and_added_file_is_named() {
    let Some(fixture) = signed() else { return };
    after(&fixture, "", 0, &["all 5 files", "The signed result is FAILED: 8 met, 2 not met, 0 not measured"]);
    after(
        &fixture,
        "cd copy; echo >> report.html; rm runs/*; touch .hidden runs/more.json '##[x]'; mkdir -p empty a/b; touch a/b/c",
        1,
        &[
            "changed report.html",
            "missing runs/2026",
            "added .hidden",
            "added runs/more.json",
            "added empty",
            "added a/b/c",
            r"added ##\[x]",
        ],
    );
    after(&fixture, "ln -sf ../b1/report.md copy/report.md", 1, &["changed report.md (it is not a plain file)"]);
    after(&fixture, "rm -r copy/runs; ln -s ../b1/runs copy/runs", 1, &["added runs\n", "missing runs/2026"]);
    after(&fixture, "rm copy/report.md; mkfifo copy/report.md", 1, &["changed report.md"]);
    after(
        &fixture,
        "mv copy/report.md x; mv copy/report.html copy/report.md; mv x copy/report.html",
        1,
        &["changed report.md"],
    );
}

#[test]
fn the_envelope_must_be_the_keys_and_about_a_bundle() {
    let Some(fixture) = signed() else { return };
    let edit = |script: &str| format!("statement | sed '{script}' > statement.json");
    after(&fixture, &format!("{}; sign", edit("")), 0, &[]);
    after(&fixture, &format!("{}; envelope $(field sig)", edit("s/FAILED/PASSED/")), 1, &["did not sign"]);
    after(&fixture, &format!("{}; envelope AAAA", edit("")), 1, &["did not sign"]);
    after(&fixture, "rm copy/attestation.dsse.json", 1, &["missing attestation.dsse.json"]);
    after(&fixture, "echo { > copy/attestation.dsse.json", 1, &["changed attestation.dsse.json"]);
    after(&fixture, &format!("{}; sign", edit("s/test-result/other/")), 1, &["no statement"]);
    for name in ["../b1/report.md", "/report.md", "report.html"] {
        let change = format!("{}; sign; rm copy/report.md", edit(&format!("s|report.md|{name}|")));
        after(&fixture, &change, 1, &[&format!("refused {name}")]);
    }
    after(&fixture, "openssl genpkey -algorithm ed25519 | openssl pkey -pubout -out public.pem", 1, &["did not sign"]);
}

#[test]
fn a_key_must_be_given_and_come_from_outside_the_bundle() {
    let Some(fixture) = signed() else { return };
    fixture.sandproof(&["verify", "b1"]).exits(3).says("NOT CHECKED");
    fixture.shell("cp public.pem b1; ln -s ../public.pem b1/link.pem").exits(0);
    for key in ["b1/public.pem", "b1/link.pem"] {
        fixture.sandproof(&["verify", "b1", "--key", key]).exits(2).says("inside the bundle");
    }
    fixture.sandproof(&["verify", "."]).exits(2).says("is not an evidence bundle");
    fixture.sandproof(&["verify", "absent"]).exits(2).says("cannot read absent");
}
