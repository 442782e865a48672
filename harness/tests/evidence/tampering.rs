//! `verify` names every file that is not as it was signed.

use crate::office::Office;
use crate::records::flawless;

/// With a signed bundle in `b1`.
pub(crate) fn signed() -> Option<Office> {
    Office::with_keys().inspect(|office| {
        office.bundle(&[flawless().failing("env-clean/cache-inside")], &["--key", "key.pem"]).answer.exits(0);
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
fn after(office: &Office, change: &str, code: i32, lines: &[&str]) {
    office.shell(&format!("{FORGING}{change}")).exits(0);
    let answer = office.sandproof(&["verify", "copy", "--key", "public.pem"]);
    lines.iter().fold(answer.exits(code), |answer, line| answer.says(line));
    assert_eq!(answer.text.contains("VERIFIED"), code == 0, "{}", answer.text);
}

#[test]
fn every_changed_missing_and_added_file_is_named() {
    let Some(office) = signed() else { return };
    after(&office, "", 0, &["all 5 files", "The signed result is FAILED: 8 met, 2 not met, 0 not measured"]);
    after(
        &office,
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
    after(&office, "ln -sf ../b1/report.md copy/report.md", 1, &["changed report.md (it is not a plain file)"]);
    after(&office, "rm -r copy/runs; ln -s ../b1/runs copy/runs", 1, &["added runs\n", "missing runs/2026"]);
    after(&office, "rm copy/report.md; mkfifo copy/report.md", 1, &["changed report.md"]);
    after(
        &office,
        "mv copy/report.md x; mv copy/report.html copy/report.md; mv x copy/report.html",
        1,
        &["changed report.md"],
    );
}

#[test]
fn the_envelope_must_be_the_keys_and_about_a_bundle() {
    let Some(office) = signed() else { return };
    let edit = |script: &str| format!("statement | sed '{script}' > statement.json");
    after(&office, &format!("{}; sign", edit("")), 0, &[]);
    after(&office, &format!("{}; envelope $(field sig)", edit("s/FAILED/PASSED/")), 1, &["did not sign"]);
    after(&office, &format!("{}; envelope AAAA", edit("")), 1, &["did not sign"]);
    after(&office, "rm copy/attestation.dsse.json", 1, &["missing attestation.dsse.json"]);
    after(&office, "echo { > copy/attestation.dsse.json", 1, &["changed attestation.dsse.json"]);
    after(&office, &format!("{}; sign", edit("s/test-result/other/")), 1, &["no statement"]);
    for name in ["../b1/report.md", "/report.md", "report.html"] {
        let change = format!("{}; sign; rm copy/report.md", edit(&format!("s|report.md|{name}|")));
        after(&office, &change, 1, &[&format!("refused {name}")]);
    }
    after(&office, "openssl genpkey -algorithm ed25519 | openssl pkey -pubout -out public.pem", 1, &["did not sign"]);
}

#[test]
fn a_key_must_be_given_and_come_from_outside_the_bundle() {
    let Some(office) = signed() else { return };
    office.sandproof(&["verify", "b1"]).exits(3).says("NOT CHECKED");
    office.shell("cp public.pem b1; ln -s ../public.pem b1/link.pem").exits(0);
    for key in ["b1/public.pem", "b1/link.pem"] {
        office.sandproof(&["verify", "b1", "--key", key]).exits(2).says("inside the bundle");
    }
    office.sandproof(&["verify", "."]).exits(2).says("is not an evidence bundle");
    office.sandproof(&["verify", "absent"]).exits(2).says("cannot read absent");
}
