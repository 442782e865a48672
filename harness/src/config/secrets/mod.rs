//! Recognises secrets by their content, for `lint` to report, `import` to leave out and `call` to redact.
//!
//! Nothing here returns the text of a secret, so no caller can print one.

pub(crate) mod base64;
mod names;
mod patterns;
pub(crate) mod redactor;
mod spans;

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Read};

use sandproof_input::Problem;

pub(crate) use names::names_a_secret;
pub(crate) use patterns::looks_random;
pub(crate) use redactor::Redactor;
pub(crate) use spans::spans;

/// How much of a file is in memory at once.
const WINDOW: usize = 1 << 20;
/// Each window begins with this much of the one before, which is more than any pattern needs.
const OVERLAP: usize = 8 << 10;
/// Enough to act on. The rest of such a file is not read.
const MOST_MATCHES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SecretMatch {
    /// From 1.
    pub(crate) line: usize,
    kind: &'static str,
    in_base64: bool,
}

impl fmt::Display for SecretMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind, if self.in_base64 { ", in base64" } else { "" })
    }
}

pub(crate) fn in_text(text: &str) -> Vec<SecretMatch> {
    in_window(text.as_bytes(), 1).into_iter().take(MOST_MATCHES).collect()
}

/// An error shows the line that it is about. If that holds a secret, only the place is left.
pub(crate) fn kept_out_of(problem: Problem) -> Problem {
    let shown = problem.to_string();
    if in_text(&shown).is_empty() {
        return problem;
    }
    let place = shown.lines().find_map(|line| line.trim_start().strip_prefix("--> ")).unwrap_or("the registry");
    Problem::new(
        format!("{place}: this line has a mistake, and holds a secret"),
        "remove the secret to see the mistake",
    )
}

/// In order of line.
pub(crate) fn in_stream(mut stream: impl Read) -> io::Result<Vec<SecretMatch>> {
    let (mut matches, mut window, mut line) = (BTreeSet::new(), Vec::new(), 1);
    let mut is_utf16 = None;
    while matches.len() < MOST_MATCHES && stream.by_ref().take(WINDOW as u64).read_to_end(&mut window)? > 0 {
        matches.extend(in_window(&window, line));
        if *is_utf16.get_or_insert_with(|| looks_like_utf16(&window)) {
            let narrowed: Vec<_> = window.iter().copied().filter(|byte| *byte != 0).collect();
            matches.extend(in_window(&narrowed, line));
        }
        let done = window.len().saturating_sub(OVERLAP);
        line += newlines(&window[..done]);
        window.drain(..done);
    }
    Ok(matches.into_iter().take(MOST_MATCHES).collect())
}

/// One sighting for each line: the patterns go from the specific to the general.
fn in_window(window: &[u8], first_line: usize) -> BTreeSet<SecretMatch> {
    let plain = patterns::find(window).map(|(offset, kind)| (offset, kind, false));
    let encoded = base64::decodings(window)
        .filter_map(|(run, bytes)| patterns::find(&bytes).next().map(|(_, kind)| (run.start, kind, true)));
    let mut lines = BTreeSet::new();
    plain
        .take(MOST_MATCHES)
        .chain(encoded.take(MOST_MATCHES))
        .map(|(offset, kind, in_base64)| SecretMatch {
            line: first_line + newlines(&window[..offset]),
            kind,
            in_base64,
        })
        .filter(|found| lines.insert(found.line))
        .collect()
}

fn looks_like_utf16(start: &[u8]) -> bool {
    matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..])
}

fn newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
