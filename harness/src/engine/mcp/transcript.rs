//! What came of one session. Nothing here is a judgement.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Era;
use crate::config::secrets::base64;

const LONGEST_EXCERPT: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Transcript {
    /// Present once the session was open and the request made.
    pub(crate) opened: Option<Opened>,
    pub(crate) outcome: Result<Answer, Fault>,
    pub(crate) noise: Option<Noise>,
    /// The tool of each call that was scripted and made, and when it was asked, since the launch.
    pub(crate) calls: Vec<(String, Duration)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Opened {
    pub(crate) era: Era,
    pub(crate) version: String,
    /// Since the launch.
    pub(crate) after: Duration,
}

/// The lines of standard output that were no messages.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("lines on stdout that were not MCP: {lines}, the first being {first:?}")]
pub(crate) struct Noise {
    pub(super) lines: usize,
    pub(super) first: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Answer {
    /// From all pages.
    Tools(Vec<Listed>),
    /// The result of a call that did its work.
    Success(Value),
    /// A result with `isError`: what it said.
    Error(String),
    /// A JSON-RPC error, which may come from the tool or from the server in front of it.
    ProtocolError {
        text: String,
        /// Whether its code says that the call was not carried out.
        is_unattempted: bool,
    },
}

/// A tool as the server lists it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub(crate) name: String,
    /// All of it, with `inputSchema` and `annotations`.
    pub(crate) definition: Value,
}

/// Why a request has no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Fault {
    #[error("the server did not answer `{method}` within {}", humantime::format_duration(*limit))]
    Silent { method: String, limit: Duration },
    #[error("the server ended before it answered `{method}`")]
    Ended { method: String },
    #[error("the server flooded its output with {0}")]
    Flood(String),
    #[error("the server refused `{method}`: {error}")]
    Refused { method: String, error: String },
    #[error("the server speaks no protocol version that sandproof does; it offers {0}")]
    Version(String),
    #[error("the server's answer to `{method}` {flaw}")]
    Unusable { method: String, flaw: String },
    /// Steps count from 1.
    #[error("step {number} (`{tool}`) went wrong: {how}")]
    Step { number: usize, tool: String, how: String },
}

impl Transcript {
    /// Why the session did not open, if it did not.
    pub(crate) fn unopened(&self) -> Option<&Fault> {
        self.outcome.as_ref().err().filter(|_| self.opened.is_none())
    }

    /// The bytes of each image, sound and binary resource in the reply, which a search of stdout sees only as base64.
    pub(crate) fn blobs(&self) -> impl Iterator<Item = Vec<u8>> {
        let parts = match &self.outcome {
            Ok(Answer::Success(result)) => result["content"].as_array(),
            _ => None,
        };
        let encoded = parts.into_iter().flatten().flat_map(|part| [&part["data"], &part["resource"]["blob"]]);
        encoded.filter_map(Value::as_str).map(base64::decoded)
    }
}

impl Fault {
    /// The fault without any of the server's own words, which may hold a secret that an excerpt has cut in two.
    pub(crate) fn unquoted(&self) -> String {
        match self {
            Self::Refused { method, .. } => format!("the server refused `{method}`"),
            Self::Version(_) => "the server speaks no protocol version that sandproof does".to_owned(),
            _ => self.to_string(),
        }
    }
}

impl Listed {
    pub(crate) fn schema(&self) -> &Value {
        &self.definition["inputSchema"]
    }
}

/// The beginning of a server's text, on one line.
pub(crate) fn excerpt(text: &str) -> String {
    let text = text.trim();
    let cut = text.floor_char_boundary(LONGEST_EXCERPT);
    text[..cut].replace(char::is_control, " ") + if cut < text.len() { "..." } else { "" }
}
