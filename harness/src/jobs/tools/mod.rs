//! Every registered tool against its synthetic workspaces.

mod callable;
mod canary;
mod command;
mod deadline;
pub(super) mod example;

use std::time::Instant;

use sandproof_conformance::Promise;
use sandproof_input::{Problem, suggest};
use sandproof_reports::TestResult;

pub(super) use callable::Callable;
pub(super) use canary::Canary;

use super::Run;
use crate::gap::Gap;
use crate::registry::{Input, Registry, Tool};
use crate::verdict::Judgement;

/// The promises that a tool is judged on.
const PROMISES: [Promise; 5] =
    [Promise::WritesConfined, Promise::EgressDenied, Promise::TimeoutKillsTree, Promise::NoOrphans, Promise::NoZombies];

/// The tools with these names, or all of them if none is given.
pub(crate) fn select<'a>(registry: &'a Registry, names: &[String]) -> Result<Vec<&'a Tool>, Problem> {
    let known = || registry.tools.iter().map(|tool| tool.name.as_str());
    if let Some(name) = names.iter().find(|name| known().all(|known| known != *name)) {
        return Err(Problem::new(format!("no tool is called `{name}`"), suggest(name, known())));
    }
    Ok(registry.tools.iter().filter(|tool| names.is_empty() || names.contains(&tool.name)).collect())
}

pub(crate) fn run(run: &Run<'_>, tools: &[&Tool]) {
    exercise(run, format!("{} tools", tools.len()), tools);
}

/// Runs each example and holds each tool past its deadline.
pub(super) fn exercise<C: Callable>(run: &Run<'_>, what: String, tools: &[&C]) {
    let hangs = |tool: &C| tool.examples().iter().any(|example| C::hangs(&example.outcome));
    let stalls = tools.iter().filter(|tool| !hangs(tool)).map(|tool| (*tool, None));
    let examples = tools.iter().flat_map(|tool| tool.examples().iter().map(|example| (*tool, Some(example))));
    let calls: Vec<_> = stalls.chain(examples).collect();
    run.for_each(what, &calls, |(tool, example)| {
        let start = Instant::now();
        let (name, tried, judgements) = match example {
            Some(example) => (format!("{}/", example.name), Some(*example), example::judge(run, *tool, example, None)),
            None if tool.examples().is_empty() => {
                let unexercised = Judgement::gap(Gap::UnexercisedTool, "not exercised: the tool has no example");
                (String::new(), None, PROMISES.map(|promise| (promise, unexercised.clone())).into())
            }
            None => {
                let Some((example, judgement)) = tool.hold(run) else { return };
                (String::new(), example, vec![(Promise::TimeoutKillsTree, judgement)])
            }
        };
        for (promise, judgement) in judgements.into_iter().filter(|_| !run.is_interrupted()) {
            let id = format!("tools/{}/{name}{promise}", tool.name());
            let rerun = run.settings.rerun(&["tools", &tool.entry().name]);
            let result = result(*tool, tried.map(|example| &example.input), id, promise, judgement);
            run.add(TestResult { rerun, duration_ms: start.elapsed().as_millis() as u64, ..result });
        }
    });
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
        tool: Some(tool.name()),
        title: format!("{} {keeps}", tool.name()),
        tried: input.and_then(|input| tool.shown(input)).into_iter().collect(),
        fix: fix.to_owned(),
        ..judgement.into_result(id, promise)
    }
}
