//! What tokens, private keys and PKCS#12 blobs look like, as patterns over bytes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// Stands, in a pattern, for the tag and length that open an ASN.1 sequence, in DER or BER.
const SEQUENCE: (&str, &str) = ("<seq>", r"\x30(?:[\x02-\x80]|\x81.|\x82..|\x83...|\x84....)");
/// Stands for the object identifier 1.2.840.113549.1, under which PKCS numbers things, with two more parts to come.
const PKCS: (&str, &str) = ("<pkcs>", r"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01");

/// From the specific to the general. Where a pattern has a group, what that matches must also look random.
const KINDS: [(&str, &str); 24] = [
    // RFC 7292: version 3, then PKCS#7 data or signed data.
    ("a PKCS#12 blob", r"<seq>\x02\x01\x03<seq><pkcs>\x07[\x01\x02]"),
    // A header that a quote follows is code that looks for keys.
    ("a private key", r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[nr]|[A-Za-z0-9])"),
    ("a private key", r"---- BEGIN SSH2 [A-Z ]*PRIVATE KEY ----\s|PuTTY-User-Key-File-\d: |openssh-key-v1\x00\x00"),
    ("a private key", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    // PKCS#8: a version, then the algorithm RSA, RSA-PSS, EC or one of the 25519 and 448 curves.
    (
        "a private key",
        r"<seq>\x02\x01[\x00\x01]<seq>(?:<pkcs>\x01[\x01\x0a]|\x06\x07\x2a\x86\x48\xce\x3d\x02\x01|\x06\x03\x2b\x65[\x6e-\x71])",
    ),
    // Encrypted PKCS#8, PKCS#1 and SEC 1.
    ("a private key", r"<seq><seq><pkcs>\x05\x0d"),
    ("a private key", r"\x30\x82..\x02\x01\x00\x02(?:\x81\x81|\x82[\x01-\x04][\x01\x81])\x00[\x80-\xff]"),
    ("a private key", r"<seq>\x02\x01\x01\x04(?:\x20.{32}|\x30.{48}|\x42.{66})[\xa0\xa1]"),
    ("an AWS access key", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{40}"),
    ("a GitLab token", r"glpat-[\w-]{20}"),
    ("a Slack token", r"xox[abeoprs]-[0-9][A-Za-z0-9-]{9}|hooks\.slack\.com/services/T\w+/B\w+/\w{20}"),
    ("an Anthropic key", r"sk-ant-[\w-]{20}"),
    ("an OpenAI key", r"sk-(?:proj|svcacct|admin)-[\w-]{20}|\bsk-[A-Za-z0-9]{32}"),
    ("a Stripe key", r"[sr]k_live_[A-Za-z0-9]{16}"),
    ("a Google key or token", r"\bAIza[\w-]{35}|\bya29\.[\w-]{30}"),
    ("an npm token", r"npm_[A-Za-z0-9]{36}"),
    ("a PyPI token", r"pypi-AgE[\w-]{40}"),
    ("a Hugging Face token", r"\bhf_[A-Za-z0-9]{34}\b"),
    ("a JSON Web Token", r"eyJ[\w-]{10,2000}\.eyJ[\w-]{6,}\.[\w-]{16}"),
    ("a password in a URL", r#"://[\w.%+-]*:([^\s/@"'<>{}$]{8,})@[\w\[]"#),
    ("a bearer token", r"(?i:bearer|basic) +([\w.+/=~-]{20,})"),
    ("an AWS secret key", r#"(?i:secret_?access_?key)["']?\s*[:=]\s*["']?[A-Za-z0-9+/]{40}"#),
    (
        "a token or password",
        r#"(?i:token|secret|passw(?:or)?d|(?:api|access|secret|account)[_-]?key|auth)\\?["']?[ \t]*[:=][ \t]*\\?["']?([\w+/=-]{20,})"#,
    ),
];

static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    let compile = |pattern: &str| {
        let pattern = pattern.replace(SEQUENCE.0, SEQUENCE.1).replace(PKCS.0, PKCS.1);
        RegexBuilder::new(&pattern).unicode(false).dot_matches_new_line(true).build().expect("the pattern is valid")
    };
    KINDS.iter().map(|(kind, pattern)| (*kind, compile(pattern))).collect()
});

/// The offset and kind of each secret in `bytes`.
pub(crate) fn find(bytes: &[u8]) -> impl Iterator<Item = (usize, &'static str)> {
    matches(bytes).map(|(found, kind)| (found.get_match().start(), kind))
}

/// The part of each match that is itself secret: its group, if it has one.
pub(crate) fn secret_parts(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    matches(bytes).map(|(found, _)| found.get(1).unwrap_or(found.get_match()).range())
}

fn matches(bytes: &[u8]) -> impl Iterator<Item = (Captures<'_>, &'static str)> {
    PATTERNS.iter().flat_map(move |(kind, pattern)| {
        let found = pattern
            .captures_iter(bytes)
            .filter(|found| found.get(1).is_none_or(|value| looks_random(value.as_bytes())));
        found.map(|found| (found, *kind))
    })
}

/// Tells a generated value from a name such as `your_token_goes_here` or `read_token_from_file_v2`: it keeps
/// changing between digits, capitals and small letters.
pub(crate) fn looks_random(value: &[u8]) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let letters: Vec<_> = value.iter().copied().filter(u8::is_ascii_alphanumeric).collect();
    let changes = letters.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let has_digit = letters.iter().any(u8::is_ascii_digit);
    BTreeSet::from_iter(&letters).len() >= 6 && changes * if has_digit { 5 } else { 2 } >= letters.len()
}
