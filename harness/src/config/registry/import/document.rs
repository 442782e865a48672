//! Reads a client's file, be it JSON or TOML, as JSON values.
//!
//! These files hold secrets, so an error names a line and never shows it.

use std::path::Path;

use sandproof_input::{Problem, read_written, stray_character};
use serde_json::Value;

use super::jsonc;

/// Usually one value. A saved session has one for each message.
pub(super) fn read(path: &Path) -> Result<Vec<Value>, Problem> {
    let text = text(path)?;
    let as_json = serde_json::Deserializer::from_slice(&jsonc::to_json(&text)).into_iter().collect();
    let (format, line, column, cause) = match (as_json, toml::from_str::<toml::Table>(&text)) {
        (Ok(values), _) => return Ok(values),
        (_, Ok(table)) => return Ok(serde_json::to_value(table).into_iter().collect()),
        (_, Err(error)) if path.extension().is_some_and(|extension| extension == "toml") => {
            let before = &text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))];
            let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
            ("TOML", before.matches('\n').count() + 1, column, error.message().to_owned())
        }
        (Err(error), _) => {
            let error: serde_json::Error = error;
            let cause = error.to_string().split(" at line ").next().unwrap_or_default().to_owned();
            ("JSON", error.line(), error.column(), cause)
        }
    };
    let message = format!("{}:{line}:{column}: this is not {format}: {cause}", path.display());
    let stray = text.lines().nth(line.saturating_sub(1)).and_then(|line| stray_character(line, 0));
    Err(Problem::new(message, stray.unwrap_or("correct that line; it is not shown because it may hold a secret")))
}

/// UTF-8, or the UTF-16 that Windows PowerShell writes when output is saved with `>`.
fn text(path: &Path) -> Result<String, Problem> {
    let (name, bytes) = (path.display(), read_written(path)?);
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.ok_or_else(|| Problem::new(format!("{name} is not UTF-8 text"), "save it as UTF-8"))
}
