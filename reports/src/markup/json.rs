//! JSON that keeps its text exactly, and can still be printed into a terminal or a CI log.

use std::io;

use serde::Serialize;

use crate::inert::is_hidden;

/// `value`, indented and ending in a newline. What [`crate::inert`] would alter is written as JSON's own escapes.
pub(crate) fn pretty(value: &impl Serialize) -> io::Result<String> {
    let plain = serde_json::to_string_pretty(value).map_err(io::Error::other)?;
    let mut json = String::with_capacity(plain.len() + 1);
    // Apart from the newlines of the layout, all of this can stand only inside a string.
    for c in plain.chars() {
        if c != '\n' && is_hidden(c) || c == '[' && json.ends_with("##") {
            json.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            json.push(c);
        }
    }
    Ok(json + "\n")
}
