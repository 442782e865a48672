//! Finds the whole extent of each secret, for `call` to redact. A pattern matches only enough to be sure of one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{base64, patterns};

/// The rest of a token. A full stop belongs to it only if more follows.
static REST: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)^(?:\.?[\w+/=~-])*").expect("the pattern is valid"));
/// The last line of a key that is written as a block.
static FOOTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)-{4,5} ?END [A-Z0-9 ]+-{4,5}|Private-MAC: \w+").expect("the pattern is valid"));

/// In no order, and they may overlap. A block with no last line runs to the end of `text`.
pub(crate) fn spans(text: &[u8]) -> Vec<Range<usize>> {
    let whole = |found: Range<usize>| {
        let is_block =
            [&b"-----BEGIN"[..], b"---- BEGIN", b"PuTTY-"].iter().any(|it| text[found.start..].starts_with(it));
        let rest = if is_block { &FOOTER } else { &REST }.find(&text[found.end..]);
        found.start..rest.map_or(text.len(), |rest| found.end + rest.end())
    };
    let encoded = base64::decodings(text).filter(|(_, bytes)| patterns::find(bytes).next().is_some());
    patterns::secret_parts(text).map(whole).chain(encoded.map(|(run, _)| run)).collect()
}

#[cfg(test)]
mod tests {
    use super::spans;

    /// What is left of `text` without its secrets.
    fn left(text: &str) -> String {
        let spans = spans(text.as_bytes());
        text.char_indices().filter(|(at, _)| !spans.iter().any(|span| span.contains(at))).map(|(_, c)| c).collect()
    }

    #[test]
    fn a_token_is_taken_to_its_end_and_no_further() {
        let random = "a1B2c3D4".repeat(8);
        assert_eq!(left(&format!("use sk-{}-{random}. Then", "ant")), "use . Then");
        assert_eq!(left(&format!("Bearer {random}, sent")), "Bearer , sent");
        assert_eq!(left(&format!("db://me:{random}@host/x")), "db://me:@host/x");
    }

    #[test]
    fn a_key_is_taken_to_its_last_line_or_to_the_end() {
        let line = |word: &str| format!("-----{word} RSA PRIVATE {}-----", "KEY");
        assert_eq!(left(&format!("a\n{}\nbody\nbody\n{}\nz", line("BEGIN"), line("END"))), "a\n\nz");
        assert_eq!(left(&format!("a\n{}\nbody\nbo", line("BEGIN"))), "a\n");
    }
}
