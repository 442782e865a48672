//! The test patterns of large inputs and outputs, in which any loss or reordering shows.

use std::fmt::Write;

use memchr::memmem;
use serde::{Deserialize, Serialize};

/// Characters of one, two, three and four bytes, so that reads of every size end inside some.
const WORDS: &str = "café 日本語 📁📁";
/// How many bytes show that a pattern begins.
const OPENING: usize = 16;

/// `size` bytes that hold every byte value and do not repeat at any power of two, so that loss or reordering shows.
pub fn pattern(size: u64) -> impl Iterator<Item = u8> {
    (0..size).map(|index| (index + index / 257 + index / 65_537) as u8)
}

/// Which test pattern a step means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pattern {
    Binary,
    /// Numbered lines of UTF-8.
    Text,
    /// The same with no newline.
    Line,
}

impl Pattern {
    /// Without a word it is the binary one.
    pub(crate) fn named(word: &str) -> Self {
        match word {
            "text" => Self::Text,
            "line" => Self::Line,
            _ => Self::Binary,
        }
    }

    /// Exactly `size` bytes. A text that would end inside a character ends in dots instead.
    pub fn bytes(self, size: u64) -> Vec<u8> {
        let end = match self {
            Self::Binary => return pattern(size).collect(),
            Self::Text => '\n',
            Self::Line => ';',
        };
        let (size, mut text) = (size as usize, String::new());
        while text.len() < size {
            let offset = text.len();
            let _ = write!(text, "{offset}{end}{WORDS} ");
        }
        let mut bytes = text.as_bytes()[..text.floor_char_boundary(size)].to_vec();
        bytes.resize(size, b'.');
        bytes
    }

    /// How many bytes of any pattern `stream` holds in one piece, from the pattern's beginning.
    pub fn intact(stream: &[u8]) -> u64 {
        if stream.is_empty() {
            return 0;
        }
        let run = |pattern: Self| {
            let from = &stream[memmem::find(stream, &pattern.bytes(64)[..OPENING])?..];
            Some(from.iter().zip(pattern.bytes(from.len() as u64)).take_while(|(found, sent)| *found == sent).count())
        };
        let short =
            |pattern: Self| (stream.len() < 64 && pattern.bytes(stream.len() as u64) == stream).then_some(stream.len());
        let all = [Self::Binary, Self::Text, Self::Line].into_iter();
        all.filter_map(|pattern| short(pattern).or(run(pattern))).max().unwrap_or(0) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_of_any_size_is_utf8_and_is_found_whole() {
        for (pattern, size) in [Pattern::Text, Pattern::Line].into_iter().flat_map(|it| (0..100).map(move |n| (it, n)))
        {
            let text = String::from_utf8(pattern.bytes(size)).unwrap();
            assert_eq!((text.len() as u64, Pattern::intact(text.as_bytes())), (size, size));
        }
    }

    #[test]
    fn a_pattern_is_found_after_other_output_and_up_to_its_first_flaw() {
        for pattern in [Pattern::Binary, Pattern::Text, Pattern::Line] {
            let mut stream = [b"warning: ", &pattern.bytes(900)[..]].concat();
            stream[509] ^= 1;
            assert_eq!(Pattern::intact(&stream), 500);
        }
    }
}
