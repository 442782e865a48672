//! The scan finds secrets by content, prints none, and stays inside the folders that it was given.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::project::{Project, TOOL, noise, token};

fn scanning() -> Project {
    let project = Project::new("lint.scan = [\"templates\"]");
    project.write("templates/README.md", "Nothing to see.\n");
    project
}

/// The opening of a PKCS#12 file as RFC 7292 lays it out, and filler.
fn pkcs12() -> Vec<u8> {
    let data = [6, 9, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 7, 1];
    [&[0x30, 0x82, 9, 0x51, 2, 1, 3, 0x30, 0x82, 9, 0x17][..], &data, noise(200).as_bytes()].concat()
}

fn pem(label: &str) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", noise(64))
}

fn base64(bytes: &[u8], line_break: &str) -> String {
    let alphabet: Vec<_> = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']).collect();
    let bits: Vec<_> =
        bytes.iter().flat_map(|byte| (0..8).rev().map(move |bit| usize::from(byte >> bit & 1))).collect();
    let letter = |six: &[usize]| alphabet[six.iter().fold(0, |sum, bit| sum * 2 + bit) << (6 - six.len())];
    bits.chunks(6 * 20).map(|line| line.chunks(6).map(letter).collect::<String>()).collect::<Vec<_>>().join(line_break)
}

#[test]
fn each_kind_is_found_whatever_the_file_is_called_and_none_is_printed() {
    let key = pem("RSA PRIVATE KEY");
    let ed25519 =
        [&[0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20], noise(32).as_bytes()].concat();
    let utf16 = format!("\u{feff}x = {}", token()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let planted: [(&str, Vec<u8>, &str); 13] = [
        (".git/config", format!("url = https://me:{}@example.invalid/", noise(12)).into(), "password in a URL"),
        ("a.md", token().into(), "GitHub token"),
        ("b", format!("id=AKIA{}", noise(16).to_uppercase()).into(), "AWS access key"),
        ("c.png", key.clone().into(), "private key"),
        ("d.json", format!("{key:?}").into(), "private key"),
        ("e.yaml", format!("key: {}", base64(key.as_bytes(), "")).into(), "private key, in base64"),
        ("f.dat", ed25519, "private key"),
        ("g.txt", pkcs12(), "PKCS#12"),
        ("h.tar", [vec![0; 513], pkcs12()].concat(), "PKCS#12"),
        ("i.yaml", format!("cert: |\r\n  {}", base64(&pkcs12(), "\r\n  ")).into(), "PKCS#12 blob, in base64"),
        ("j.json", format!("\"a/{}\"", base64(&pkcs12(), "\\n")).into(), "PKCS#12 blob, in base64"),
        ("k.ps1", utf16, "GitHub token"),
        ("l/.env", format!("SERVICE_TOKEN={}", noise(32)).into(), "token or password"),
    ];
    let project = scanning();
    planted.iter().for_each(|(name, content, _)| project.write(&format!("templates/{name}"), content));
    let findings = project.findings();
    assert_eq!(findings.len(), planted.len(), "{findings:#?}");
    for (finding, (name, _, kind)) in findings.iter().zip(&planted) {
        assert_eq!(finding.id, format!("lint/secret/templates/{name}"));
        assert!(finding.reason.contains(kind), "{}", finding.reason);
    }
    let said = project.everything_said(&project.lint(&[]).0).concat().to_lowercase();
    assert!(!said.contains(&noise(8).to_lowercase()));
}

#[test]
fn what_only_resembles_a_secret_passes() {
    let project = scanning();
    project.write("templates/id_rsa.p12", pem("CERTIFICATE") + &pem("PUBLIC KEY"));
    project.write("templates/check.py", format!("if line == \"-----BEGIN {} KEY-----\":", "PRIVATE"));
    project.write("templates/.env", "API_TOKEN=your_token_goes_here_2\nDB=postgres://user:password@db/x\nA=${TOKEN}");
    assert_eq!(project.found(), [""; 0]);
}

#[test]
fn a_secret_that_straddles_two_reads_is_found_on_its_line() {
    let project = scanning();
    let lines = (1 << 20) / 64 - 1;
    let filler = format!("{:63}\n", "").repeat(lines);
    project.write("templates/big", format!("{filler}{:50}{}\n", "", token()));
    let at = project.findings().remove(0).location.unwrap();
    assert_eq!((&*at.file, at.line), ("templates/big", lines + 1));
}

#[test]
fn the_registry_and_the_workspaces_of_examples_are_scanned() {
    let tool = TOOL.replace("{ input", "{ workspace = \"fixture\", input");
    let project = Project::new(&format!("{tool}env.GREETING = \"{}\"", token()));
    project.write("fixture/notes.txt", token());
    project.write("unnamed/notes.txt", token());
    assert_eq!(project.found(), ["secret/sandproof.toml", "secret/fixture/notes.txt"]);
}

#[test]
fn links_and_fifos_are_counted_and_not_opened() {
    let project = scanning();
    project.write("outside/key", token());
    symlink("../outside", project.path("templates/folder")).unwrap();
    symlink("../outside/key", project.path("templates/file")).unwrap();
    nix::unistd::mkfifo(&project.path("templates/fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let (run, record) = project.lint(&[]);
    run.assert(0, &[]);
    assert!(record.results.iter().any(|result| result.reason.ends_with("not opened: 3")));
}

#[test]
fn what_cannot_be_read_is_not_clean() {
    assert_eq!(Project::new("lint.scan = [\"gone\"]").found(), ["secret/gone"]);
    // Root reads the file and finds the token. Anyone else cannot read it. Neither is a pass.
    let project = scanning();
    project.write("templates/locked", token());
    fs::set_permissions(project.path("templates/locked"), Permissions::from_mode(0o000)).unwrap();
    assert_eq!(project.found(), ["secret/templates/locked"]);
}

#[test]
fn an_allowance_covers_one_file_and_fails_once_it_is_stale() {
    let project = Project::new("[lint]\nscan = [\"t\"]\nallow = [{ file = \"t/fixture\", reason = \"a test key\" }]");
    project.write("t/fixture", token());
    project.write("t/other", token());
    assert_eq!(project.found(), ["secret/t/other"]);
    project.write("t/fixture", "");
    project.write("t/other", "");
    assert_eq!(project.found(), ["secret/[allow]/t/fixture"]);
}
