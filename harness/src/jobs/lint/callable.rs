//! One view of everything that an agent can call, be it a command or a tool of a server.

use std::time::Duration;

use crate::registry::{Place, Registry, Schema, Server, ServerTool, Tool};

pub(super) struct Callable<'a> {
    /// `TOOL` or `SERVER/TOOL`.
    pub(super) name: String,
    pub(super) schema: Option<&'a Schema>,
    pub(super) paths: &'a [String],
    pub(super) idempotent: bool,
    pub(super) class: Option<&'a str>,
    pub(super) timeout: Duration,
    pub(super) examples: usize,
    pub(super) place: &'a Place,
}

impl<'a> Callable<'a> {
    pub(super) fn all(registry: &'a Registry) -> Vec<Self> {
        let served = |server: &'a Server| server.tools.iter().map(move |tool| Self::served(server, tool));
        registry.tools.iter().map(Self::command).chain(registry.servers.iter().flat_map(served)).collect()
    }

    pub(super) fn command(tool: &'a Tool) -> Self {
        Self {
            name: tool.name.clone(),
            schema: tool.schema.as_ref(),
            paths: &tool.paths,
            idempotent: tool.idempotent,
            class: tool.class.as_deref(),
            timeout: tool.timeout,
            examples: tool.examples.len(),
            place: &tool.place,
        }
    }

    pub(super) fn served(server: &Server, tool: &'a ServerTool) -> Self {
        Self {
            name: server.name_of(tool),
            schema: tool.schema.as_ref(),
            paths: &tool.paths,
            idempotent: tool.idempotent,
            class: tool.class.as_deref(),
            timeout: tool.timeout,
            examples: tool.examples.len(),
            place: &tool.place,
        }
    }
}
