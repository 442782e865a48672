//! A server's reply as a call's output, so that it is capped and redacted like a command's.

use serde_json::Value;

use crate::engine::Stream;
use crate::engine::observations::{Answer, Transcript};

/// Text stays as it is, because quoting would hide where a secret begins. Any other part is JSON on a line of its own.
pub(super) fn output(transcript: &Transcript) -> Stream {
    let part = |part: &Value| part["text"].as_str().map_or_else(|| part.to_string(), str::to_owned);
    let mut text = match &transcript.outcome {
        Ok(Answer::Success(result)) => match result["content"].as_array().filter(|parts| !parts.is_empty()) {
            Some(parts) => parts.iter().map(part).collect::<Vec<_>>().join("\n"),
            None => result.get("structuredContent").map(Value::to_string).unwrap_or_default(),
        },
        Ok(Answer::Error(text) | Answer::ProtocolError { text, .. }) => text.clone(),
        _ => String::new(),
    };
    let bytes = text.len() as u64;
    text.truncate(text.floor_char_boundary(Stream::LONGEST_TEXT));
    Stream { text, bytes, ..Stream::default() }
}
