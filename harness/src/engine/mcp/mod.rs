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

use crate::config::ServerTool;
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

/// What a session asks for once it is open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    List,
    /// One after another. The outcome is the answer to the one that is no step.
    Calls(Vec<Call>),
    /// The calls that the harness chooses while the session runs. The outcome says only whether all were answered.
    Conversation,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) tool: String,
    pub(crate) input: Map<String, Value>,
    /// From the request to its whole answer.
    pub(crate) timeout: Duration,
    /// What the `structuredContent` of a success must fit.
    pub(crate) output_schema: Option<Value>,
    /// Present for a step, which ends the session unless it succeeds or fails as this says.
    pub(crate) should_fail: Option<bool>,
}

/// What to say in one session, and how long to wait.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct McpScript {
    pub(crate) era: Era,
    pub(crate) request: Request,
    /// The folder that is offered as the client's root. With none, the client has no such capability.
    pub(crate) root: Option<String>,
    /// From the launch to the server's first answer.
    pub(crate) start_up: Duration,
    /// From a request that is no call to its whole answer.
    pub(crate) timeout: Duration,
    /// How long the server is left running after the request's outcome.
    pub(crate) settle: Duration,
}

impl Call {
    /// Of a registered tool, and with no step.
    pub(crate) fn of(tool: &ServerTool, input: Map<String, Value>) -> Self {
        let output_schema = tool.locked.as_ref().and_then(|locked| locked.get("outputSchema")).cloned();
        Self { tool: tool.name.clone(), input, timeout: tool.timeout, output_schema, should_fail: None }
    }
}

impl McpScript {
    /// Gives every request `factor` times as long.
    pub(crate) fn slow_down(&mut self, factor: u32) {
        self.timeout *= factor;
        if let Request::Calls(calls) = &mut self.request {
            calls.iter_mut().for_each(|call| call.timeout *= factor);
        }
    }
}
