//! Turns the verdicts on a tool's calls into results of the run.

use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_reports::{Suite, TestResult};

use super::server::invented::{self, Unexercised};
use super::server::session::SHARED_SESSION;
use super::{Callable, ToolSuite, TracedTool};
use crate::config::{Gap, Input};
use crate::engine::Observations;
use crate::judge::Judgement;
use crate::judge::tool::Verdicts;

/// The promises that a tool is judged on.
pub(crate) const PROMISES: [Promise; 5] =
    [Promise::WritesConfined, Promise::EgressDenied, Promise::TimeoutKillsTree, Promise::NoOrphans, Promise::NoZombies];

impl ToolSuite<'_> {
    /// Also gives the verdicts.
    pub(super) fn report_examples(
        &self,
        traced: &TracedTool<'_>,
        untraced: &[Result<Observations, Judgement>],
    ) -> Verdicts {
        let (tool, mut all) = (traced.tool, Verdicts::new());
        let mut report = |name, input, verdicts: Verdicts, took| {
            all.extend(verdicts.clone());
            self.report(tool, name, input, verdicts, took);
        };
        for ((example, call), repeated) in traced.calls.iter().zip(untraced) {
            let verdicts = self.calls.judge(tool, traced.works).example(example.outcome, call, repeated);
            let took = call.seen.iter().chain(repeated).map(|seen| seen.elapsed).sum();
            report(Some(example.name.as_str()), Some(&example.input), verdicts, took);
        }
        if let Some(Unexercised { input, verdicts }) = &traced.unexercised {
            report(Some(invented::NAME), input.as_ref(), verdicts.clone(), Duration::ZERO);
        } else if traced.calls.is_empty() {
            let unexercised = Judgement::gap(Gap::UnexercisedTool, "not exercised: the tool has no example");
            report(None, None, PROMISES.map(|promise| (promise, unexercised.clone())).into(), Duration::ZERO);
        }
        all
    }

    /// The `failures` of sessions that `tool` shared, which no call showed again by itself. They are its server's.
    pub(super) fn report_shared(&self, tool: &Callable<'_>, mut failures: Verdicts) {
        failures.sort_by_key(|(promise, _)| *promise);
        failures.dedup_by_key(|(promise, _)| *promise);
        for (promise, judgement) in failures {
            let result = shared_result(tool, &promise.to_string(), promise, judgement);
            self.context.report(Suite::Tools, &["tools", &tool.entry.name], Duration::ZERO, result);
        }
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

/// The result of the server of `tool`, on what only a shared session showed.
pub(super) fn shared_result(tool: &Callable<'_>, name: &str, promise: Promise, judgement: Judgement) -> TestResult {
    let (server, alone) = (&tool.entry.name, "in a session of many calls, and in none of them alone");
    let judgement = judgement.reworded(|reason| format!("{reason} ({alone})"));
    TestResult {
        location: Some(tool.entry.place.location()),
        tool: Some(server.clone()),
        title: format!("{server} {}", duty(promise).0),
        ..result(tool, None, format!("tools/{server}/{SHARED_SESSION}/{name}"), promise, judgement)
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
