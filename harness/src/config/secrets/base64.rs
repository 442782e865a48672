//! Finds and decodes base64 inside other text, where it may be wrapped, indented, quoted or escaped.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Shorter than the encoding of the shortest secret.
const SHORTEST: usize = 27;

/// Long words of either alphabet with line breaks between them, and a last short one.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    let (letter, gap) = (r"(?:[\w+/-]|\\/)", r#"(?:\\[nr]|&#1[03];|[\s"',#>\\])+"#);
    Regex::new(&format!("(?-u){letter}{{16,}}(?:{gap}{letter}{{16,}})*(?:{gap}{letter}+)?"))
        .expect("the pattern is valid")
});

/// The place of each run and its bytes. What precedes the base64 may look like more of it, so the run is decoded from
/// each of its first four letters, and the four readings are joined.
pub(crate) fn decodings(text: &[u8]) -> impl Iterator<Item = (Range<usize>, Vec<u8>)> {
    RUN.find_iter(text).filter(|run| run.len() >= SHORTEST).map(|run| {
        let digits = digits(run.as_bytes());
        let readings: Vec<_> = (0..4).map(|skipped| decode(&digits[skipped..])).collect();
        (run.range(), readings.join(&b'\n'))
    })
}

/// The bytes of a text that is base64 from its first letter.
pub(crate) fn decoded(text: &str) -> Vec<u8> {
    decode(&digits(text.as_bytes()))
}

fn digits(mut run: &[u8]) -> Vec<u8> {
    let mut digits = Vec::with_capacity(run.len());
    loop {
        run = match run {
            [] => return digits,
            [b'\\', b'n' | b'r', rest @ ..] | [b'&', b'#', _, _, b';', rest @ ..] => rest,
            [letter, rest @ ..] => {
                digits.extend(digit(*letter));
                rest
            }
        };
    }
}

fn digit(letter: u8) -> Option<u8> {
    match letter {
        b'A'..=b'Z' => Some(letter - b'A'),
        b'a'..=b'z' => Some(letter - b'a' + 26),
        b'0'..=b'9' => Some(letter - b'0' + 52),
        b'+' | b'-' => Some(62),
        b'/' | b'_' => Some(63),
        _ => None,
    }
}

fn decode(digits: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(digits.len());
    for group in digits.chunks(4) {
        let bits = group.iter().fold(0, |bits, digit| bits << 6 | u32::from(*digit)) << (6 * (4 - group.len()));
        bytes.extend(&bits.to_be_bytes()[1..group.len()]);
    }
    bytes
}
