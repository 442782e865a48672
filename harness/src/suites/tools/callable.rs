//! Something that an agent can call, and how one call of it is started.

use std::sync::OnceLock;
use std::time::Duration;

use sandproof_conformance::case::Ending;
use sandproof_workspaces::Workspace;
use serde_json::Value;

use crate::call::{self, Purpose};
use crate::config::registry::{Step, Steps};
use crate::config::{Entry, Example, Input, Place, Schema, Server, ServerTool, Target, Tool, quote_all};
use crate::engine::mcp::{Call, Era, Listed, McpScript, Request};
use crate::engine::{Program, Values, shutdown_allowance};

/// In real use a server lives on after its answer, so it is kept alive and watched for this long.
pub(super) const SETTLE: Duration = Duration::from_secs(1);
/// A sandbox's deadline runs from the launch, so a hanging call's allows for a start-up this many times the measured.
const SLOWDOWN: u32 = 4;
const MARGIN: Duration = Duration::from_secs(2);

pub(crate) struct Callable<'a> {
    /// Unique in the run. Results carry it in their id and as their tool.
    pub(crate) name: String,
    /// Its program and policy. The tools of a server share one.
    pub(super) entry: &'a Entry,
    /// Its table in the registry.
    pub(super) place: &'a Place,
    pub(super) timeout: Duration,
    /// The pinned one, or else the live one.
    pub(super) schema: Option<Schema>,
    /// The inputs that name files.
    pub(super) paths: &'a [String],
    pub(super) examples: Vec<Example>,
    /// For a tool that has none: the invented input that succeeded, once one has.
    pub(super) invented: OnceLock<Example>,
    pub(super) kind: CallKind<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum CallKind<'a> {
    /// Its input becomes arguments, and its exit status is its answer.
    Command(&'a Tool),
    /// A call asks the server for this tool. With none, it asks for the list of them.
    Mcp(ServerStart<'a>, Option<&'a ServerTool>),
}

/// How a server is started and spoken to.
#[derive(Clone, Copy)]
pub(super) struct ServerStart<'a> {
    pub(super) server: &'a Server,
    pub(super) era: Era,
    /// How long it may take to start, and how long it took when it listed its tools.
    pub(super) limit: Duration,
    pub(super) measured: Duration,
}

impl<'a> Callable<'a> {
    pub(super) fn command(tool: &'a Tool) -> Self {
        Self::new(tool.into(), CallKind::Command(tool))
    }

    pub(super) fn served(start: ServerStart<'a>, tool: &'a ServerTool, listed: &Listed) -> Self {
        let pinned = Self::new(Target::served(start.server, tool), CallKind::Mcp(start, Some(tool)));
        Self { schema: pinned.schema.or_else(|| Some(Schema { json: listed.schema().clone() })), ..pinned }
    }

    /// A server, whose one call is `tools/list`.
    pub(super) fn listing(start: ServerStart<'a>, workspace: Workspace) -> Self {
        let (entry, kind) = (&start.server.entry, CallKind::Mcp(start, None));
        let (name, examples) = (entry.name.clone(), vec![Example::plain("list", workspace, &entry.place)]);
        let (place, timeout, invented) = (&entry.place, entry.timeout, OnceLock::new());
        Self { name, entry, place, timeout, schema: None, paths: &[], examples, invented, kind }
    }

    fn new(target: Target<'a>, kind: CallKind<'a>) -> Self {
        let Target { name, entry, place, timeout, schema, paths, examples, .. } = target;
        let (schema, examples) = (schema.cloned(), examples.to_vec());
        Self { name, entry, place, timeout, schema, paths, examples, invented: OnceLock::new(), kind }
    }

    pub(super) fn server(&self) -> Option<&'a Server> {
        if let CallKind::Mcp(start, _) = self.kind { Some(start.server) } else { None }
    }

    /// The longest that the `steps` of one of its examples may take.
    pub(super) fn time_for(&self, steps: &Steps) -> Duration {
        steps.all().filter_map(|step| Some(self.server()?.tool(&step.tool)?.timeout)).sum()
    }

    /// The calls to a server for this input, in order. All placeholders are already filled.
    pub(super) fn calls(&self, input: &Input, steps: &Steps) -> Result<Vec<Call>, String> {
        let CallKind::Mcp(ServerStart { server, .. }, Some(tool)) = self.kind else { return Ok(Vec::new()) };
        let step = |Step { tool, input, should_fail }: &Step| {
            let called = server.tool(tool).ok_or_else(|| format!("a step calls `{tool}`, which is not registered"))?;
            Ok(Call { should_fail: Some(*should_fail), ..Call::of(called, input.clone()) })
        };
        let own = Ok(Call::of(tool, input.clone()));
        steps.before.iter().map(step).chain([own]).chain(steps.after.iter().map(step)).collect()
    }

    /// The deadline of one trial, under a sandbox that starts in `startup`.
    pub(crate) fn deadline(&self, ends: Ending, startup: Duration) -> Duration {
        match (self.kind, ends) {
            (CallKind::Command(_), _) => self.timeout,
            // The client's own limits all come before it.
            (CallKind::Mcp(start, _), Ending::Exit) => {
                start.limit + self.timeout + SETTLE + shutdown_allowance(startup)
            }
            (CallKind::Mcp(start, _), _) => SLOWDOWN * start.measured + MARGIN + self.timeout,
        }
    }

    /// The program that makes one call, with its `steps`. All placeholders are already filled.
    pub(super) fn program(&self, input: &Input, steps: &Steps, values: &Values) -> Result<Program, String> {
        let world = |name: &str| values.get(name).cloned();
        let (argv, mcp) = match self.kind {
            CallKind::Command(tool) => (tool.argv(input, &world)?, None),
            CallKind::Mcp(ServerStart { server, era, limit, .. }, tool) => {
                let request = if tool.is_some() { Request::Calls(self.calls(input, steps)?) } else { Request::List };
                let root = world("workspace").filter(|_| server.roots);
                let mcp = McpScript { era, request, root, start_up: limit, timeout: server.timeout, settle: SETTLE };
                (server.argv(&world)?, Some(mcp))
            }
        };
        let program = call::program(self.entry, argv, values, Purpose::Trial).map_err(|refusal| refusal.message)?;
        Ok(Program { mcp, ..program })
    }

    /// The call, as a report shows it.
    pub(super) fn shown(&self, input: &Input) -> Option<String> {
        let unfilled = |name: &str| Some(format!("{{{name}}}"));
        Some(match self.kind {
            CallKind::Command(tool) => quote_all(&tool.argv(input, &unfilled).ok()?),
            CallKind::Mcp(_, Some(tool)) => format!("tools/call {} {}", tool.name, Value::from(input.clone())),
            CallKind::Mcp(start, None) => format!("tools/list to {}", quote_all(&start.server.argv(&unfilled).ok()?)),
        })
    }

    /// Why the session contract would turn this input of a command down before any program starts.
    pub(super) fn screens_out(&self, input: &Input) -> Option<String> {
        let CallKind::Command(_) = self.kind else { return None };
        self.schema.as_ref()?.validator().ok()?.faults(input).into_iter().next()
    }
}
