//! Takes secrets out of text, and cuts text short without leaving a part of one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::names_a_secret;
use crate::config::secrets;

pub(crate) const MARK: &str = "[REDACTED]";
/// How far past a cut the search goes on, to recognise a secret that begins before it.
pub(crate) const LOOKAHEAD: usize = 16 << 10;
/// A shorter value is a switch such as `false`, and taking it out would only garble the output.
const SHORTEST_VALUE: usize = 6;
/// A line of a longer value is a secret by itself from this length: tools indent and number what they print.
const SHORTEST_LINE: usize = 16;

static DECOY: LazyLock<Regex> = LazyLock::new(|| Regex::new("decoy[0-9a-f]{24}").expect("the pattern is valid"));

#[derive(Debug, Default)]
pub(crate) struct Redactor {
    values: Vec<String>,
    /// Whether it leaves alone what merely has the shape of a secret.
    pub(crate) values_only: bool,
    /// How many secrets it has taken out.
    pub(crate) count: usize,
}

impl Redactor {
    /// Remembers the value of each variable whose name says that it is a secret.
    pub(crate) fn learn(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (_, value) in variables.into_iter().filter(|(name, _)| names_a_secret(name)) {
            self.remember(&value);
        }
    }

    /// Remembers one secret, also as JSON and as a shell would quote it.
    pub(crate) fn remember(&mut self, value: &str) {
        let (value, quoted) = (value.trim(), Value::from(value.trim()).to_string());
        if value.len() >= SHORTEST_VALUE {
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
            self.values.extend([value, &quoted[1..quoted.len() - 1]].into_iter().chain(lines).map(str::to_owned));
            self.values.push(value.replace('\'', r"'\''"));
        }
        self.values.sort();
        self.values.dedup();
    }

    /// The first `cap` bytes of `text`, with a mark in place of each secret that begins in them.
    pub(crate) fn excerpt(&mut self, text: &str, cap: usize) -> String {
        let text = &text[..text.floor_char_boundary(cap + LOOKAHEAD)];
        let cut = text.floor_char_boundary(cap);
        let mut spans = self.spans(text);
        spans.sort_by_key(|span| span.start);
        let (mut shown, mut done) = (String::new(), 0);
        for span in spans.into_iter().filter(|span| span.start < cut) {
            let start = text.floor_char_boundary(span.start);
            if start >= done {
                shown.extend([&text[done..start], MARK]);
                self.count += 1;
            }
            done = done.max(text.ceil_char_boundary(span.end));
        }
        shown + &text[done.min(cut)..cut]
    }

    fn spans(&self, text: &str) -> Vec<Range<usize>> {
        if text.len() < SHORTEST_VALUE {
            return Vec::new();
        }
        let mut spans = Vec::new();
        if !self.values_only {
            spans.extend(secrets::spans(text.as_bytes()));
            spans.extend(DECOY.find_iter(text.as_bytes()).map(|found| found.range()));
        }
        for value in &self.values {
            spans.extend(text.match_indices(value).map(|(start, _)| start..start + value.len()));
            // The text may stop in the middle of a value: one longer than the lookahead, or a killed tool's last.
            let mut sizes = (SHORTEST_VALUE..value.len().min(text.len() + 1)).rev();
            let unfinished = sizes.find(|size| text.as_bytes().ends_with(&value.as_bytes()[..*size]));
            spans.extend(unfinished.map(|size| text.len() - size..text.len()));
        }
        spans
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn knowing(name: &str, value: &str) -> Redactor {
        let mut redactor = Redactor::default();
        redactor.learn([(name.to_owned(), value.to_owned())]);
        redactor
    }

    #[test]
    fn no_cut_leaves_a_part_of_a_secret() {
        let shaped = ["gh", "p_", &"a1B2".repeat(9)].concat();
        for secret in [&shaped, &sandproof_workspaces::fresh_token(), "wörds of the caller"] {
            let text = format!("é {secret} é");
            for cap in 4..=3 + secret.len() {
                assert_eq!(knowing("MY_TOKEN", "wörds of the caller").excerpt(&text, cap), "é [REDACTED]", "{cap}");
            }
        }
    }

    #[test]
    fn a_value_longer_than_the_lookahead_is_still_taken_out() {
        let value = "long value ".repeat(LOOKAHEAD);
        assert_eq!(knowing("MY_TOKEN", &value).excerpt(&format!("is {value}"), 100), "is [REDACTED]");
    }

    #[test]
    fn a_value_is_known_in_json_and_line_by_line() {
        let mut redactor = knowing("MY_SECRET", "the \"first\" of its lines\nand the second of them");
        assert_eq!(
            redactor.excerpt(r#"["the \"first\" of its lines\nand the second of them"]"#, 99),
            r#"["[REDACTED]"]"#
        );
        assert_eq!(redactor.excerpt("2: and the second of them.", 99), "2: [REDACTED].");
    }

    #[test]
    fn ordinary_variables_and_switches_are_left_alone() {
        assert_eq!(knowing("EDITOR", "an editor").excerpt("an editor", 99), "an editor");
        assert_eq!(knowing("USE_AUTH", "false").excerpt("it is false", 99), "it is false");
    }
}
