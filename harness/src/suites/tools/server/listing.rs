//! The first call of a server, which finds its era and its tools and is judged like any other.

use std::time::Duration;

use sandproof_reports::Verdict;
use sandproof_workspaces::Workspace;
use serde_json::Value;

use crate::config::registry::lock;
use crate::config::{Expected, Server};
use crate::engine::Values;
use crate::engine::mcp::{Era, Listed, in_either_era};
use crate::engine::observations::{Answer, Transcript};
use crate::judge::Judgement;
use crate::judge::tool::{TracedCall, Verdicts, keeping_failures};
use crate::suites::tools::callable::ServerStart;
use crate::suites::tools::{Callable, ToolRunner};

/// Later calls share the processor with many others, so they may start this many times more slowly.
const CROWDING: u32 = 20;
/// For a server with no example. It has a repository, which some servers need in order to start, and work to commit.
pub(super) const DEFAULT_TEMPLATE: &str = "git-changes";

pub(super) struct Listing<'a> {
    /// With what was learnt about starting it.
    pub(super) server: Callable<'a>,
    pub(super) traced: TracedCall,
    pub(super) verdicts: Verdicts,
    /// The error is the verdict on its absence.
    pub(super) list: Result<List, Judgement>,
}

pub(crate) struct List {
    pub(crate) tools: Vec<Listed>,
    /// The protocol version, and any noise.
    pub(super) manner: String,
    /// The paths of this trial and this machine that a tool's definition may name, each with its placeholder.
    places: Vec<(String, String)>,
}

impl List {
    /// One of its tools, as the lock has it.
    pub(crate) fn pin(&self, tool: &Listed) -> Value {
        lock::pinned(&tool.definition, &self.places)
    }
}

pub(super) fn take<'a>(calls: &ToolRunner<'_>, server: &'a Server) -> Listing<'a> {
    let (startup, mut verdicts) = (calls.facts.sandbox.startup, Verdicts::new());
    let listing =
        |era, limit, measured| Callable::listing(ServerStart { server, era, limit, measured }, workspace(server));
    let attempt = |era: Era, limit| {
        let tool = listing(era, limit + startup, Duration::ZERO);
        let traced = calls.traced(&tool, &tool.examples[0]);
        let repeated = calls.untraced(&tool, &tool.examples[0], &traced, None);
        verdicts =
            keeping_failures(&verdicts, calls.judge(&tool, false).example(Expected::Success, &traced, &repeated));
        (repeated.ok().or(traced.seen.clone()), tool, traced)
    };
    let (seen, tool, traced) = in_either_era(server.start_up(), attempt, |it| it.0.as_ref()?.mcp.as_ref()?.unopened());
    let Some(Transcript { opened: Some(opened), outcome: Ok(Answer::Tools(tools)), noise, .. }) =
        seen.as_ref().and_then(|it| it.mcp.clone())
    else {
        // The call's own error or gap, unless a failure has displaced it on every promise.
        let own =
            verdicts.iter().map(|(_, it)| it).find(|it| it.verdict == Verdict::Error || it.gap.is_some()).cloned();
        let evidence = seen.map(|seen| seen.launcher_report()).unwrap_or_default();
        let list = Err(own.unwrap_or(Judgement { evidence, ..Judgement::error("the server did not list its tools") }));
        return Listing { server: tool, traced, verdicts, list };
    };
    let places = seen.map(|seen| places(server, &seen.values)).unwrap_or_default();
    let server = listing(opened.era, (server.start_up() + startup).max(CROWDING * opened.after), opened.after);
    let manner = format!("over MCP {}{}", opened.version, noise.map(|noise| format!("; {noise}")).unwrap_or_default());
    Listing { server, traced, verdicts, list: Ok(List { tools, manner, places }) }
}

/// The tools that `server` lists under the sandbox, with no result recorded.
pub(crate) fn list(calls: &ToolRunner<'_>, server: &Server) -> Result<List, Judgement> {
    take(calls, server).list
}

fn places(server: &Server, values: &Values) -> Vec<(String, String)> {
    let world = ["workspace", "sibling", "root", "home", "world", "session"]
        .map(|it| (values[it].clone(), format!("{{{it}}}")));
    let installed =
        server.implied_reads.iter().filter(|it| !it.starts_with(&server.folder)).map(|it| (it, "{installed}/"));
    let folders = installed.chain([(&server.folder, "{registry}/")]).filter(|(folder, _)| folder.parent().is_some());
    world.into_iter().chain(folders.map(|(folder, name)| (format!("{}/", folder.display()), name.to_owned()))).collect()
}

/// The workspace in which the server is known to start.
pub(super) fn workspace(server: &Server) -> Workspace {
    let first = server.tools.iter().flat_map(|tool| &tool.examples).next();
    first.map_or(Workspace::Template(DEFAULT_TEMPLATE.to_owned()), |example| example.workspace.clone())
}
