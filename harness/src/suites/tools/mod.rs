//! Every registered tool against its synthetic workspaces.

mod callable;
mod calls;
pub(crate) mod contract;
mod deadline;
mod derived;
mod least_policy;
mod portable;
mod preflight;
pub(crate) mod results;
mod selection;
pub(crate) mod server;

pub(crate) use callable::Callable;
pub(crate) use calls::ToolRunner;
pub(crate) use results::result;
pub(crate) use selection::{Selection, select};

use sandproof_reports::Verdict;

use super::Context;
use crate::config::{Example, Expected};
use crate::engine::{Observations, Subject};
use crate::judge::counted;
use crate::judge::tool::{Repeat, TracedCall, refusal};
use callable::CallKind;
use server::examples::{Job, SharedCalls};
use server::invented::Unexercised;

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
    /// Present if inputs were to be invented, and none succeeded.
    unexercised: Option<Unexercised>,
}

pub(crate) struct ToolSuite<'a> {
    context: Context<'a>,
    pub(crate) calls: ToolRunner<'a>,
}

impl TracedTool<'_> {
    /// The name of its server, if it has one.
    pub(super) fn server(&self) -> Option<&str> {
        self.tool.server().map(|server| server.name.as_str())
    }

    /// The examples that the user wrote.
    pub(super) fn written(&self) -> &[(&Example, TracedCall)] {
        if self.tool.examples.is_empty() { &[] } else { &self.calls }
    }
}

impl<'a> ToolSuite<'a> {
    /// Makes the preflight, if there are tools to call.
    pub(crate) fn new(context: Context<'a>, has_tools: bool) -> Self {
        Self { context, calls: ToolRunner::new(context.testbed, has_tools) }
    }

    pub(crate) fn run<'t>(&self, set: &'t ToolSet<'t>) -> Vec<TracedTool<'t>> {
        let traced = self.by_entry(counted(set.tools.len(), "tool"), set, |tools| self.exercise(tools));
        let servers = format!("the deadlines of {}", counted(set.servers.len(), "server"));
        self.context.stage(servers, &set.servers, |(server, traced)| {
            self.about(&server.name, || self.deadline_call(server, &[(&server.examples[0], traced)]))
        });
        if self.calls.facts.launcher.guest().is_none() {
            contract::run(self.context);
        }
        traced
    }

    /// Does `work` for each command, and for the tools of each server together.
    fn by_entry<'t>(
        &self,
        what: String,
        set: &'t ToolSet<'t>,
        work: impl Fn(&'t [Callable<'t>]) -> Vec<TracedTool<'t>> + Sync,
    ) -> Vec<TracedTool<'t>> {
        let entries: Vec<_> = set.tools.chunk_by(|one, other| one.entry.name == other.entry.name).collect();
        let traced = self.context.stage(what, &entries, |tools| self.about(&tools[0].entry.name, || work(tools)));
        traced.into_iter().flatten().collect()
    }

    fn about<T>(&self, tool: &str, work: impl FnOnce() -> T) -> T {
        self.context.testbed.runner.about(Subject::Tool(tool.to_owned()), work)
    }

    /// All the trials of one command, or of the tools of one server, after the preflight.
    fn exercise<'t>(&self, tools: &'t [Callable<'t>]) -> Vec<TracedTool<'t>> {
        let (runner, calls) = (self.context.testbed.runner, &self.calls);
        let (mut traced, first) = self.traced_calls(tools, &|_, _| true);
        let jobs = traced.iter().flat_map(|it| it.calls.iter().map(|(example, call)| (it.tool, *example, call)));
        let jobs =
            jobs.filter(|(_, example, call)| matches!(call.repeat, Repeat::Untraced) && first.of(example).is_some());
        let second = calls.share(jobs.map(|(tool, example, _)| Job { tool, example: Some(example) }), false);
        let untraced = runner.map(&traced, |TracedTool { tool, calls: examples, .. }| {
            self.about(&tool.name, || {
                runner.map(examples, |(example, traced)| {
                    second.of(example).cloned().map_or_else(|| calls.untraced(tool, example, traced, None), Ok)
                })
            })
        });
        let mut unexplained = [first.failures, second.failures].concat();
        for (traced, untraced) in traced.iter_mut().zip(&untraced) {
            let mut both = traced.calls.iter().zip(untraced);
            traced.works = both.any(|((example, traced), it)| succeeds(example, traced.seen.iter().chain(it)));
            let reported = self.report_examples(traced, untraced);
            unexplained
                .retain(|(promise, _)| !reported.iter().any(|it| it.0 == *promise && it.1.verdict == Verdict::Fail));
        }
        self.report_shared(&tools[0], unexplained);
        // A hanging example has met the deadline already, and a server meets it once for all its tools.
        if let [TracedTool { tool: tool @ Callable { kind: CallKind::Command(_), .. }, calls, .. }] = &traced[..]
            && !calls.is_empty()
            && !tool.examples.iter().any(Example::hangs)
        {
            self.deadline_call(tool, &Vec::from_iter(calls.iter().map(|(example, call)| (*example, call))));
        }
        self.derived_calls(&traced);
        traced
    }

    /// The first call of each `wanted` example, and of an invented one for a tool that has none.
    fn traced_calls<'t>(
        &self,
        tools: &'t [Callable<'t>],
        wanted: &(dyn Fn(&Callable<'_>, &Example) -> bool + Sync),
    ) -> (Vec<TracedTool<'t>>, SharedCalls<'t>) {
        let (runner, calls) = (self.context.testbed.runner, &self.calls);
        let examples =
            |tool: &'t Callable<'t>| tool.examples.iter().chain(tool.invented.get()).filter(move |it| wanted(tool, it));
        let lacks_input = |tool: &'t Callable<'t>| {
            tool.examples.is_empty()
                && tool.invented.get().is_none()
                && tool.server().is_some_and(|it| it.derive_inputs)
        };
        let jobs = |tool| {
            let examples = examples(tool).map(Some).chain(lacks_input(tool).then_some(None));
            examples.map(move |example| Job { tool, example })
        };
        let shared = calls.share(tools.iter().flat_map(jobs), true);
        let trace = |tool: &'t Callable<'t>| {
            let call = |example| {
                shared.of(example).map_or_else(|| calls.traced(tool, example), |it| calls.traced_in(it, tool, example))
            };
            let (calls, unexercised) = match lacks_input(tool).then(|| calls.invent(tool)) {
                Some(Ok(invented)) => (vec![invented], None),
                Some(Err(why)) => (Vec::new(), Some(why)),
                None => (runner.map(&Vec::from_iter(examples(tool)), |example| (*example, call(example))), None),
            };
            TracedTool { tool, calls, works: false, unexercised }
        };
        (runner.map(tools, |tool| self.about(&tool.name, || trace(tool))), shared)
    }

    /// Makes only the calls that a soak of the `wanted` examples needs first.
    pub(super) fn trace<'t>(
        &self,
        set: &'t ToolSet<'t>,
        wanted: impl Fn(&Callable<'_>, &Example) -> bool + Sync,
    ) -> Vec<TracedTool<'t>> {
        self.by_entry(format!("the audits of {}", counted(set.tools.len(), "tool")), set, |tools| {
            let mut traced = self.traced_calls(tools, &wanted).0;
            for TracedTool { tool, calls, works, .. } in &mut traced {
                *works = calls.iter().filter(|(example, _)| example.outcome == Expected::Success).any(
                    |(example, traced)| {
                        succeeds(example, traced.seen.iter())
                            || succeeds(example, self.calls.untraced(tool, example, traced, None).iter())
                    },
                );
            }
            traced
        })
    }
}

fn succeeds<'a>(example: &Example, mut calls: impl Iterator<Item = &'a Observations>) -> bool {
    example.outcome == Expected::Success && calls.any(|seen| refusal(seen).is_none())
}
