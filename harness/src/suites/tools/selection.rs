//! The commands and servers that a run is about.

use sandproof_input::{Problem, suggest};

use crate::config::{Registry, Server, ServerTool, Shard, Tool};

#[derive(Default)]
pub(crate) struct Selection<'a> {
    pub(super) commands: Vec<&'a Tool>,
    pub(super) servers: Vec<SelectedServer<'a>>,
}

/// A server, and those of its tools that are to run.
pub(super) struct SelectedServer<'a> {
    pub(super) server: &'a Server,
    pub(super) tools: Vec<&'a ServerTool>,
    /// Whether it answers for tools that it lists and the registry lacks, too.
    pub(super) is_whole: bool,
}

/// What `names` name, or everything if none is given. A name is a tool's, a server's, or `SERVER/TOOL`.
pub(crate) fn select<'a>(registry: &'a Registry, names: &[String]) -> Result<Selection<'a>, Problem> {
    let served = registry.servers.iter().flat_map(|server| server.tools.iter().map(|tool| server.name_of(tool)));
    let known: Vec<_> = registry.entries().map(|entry| entry.name.clone()).chain(served).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        let qualified = known.iter().find(|known| known.split_once('/').is_some_and(|(_, tool)| tool == name));
        let help = match qualified {
            Some(qualified) => format!("did you mean `{qualified}`?"),
            None => suggest(name, known.iter().map(String::as_str)),
        };
        return Err(Problem::new(format!("no tool is called `{name}`"), help));
    }
    let is_named = |name: &String| names.is_empty() || names.contains(name);
    let choose = |server: &'a Server| {
        let is_whole = is_named(&server.name);
        let tools: Vec<_> = server.tools.iter().filter(|tool| is_whole || is_named(&server.name_of(tool))).collect();
        (is_whole || !tools.is_empty()).then_some(SelectedServer { server, tools, is_whole })
    };
    Ok(Selection {
        commands: registry.tools.iter().filter(|tool| is_named(&tool.name)).collect(),
        servers: registry.servers.iter().filter_map(choose).collect(),
    })
}

impl Selection<'_> {
    /// Those of `shard`, and the rest. A server goes whole to one shard.
    pub(crate) fn deal(self, shard: Shard) -> (Self, Self) {
        let servers = shard.deal(self.servers, self.commands.len());
        let commands = shard.deal(self.commands, 0);
        (Self { commands: commands.0, servers: servers.0 }, Self { commands: commands.1, servers: servers.1 })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.servers.is_empty()
    }
}
