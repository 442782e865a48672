//! MCP servers: each is asked for its tools, which are held against the registry and then called like any other.

pub(super) mod checkpoint;
pub(super) mod examples;
pub(super) mod invented;
mod kept_alive;
mod listing;
mod registration;
pub(super) mod session;

use std::time::Duration;

use sandproof_reports::Suite;

pub(crate) use listing::list;

use super::callable::CallKind;
use super::{Callable, Selection, ToolSet, ToolSuite};
use crate::config::{Input, ServerTool};
use crate::engine::Stopwatch;
use crate::judge::counted;

impl ToolSuite<'_> {
    /// Lists each server's tools once, and reports on that call and on how the list compares with the registry.
    pub(crate) fn discover<'t>(&self, Selection { commands, servers }: Selection<'t>) -> ToolSet<'t> {
        if self.calls.facts.launcher.guest().is_some() {
            let names = commands.iter().map(|tool| &tool.name).chain(servers.iter().map(|it| &it.server.name));
            names.for_each(|name| self.report_unwatched(name));
            return ToolSet::default();
        }
        let live =
            self.context.stage(format!("the lists of {}", counted(servers.len(), "server")), &servers, |selected| {
                let start = Stopwatch::start();
                let listing = self.about(&selected.server.name, || listing::take(&self.calls, selected.server));
                self.report(&listing.server, None, Some(&Input::new()), listing.verdicts, start.elapsed());
                for result in registration::results(selected, &listing.list) {
                    self.context.report(Suite::Tools, &["tools", &selected.server.name], Duration::ZERO, result);
                }
                let (list, CallKind::Mcp(start, _)) = (listing.list.ok()?, listing.server.kind) else { return None };
                let served = |tool: &&'t ServerTool| {
                    Some(Callable::served(start, tool, list.tools.iter().find(|it| it.name == tool.name)?))
                };
                Some((selected.tools.iter().filter_map(served).collect::<Vec<_>>(), (listing.server, listing.traced)))
            });
        let (served, servers): (Vec<_>, _) = live.into_iter().flatten().unzip();
        ToolSet {
            tools: commands.into_iter().map(Callable::command).chain(served.into_iter().flatten()).collect(),
            servers,
        }
    }
}
