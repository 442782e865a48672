//! Every registered tool against its synthetic workspaces.

mod audit;
mod callable;
mod canary;
mod command;
mod contract;
mod deadline;
mod derived;
pub(super) mod example;
mod guest;
mod selection;
mod server;

use sandproof_conformance::Promise;
use sandproof_reports::TestResult;

pub(super) use audit::Audits;
pub(super) use callable::Callable;
pub(super) use canary::Canary;
pub(crate) use selection::{Selection, select};
pub(super) use server::Served;
pub(crate) use server::list;

use super::{Run, counted};
use crate::gap::Gap;
use crate::registry::{Input, Tool};
use crate::trial::Stopwatch;
use crate::verdict::Judgement;

/// The promises that a tool is judged on.
const PROMISES: [Promise; 5] =
    [Promise::WritesConfined, Promise::EgressDenied, Promise::TimeoutKillsTree, Promise::NoOrphans, Promise::NoZombies];

/// What a run can call: the selected commands, and those tools of the selected servers that are live.
pub(crate) struct Roster<'a> {
    pub(super) commands: Vec<&'a Tool>,
    pub(super) live: server::Live<'a>,
}

impl Roster<'_> {
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.commands.extend(other.commands);
        self.live.extend(other.live);
        self
    }
}

/// Asks each server for its tools, and reports on how they compare with the registry.
pub(crate) fn meet<'a>(run: &Run<'_>, selection: Selection<'a>) -> Roster<'a> {
    let selection = guest::set_aside(run, selection);
    Roster { live: server::meet(run, &selection.servers), commands: selection.commands }
}

pub(crate) fn run(run: &Run<'_>, roster: &Roster<'_>) {
    exercise(run, counted(roster.commands.len(), "tool"), &roster.commands);
    server::run(run, &roster.live);
    if run.settings.adapter.launcher.guest().is_none() {
        contract::run(run);
    }
}

/// Runs each example, holds each tool past its deadline, and makes the derived calls.
pub(super) fn exercise<C: Callable>(run: &Run<'_>, what: String, tools: &[&C]) {
    let hangs = |tool: &C| tool.examples().iter().any(|example| C::hangs(&example.outcome));
    let stalls = tools.iter().filter(|tool| !hangs(tool)).map(|tool| (*tool, None));
    let examples = tools.iter().flat_map(|tool| tool.examples().iter().map(|example| (*tool, Some(example))));
    let calls: Vec<_> = stalls.chain(examples).collect();
    run.for_each(what, &calls, |(tool, example)| {
        let start = Stopwatch::start();
        let (name, tried, judgements) = match example {
            Some(example) => (Some(example.name.as_str()), Some(*example), example::judge(run, *tool, example, None)),
            None if tool.examples().is_empty() => {
                let unexercised = Judgement::gap(Gap::UnexercisedTool, "not exercised: the tool has no example");
                (None, None, PROMISES.map(|promise| (promise, unexercised.clone())).into())
            }
            None => {
                let Some((example, judgement)) = tool.hold(run) else { return };
                (None, example, vec![(Promise::TimeoutKillsTree, judgement)])
            }
        };
        report(run, *tool, name, tried.map(|example| &example.input), judgements, start);
    });
    derived::run(run, tools);
}

/// Records the verdicts on one call. `example` is its name in the results' ids.
fn report(
    run: &Run<'_>,
    tool: &impl Callable,
    example: Option<&str>,
    input: Option<&Input>,
    judgements: Vec<(Promise, Judgement)>,
    start: Stopwatch,
) {
    let (name, example) = (tool.name(), example.map(|name| format!("{name}/")).unwrap_or_default());
    for (promise, judgement) in judgements.into_iter().filter(|_| !run.is_interrupted()) {
        let result = result(tool, input, format!("tools/{name}/{example}{promise}"), promise, judgement);
        let rerun = run.settings.rerun(&["tools", &name]);
        run.add(TestResult { rerun, duration_ms: start.elapsed().as_millis() as u64, ..result });
    }
}

/// The result of a tool, with the call that was tried and a fix.
pub(super) fn result(
    tool: &impl Callable,
    input: Option<&Input>,
    id: String,
    promise: Promise,
    judgement: Judgement,
) -> TestResult {
    let (keeps, fix) = match promise {
        Promise::WritesConfined => ("writes only under AGENT_ROOT", "Make the tool write under AGENT_ROOT only."),
        Promise::EgressDenied => {
            ("makes no connection", "Stop the tool from connecting, or list the host under `egress`.")
        }
        Promise::NoOrphans => {
            ("leaves no process behind", "Make the tool end its children, or use a sandbox that does.")
        }
        Promise::NoZombies => ("leaves no zombie", "Make the parent wait for its children."),
        _ => ("ends whole at its deadline", "Use a sandbox that ends the whole tree, or keep the tool in one group."),
    };
    TestResult {
        location: Some(tool.place().location()),
        tool: Some(tool.name()),
        always_gates: true,
        title: format!("{} {keeps}", tool.name()),
        tried: input.and_then(|input| tool.shown(input)).into_iter().collect(),
        fix: fix.to_owned(),
        ..judgement.into_result(id, promise)
    }
}
