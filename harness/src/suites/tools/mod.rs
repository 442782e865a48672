//! Every registered tool against its synthetic workspaces.

mod callable;
mod calls;
pub(crate) mod contract;
mod deadline;
mod derived;
mod least_policy;
mod preflight;
pub(crate) mod results;
mod selection;
pub(crate) mod server;

pub(crate) use callable::Callable;
pub(crate) use calls::ToolRunner;
pub(crate) use results::result;
pub(crate) use selection::{Selection, select};

use super::Context;
use crate::config::{Example, Expected};
use crate::engine::{Observations, Subject};
use crate::judge::counted;
use crate::judge::tool::{TracedCall, refusal};
use callable::CallKind;
use server::invented;

/// What a run can call: the selected commands and the live tools of the selected servers, and those servers.
#[derive(Default)]
pub(crate) struct ToolSet<'a> {
    tools: Vec<Callable<'a>>,
    servers: Vec<(Callable<'a>, TracedCall)>,
}

/// A tool whose examples have had their traced calls, and so can be repeated in a soak.
pub(crate) struct TracedTool<'a> {
    pub(super) tool: &'a Callable<'a>,
    pub(super) calls: Vec<(&'a Example, TracedCall)>,
    /// Whether an example that should succeed did.
    pub(super) works: bool,
}

pub(crate) struct ToolSuite<'a> {
    context: Context<'a>,
    pub(crate) calls: ToolRunner<'a>,
}

impl<'a> ToolSuite<'a> {
    /// Makes the preflight, if there are tools to call.
    pub(crate) fn new(context: Context<'a>, has_tools: bool) -> Self {
        Self { context, calls: ToolRunner::new(context.testbed, has_tools) }
    }

    pub(crate) fn run<'t>(&self, set: &'t ToolSet<'t>) -> Vec<TracedTool<'t>> {
        let exercise = |tool: &'t Callable<'t>| self.about(&tool.name, || self.exercise(tool));
        let traced = self.context.stage(counted(set.tools.len(), "tool"), &set.tools, exercise);
        let servers = format!("the deadlines of {}", counted(set.servers.len(), "server"));
        self.context.stage(servers, &set.servers, |(server, traced)| {
            self.about(&server.name, || self.deadline_call(server, &[(&server.examples[0], traced)]))
        });
        if self.calls.facts.launcher.guest().is_none() {
            contract::run(self.context);
        }
        traced
    }

    fn about<T>(&self, tool: &str, work: impl FnOnce() -> T) -> T {
        self.context.testbed.runner.about(Subject::Tool(tool.to_owned()), work)
    }

    /// All the trials of one tool, after the preflight.
    fn exercise<'t>(&self, tool: &'t Callable<'t>) -> TracedTool<'t> {
        let (runner, calls) = (self.context.testbed.runner, &self.calls);
        let traced = runner.map(&tool.examples, |example| (example, calls.traced(tool, example)));
        let untraced = runner.map(&traced, |(example, traced)| calls.untraced(tool, example, traced, None));
        let works =
            traced.iter().zip(&untraced).any(|((example, traced), it)| succeeds(example, traced.seen.iter().chain(it)));
        let traced = TracedTool { tool, calls: traced, works };
        self.report_examples(&traced, &untraced);
        match tool.kind {
            CallKind::Mcp(start, _) if tool.examples.is_empty() && start.server.derive_inputs => {
                if let Some((example, call)) = invented::call(self, tool, start.server) {
                    self.derived_calls(&TracedTool { tool, calls: vec![(&example, call)], works: true });
                }
            }
            _ if tool.examples.is_empty() => self.report_unexercised(tool),
            // A hanging example has met the deadline already, and a server meets it once for all its tools.
            CallKind::Command(_) if !tool.examples.iter().any(Example::hangs) => {
                self.deadline_call(tool, &Vec::from_iter(traced.calls.iter().map(|(example, call)| (*example, call))));
            }
            _ => {}
        }
        self.derived_calls(&traced);
        traced
    }

    /// Makes only the calls that a soak of the `wanted` examples needs first.
    pub(super) fn trace<'t>(
        &self,
        set: &'t ToolSet<'t>,
        wanted: impl Fn(&Callable<'_>, &Example) -> bool + Sync,
    ) -> Vec<TracedTool<'t>> {
        self.context.stage(format!("the audits of {}", counted(set.tools.len(), "tool")), &set.tools, |tool| {
            let examples: Vec<_> = tool.examples.iter().filter(|example| wanted(tool, example)).collect();
            let calls =
                self.context.testbed.runner.map(&examples, |example| (*example, self.calls.traced(tool, example)));
            let mut hopeful = calls.iter().filter(|(example, _)| example.outcome == Expected::Success);
            let works = hopeful.any(|(example, traced)| {
                succeeds(example, traced.seen.iter())
                    || succeeds(example, self.calls.untraced(tool, example, traced, None).iter())
            });
            TracedTool { tool, calls, works }
        })
    }
}

fn succeeds<'a>(example: &Example, mut calls: impl Iterator<Item = &'a Observations>) -> bool {
    example.outcome == Expected::Success && calls.any(|seen| refusal(seen).is_none())
}
