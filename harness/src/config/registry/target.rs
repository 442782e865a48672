//! One view of everything that an agent can call: a registered command, or one tool of a server.

use std::time::Duration;

use crate::config::{Entry, Example, Place, Registry, Schema, Server, ServerTool, Tool};

pub(crate) struct Target<'a> {
    /// `TOOL` or `SERVER/TOOL`.
    pub(crate) name: String,
    pub(crate) entry: &'a Entry,
    pub(crate) kind: Kind<'a>,
    pub(crate) schema: Option<&'a Schema>,
    pub(crate) paths: &'a [String],
    pub(crate) idempotent: bool,
    pub(crate) class: Option<&'a str>,
    pub(crate) timeout: Duration,
    pub(crate) examples: &'a [Example],
    pub(crate) place: &'a Place,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    Command(&'a Tool),
    Served(&'a Server, &'a ServerTool),
}

impl<'a> Target<'a> {
    pub(crate) fn all(registry: &'a Registry) -> impl Iterator<Item = Self> {
        let served = |server: &'a Server| server.tools.iter().map(move |tool| Self::served(server, tool));
        registry.tools.iter().map(Self::from).chain(registry.servers.iter().flat_map(served))
    }

    pub(crate) fn served(server: &'a Server, tool: &'a ServerTool) -> Self {
        Self {
            name: server.name_of(tool),
            entry: server,
            kind: Kind::Served(server, tool),
            schema: tool.schema.as_ref(),
            paths: &tool.paths,
            idempotent: tool.idempotent,
            class: tool.class.as_deref(),
            timeout: tool.timeout,
            examples: &tool.examples,
            place: &tool.place,
        }
    }
}

impl<'a> From<&'a Tool> for Target<'a> {
    fn from(tool: &'a Tool) -> Self {
        Self {
            name: tool.name.clone(),
            entry: tool,
            kind: Kind::Command(tool),
            schema: tool.schema.as_ref(),
            paths: &tool.paths,
            idempotent: tool.idempotent,
            class: tool.class.as_deref(),
            timeout: tool.timeout,
            examples: &tool.examples,
            place: &tool.place,
        }
    }
}
