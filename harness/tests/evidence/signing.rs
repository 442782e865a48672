//! Keys as people keep them, bundles without one, and what is never overwritten.

use crate::fixture::Fixture;
use crate::records::flawless;

#[test]
fn a_key_signs_however_it_was_saved_and_is_never_copied() {
    let Some(fixture) = Fixture::with_keys() else { return };
    let (key, public) = (fixture.read("key.pem"), fixture.read("public.pem"));
    let (body, windows) =
        (key.lines().nth(1).unwrap(), |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")));
    fixture.write("public.pem", windows(&public));
    fixture.write("0.json", flawless().0.to_string());
    for (index, text) in [windows(&key), key.replace('\n', " "), key.replace('\n', "\\n")].iter().enumerate() {
        fixture.write("saved.pem", text);
        let from = if index == 0 { "--key saved.pem" } else { "--key-env KEY" };
        let made = fixture.shell(&format!("KEY=$(cat saved.pem) $SANDPROOF evidence 0.json --out b{index} {from}"));
        assert!(!made.exits(0).says("It is signed").text.contains(body));
        fixture.sandproof(&["verify", &format!("b{index}"), "--key", "public.pem"]).exits(0).says("VERIFIED");
    }
    fixture.shell(&format!("grep -rF -e '{body}' -e 'BEGIN P' -e UNSIGNED b0 b1 b2")).exits(1);
    fixture.write("public.pem", public);
    let fingerprint = fixture.shell("openssl pkey -pubin -in public.pem -outform DER | openssl dgst -sha256 -r").text;
    assert!(fixture.read("b0/report.html").contains(&fingerprint[..64]));
}

#[test]
fn a_key_that_cannot_sign_is_explained_and_makes_no_bundle() {
    let Some(fixture) = Fixture::with_keys() else { return };
    fixture
        .shell(
            "openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out ec.pem
         openssl pkey -in ec.pem -pubout -out ec-public.pem
         openssl genpkey -algorithm x25519 -out x25519.pem
         openssl pkey -in key.pem -aes128 -passout pass:word -out locked.pem
         openssl pkey -in key.pem -outform DER -out key.der
         sed 's/PRIVATE/OPENSSH PRIVATE/' key.pem > ssh.pem
         sed '2s/....$//' key.pem > cut.pem
         cat key.pem ec.pem > two.pem
         : > empty.pem",
        )
        .exits(0);
    let key = fixture.read("key.pem");
    let body = &key.lines().nth(1).unwrap()[24..56];
    for (flag, value, why) in [
        ("--key", "ec.pem", "an ECDSA key"),
        ("--key", "x25519.pem", "an X25519 key"),
        ("--key", "locked.pem", "an encrypted key"),
        ("--key", "ssh.pem", "an OpenSSH key"),
        ("--key", "public.pem", "a public key, which cannot sign"),
        ("--key", "cut.pem", "cut short or damaged"),
        ("--key", "two.pem", "more than one key"),
        ("--key", "empty.pem", "no key in PEM form"),
        ("--key", "key.der", "PEM"),
        ("--key", "absent.pem", "cannot read absent.pem"),
        ("--key", &key, "a key itself was given"),
        ("--key-env", &key, "a key itself was given"),
        ("--key-env", "SANDPROOF_NO_SUCH_KEY", "empty or not set"),
        ("--mapping", "key.pem", "holds a private key"),
    ] {
        let bundle = fixture.bundle(&[flawless()], &[flag, value]);
        assert!(!bundle.answer.exits(2).says(why).text.contains(body) && !bundle.folder.exists());
    }
    fixture.sandproof(&["verify", "b1", "--key", "key.pem"]).exits(2).says("a private key").says("-pubout");
    fixture.sandproof(&["verify", "b1", "--key", "ec-public.pem"]).exits(2).says("an ECDSA key");
}

#[test]
fn a_key_is_read_from_a_pipe_and_a_fifo_with_no_writer_is_refused() {
    let Some(fixture) = Fixture::with_keys() else { return };
    fixture.write("0.json", flawless().0.to_string());
    fixture.shell("cat key.pem | $SANDPROOF evidence 0.json --out b --key /dev/stdin").exits(0).says("It is signed");
    fixture.shell("mkfifo fifo; $SANDPROOF verify b --key fifo").exits(2).says("a FIFO that nothing writes to");
}

#[test]
fn an_unsigned_bundle_says_so_everywhere_and_never_verifies() {
    let Some(fixture) = Fixture::with_keys() else { return };
    let bundle = fixture.bundle(&[flawless()], &[]);
    bundle.answer.exits(0).says("UNSIGNED");
    bundle.reports("UNSIGNED evidence");
    assert_eq!(bundle.json()["signed"], false);
    assert!(bundle.file("attestation.dsse.json").contains("\"signatures\": []"));
    fixture.sandproof(&["verify", "b1", "--key", "public.pem"]).exits(3).says("UNSIGNED");
    fixture.write("b1/report.md", "");
    fixture.sandproof(&["verify", "b1"]).exits(1).says("changed report.md").says("UNSIGNED");
}

#[test]
fn a_bundle_takes_the_place_of_nothing_but_an_empty_folder() {
    let fixture = Fixture::new();
    let first = fixture.bundle(&[flawless()], &[]).file("attestation.dsse.json");
    fixture.shell("mkdir empty; ln -s b1 link; ln -s nowhere dangling").exits(0);
    for out in ["b1", "link", "dangling", "0.json", "."] {
        fixture.sandproof(&["evidence", "0.json", "--out", out]).exits(2).says("never replaces");
    }
    assert_eq!(fixture.read("b1/attestation.dsse.json"), first);
    for out in ["empty", "new/and deep/"] {
        fixture.sandproof(&["evidence", "0.json", "--out", out]).exits(0);
        fixture.sandproof(&["verify", out]).exits(3);
    }
}
