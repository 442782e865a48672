//! A TOML file with its text kept, so that a mistake found at any stage can be pointed at.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::problem::{Place, Problem};
use crate::{read_file, suggest};

/// Far above any real file, and small enough to refuse a wrong one at once.
const LARGEST_FILE: u64 = 16 << 20;

/// The text of one file, and the name to show for it.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    /// A byte order mark is dropped and CRLF becomes LF, so that a file means the same whichever editor saved it.
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self { name: name.into(), text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") }
    }

    pub fn read(path: &Path) -> Result<Self, Problem> {
        let (name, bytes) = (path.display().to_string(), read_written(path)?);
        match std::str::from_utf8(&bytes) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(error) => {
                let valid = Self::new(name, &String::from_utf8_lossy(&bytes[..error.valid_up_to()]));
                let end = valid.text.len();
                Err(valid.problem(end..end, "the file is not UTF-8 text", "save it as UTF-8"))
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            let is_syntax = self.text.parse::<toml::Table>().is_err();
            let stray = stray_character(&self.text, span.start).filter(|_| is_syntax);
            let (message, help) = explain(error.message());
            self.problem(span, message, stray.map_or(help, str::to_owned))
        })
    }

    /// A problem with the text in `span`, a range of bytes.
    pub fn problem(&self, span: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Problem {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(span.start));
        let head = before.rsplit('\n').next().unwrap_or_default();
        let tail = after.split('\n').next().unwrap_or_default();
        Problem::new(message, help).at(Place {
            file: self.name.clone(),
            line: before.matches('\n').count() + 1,
            column: head.chars().count() + 1,
            width: tail.char_indices().take_while(|(offset, _)| *offset < span.len()).count(),
            text: format!("{head}{tail}"),
        })
    }
}

/// The bytes of a file of the kind that people write.
pub fn read_written(path: &Path) -> Result<Vec<u8>, Problem> {
    read_file(path, LARGEST_FILE).map_err(|error| {
        let help = match error.kind() {
            ErrorKind::FileTooLarge | ErrorKind::TimedOut => "check that this is the right file",
            _ => "check the path and its permissions",
        };
        Problem::new(format!("cannot read {}: {error}", path.display()), help)
    })
}

/// The next step if the line around `offset` has what pasting or an old editor leaves behind and a reader overlooks.
pub fn stray_character(text: &str, offset: usize) -> Option<&'static str> {
    let start = text[..text.floor_char_boundary(offset)].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[start..].lines().next()?;
    if line.trim_start().starts_with("```") {
        Some("remove the Markdown fence")
    } else if line.contains('\r') {
        Some("save the file with LF or CRLF line endings")
    } else if line.contains(|c: char| c == '\u{200b}' || (c.is_whitespace() && !c.is_ascii())) {
        Some("this line has a no-break or invisible space; replace it with a plain one")
    } else {
        None
    }
}

/// Turns the parser's message into the words of a TOML file, and finds a next step.
fn explain(message: &str) -> (String, String) {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let first = quoted.next().unwrap_or_default();
    if message.starts_with("unknown field") {
        (format!("unknown key `{first}`"), suggest(first, quoted))
    } else if message.starts_with("unknown variant") {
        (format!("unknown value `{first}`"), suggest(first, quoted))
    } else if message.starts_with("missing field") {
        (format!("the key `{first}` is missing"), format!("add `{first} = ...` to this table"))
    } else if message.contains("max recursion depth") {
        ("lists and tables are nested too deeply here".to_owned(), "nest them less than 80 deep".to_owned())
    } else if let Some((found, expected)) = message.split_once(", expected ").filter(|_| message.starts_with("invalid"))
    {
        let expected = match expected {
            "a sequence" => "a list, as in [\"one\", \"two\"]",
            "a string" => "a string in quotes",
            "a boolean" => "true or false",
            "u8" => "a whole number from 0 to 255",
            "usize" | "u32" | "u64" => "a whole number",
            "a nonzero usize" => "a whole number above 0",
            other if other == "a map" || other.starts_with("struct ") => "a table",
            other => other,
        };
        let found = found.replace("invalid type", "wrong type").replace("sequence", "list").replace(": map", ": table");
        (found, format!("write {expected}"))
    } else {
        (message.to_owned(), "correct the TOML here; text needs plain quotes, and a key may appear once".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        command: Vec<String>,
    }

    fn error(text: &str) -> String {
        Source::new("a.toml", text).parse::<Sample>().unwrap_err().to_string()
    }

    #[test]
    fn an_unknown_key_is_located_and_gets_a_suggestion() {
        let shown = error("\n  comand = []");
        assert!(shown.contains("a.toml:2:3") && shown.contains("did you mean `command`?"), "{shown}");
    }

    #[test]
    fn a_wrong_type_says_what_to_write() {
        let shown = error("command = \"ls\"");
        assert!(shown.contains("a.toml:1:11") && shown.contains("help: write a list"), "{shown}");
    }

    #[test]
    fn what_pasting_leaves_behind_is_named() {
        assert!(error("```toml\ncommand = []\n```").contains("Markdown fence"));
        assert!(error("command\u{a0}= []").contains("no-break"));
        assert!(error("# a\rcommand = []\r").contains("line endings"));
    }

    #[test]
    fn columns_count_characters() {
        assert!(error("command = [\"ééé\", 1]").contains("a.toml:1:19"));
    }

    #[test]
    fn a_byte_order_mark_and_crlf_change_nothing() {
        let sample: Sample = Source::new("a", "\u{feff}command = ['''a\r\nb''']\r\n").parse().unwrap();
        assert_eq!(sample.command, ["a\nb"]);
    }
}
