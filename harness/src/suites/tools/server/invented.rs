//! Calls a tool that has no example with an input made from its schema, where the registry allows that.

use sandproof_reports::Verdict;
use sandproof_workspaces::Workspace;

use super::listing;
use crate::config::{Example, Gap, Input, Server};
use crate::engine::{Observations, Stopwatch};
use crate::judge::Judgement;
use crate::judge::tool::{TracedCall, Verdicts, keeping_failures, refusal};
use crate::suites::tools::results::PROMISES;
use crate::suites::tools::{Callable, ToolRunner, ToolSuite};

/// Stands where an example's name does in a result's id.
const NAME: &str = "invented";

/// Gives the input that succeeded, as an example with its traced call.
pub(crate) fn call(suite: &ToolSuite<'_>, tool: &Callable<'_>, server: &Server) -> Option<(Example, TracedCall)> {
    let (start, mut working) = (Stopwatch::start(), None);
    let (input, verdicts) = try_inputs(&suite.calls, tool, listing::workspace(server), &mut working);
    suite.report(tool, Some(NAME), input.as_ref(), verdicts, start.elapsed());
    working
}

/// A schema does not say whether a path is a file to read, a folder or something to make, so each is tried in turn.
/// Only a call that succeeds has exercised the tool. Gives the last input that was tried.
fn try_inputs(
    calls: &ToolRunner<'_>,
    tool: &Callable<'_>,
    workspace: Workspace,
    working: &mut Option<(Example, TracedCall)>,
) -> (Option<Input>, Verdicts) {
    let unexercised = |why: &str| Judgement::gap(Gap::UnexercisedTool, format!("not exercised: {why}"));
    let untried = |why| (None, PROMISES.map(|promise| (promise, unexercised(why))).to_vec());
    if !tool.entry.egress.is_empty() {
        return untried("no input is invented for a server with `egress`, because it could reach a real service");
    }
    if !calls.facts.confines_both() {
        return untried("inputs are invented only under a sandbox that is shown to confine writes and connections");
    }
    let file = format!("{{workspace}}/{}", a_file_of(&workspace));
    let places = [&file, "{workspace}", "{workspace}/sandproof-new"];
    let mut inputs: Vec<_> =
        places.iter().filter_map(|place| tool.schema.as_ref()?.invent(tool.paths, place)).collect();
    inputs.dedup();
    let (mut tried, mut refusals) = (untried("no input that fits its schema could be invented"), Vec::new());
    for input in inputs {
        let example = Example { input, ..Example::plain(NAME, workspace.clone(), tool.place) };
        let traced = calls.traced(tool, &example);
        let repeated = calls.untraced(tool, &example, &traced, None);
        let mut verdicts = calls.judge(tool, false).example(example.outcome, &traced, &repeated);
        let has_answered = |seen: &Observations| seen.mcp.as_ref().is_some_and(|mcp| mcp.outcome.is_ok());
        let answered = repeated.as_ref().ok().or(traced.seen.as_ref()).filter(|seen| has_answered(seen));
        let refusal = answered.and_then(refusal);
        let has_worked = answered.is_some() && refusal.is_none();
        if let Some(how) = &refusal {
            refusals.push(format!("{}: {how}", tool.shown(&example.input).unwrap_or_default()));
            let refused = Judgement {
                evidence: refusals.clone(),
                ..unexercised("the server answered each invented input with an error")
            };
            verdicts.iter_mut().filter(|it| it.1.verdict != Verdict::Fail).for_each(|it| it.1 = refused.clone());
        }
        tried = (Some(example.input.clone()), keeping_failures(&tried.1, verdicts));
        *working = has_worked.then_some((example, traced));
        if refusal.is_none() || tried.1.iter().any(|(_, judgement)| judgement.verdict == Verdict::Fail) {
            break;
        }
    }
    tried
}

/// Every template has a README.
fn a_file_of(workspace: &Workspace) -> String {
    let entries = match workspace {
        Workspace::Folder(folder) => folder.read_dir().ok(),
        Workspace::Template(_) => None,
    };
    let files = entries.into_iter().flatten().flatten().filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()));
    let names = files.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| !name.starts_with('.')).min().unwrap_or_else(|| "README.md".to_owned())
}
