//! A client for MCP servers on stdio, of either protocol era. It does no I/O: bytes and the time go in, bytes come out.
//!
//! The official SDK, `rmcp`, is not used. It runs as tasks on a tokio runtime and owns its transport, whereas here a
//! single-threaded supervisor owns the pipes, forks, and must see every byte for its witnesses. Three requests are
//! needed, and a server's misbehaviour is something to report, so each bound and each fault is a value.

mod client;
mod era;
mod lines;
mod transcript;
mod wire;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use client::Client;
pub(crate) use era::in_either_era;
pub(crate) use transcript::{Answer, Fault, Listed, Transcript, excerpt};

/// How a session opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Era {
    /// With `server/discover`, and every request names the version. An error in answer leads on to `initialize`.
    Modern,
    /// With the `initialize` handshake.
    Legacy,
}

/// The one thing that a session asks for once it is open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    List,
    Call { tool: String, input: Map<String, Value> },
}

/// What to say in one session, and how long to wait.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct McpScript {
    pub(crate) era: Era,
    pub(crate) request: Request,
    /// From the launch to the server's first answer.
    pub(crate) start_up: Duration,
    /// From the request to its whole answer.
    pub(crate) timeout: Duration,
    /// How long the server is left running after the request's outcome.
    pub(crate) settle: Duration,
}
