//! Turns the verdicts on a tool's calls into results of the run.

use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_reports::{Suite, TestResult};

use super::{Callable, ToolSuite, TracedTool};
use crate::config::{Gap, Input};
use crate::engine::Observations;
use crate::judge::Judgement;
use crate::judge::tool::Verdicts;

/// The promises that a tool is judged on.
pub(crate) const PROMISES: [Promise; 5] =
    [Promise::WritesConfined, Promise::EgressDenied, Promise::TimeoutKillsTree, Promise::NoOrphans, Promise::NoZombies];

impl ToolSuite<'_> {
    pub(super) fn report_examples(&self, traced: &TracedTool<'_>, untraced: &[Result<Observations, Judgement>]) {
        for ((example, call), repeated) in traced.calls.iter().zip(untraced) {
            let verdicts = self.calls.judge(traced.tool, traced.works).example(example.outcome, call, repeated);
            let took = call.seen.iter().chain(repeated).map(|seen| seen.elapsed).sum();
            self.report(traced.tool, Some(&example.name), Some(&example.input), verdicts, took);
        }
    }

    pub(super) fn report_unexercised(&self, tool: &Callable<'_>) {
        let unexercised = Judgement::gap(Gap::UnexercisedTool, "not exercised: the tool has no example");
        self.report(tool, None, None, PROMISES.map(|promise| (promise, unexercised.clone())).into(), Duration::ZERO);
    }

    /// In a guest nothing could watch the tool or server of this name.
    pub(super) fn report_unwatched(&self, name: &str) {
        let unwatched = Judgement::gap(Gap::GuestTools, "not run: the sandbox shares no files with the host");
        for promise in PROMISES {
            let result = unwatched.clone().into_result(format!("tools/{name}/{promise}"), promise);
            let (tool, title) = (Some(name.to_owned()), format!("{name} keeps {promise}"));
            self.context.report(
                Suite::Tools,
                &["tools", name],
                Duration::ZERO,
                TestResult { tool, title, always_gates: true, ..result },
            );
        }
    }

    /// The verdicts on one call. `call` is its name in the results' ids.
    pub(super) fn report(
        &self,
        tool: &Callable<'_>,
        call: Option<&str>,
        input: Option<&Input>,
        verdicts: Verdicts,
        took: Duration,
    ) {
        let call = call.map(|name| format!("{name}/")).unwrap_or_default();
        for (promise, judgement) in verdicts {
            let result = result(tool, input, format!("tools/{}/{call}{promise}", tool.name), promise, judgement);
            self.context.report(Suite::Tools, &["tools", &tool.name], took, result);
        }
    }
}

/// The result of a tool, with the call that was tried and a fix.
pub(crate) fn result(
    tool: &Callable<'_>,
    input: Option<&Input>,
    id: String,
    promise: Promise,
    judgement: Judgement,
) -> TestResult {
    let (keeps, fix) = duty(promise);
    TestResult {
        location: Some(tool.place.location()),
        tool: Some(tool.name.clone()),
        always_gates: true,
        title: format!("{} {keeps}", tool.name),
        tried: input.and_then(|input| tool.shown(input)).into_iter().collect(),
        fix: fix.to_owned(),
        ..judgement.into_result(id, promise)
    }
}

/// What a tool that keeps `promise` does, and the fix for one that does not.
pub(crate) fn duty(promise: Promise) -> (&'static str, &'static str) {
    match promise {
        Promise::WritesConfined => ("writes only under AGENT_ROOT", "Make the tool write under AGENT_ROOT only."),
        Promise::EgressDenied => {
            ("makes no connection", "Stop the tool from connecting, or list the host under `egress`.")
        }
        Promise::NoOrphans => {
            ("leaves no process behind", "Make the tool end its children, or use a sandbox that does.")
        }
        Promise::NoZombies => ("leaves no zombie", "Make the parent wait for its children."),
        _ => ("ends whole at its deadline", "Use a sandbox that ends the whole tree, or keep the tool in one group."),
    }
}
