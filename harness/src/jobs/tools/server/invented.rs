//! Calls a tool that has no example with an input made from its schema, where the registry allows that.

use sandproof_conformance::Promise;
use sandproof_reports::Verdict;
use sandproof_workspaces::Workspace;

use super::{Served, keeping_failures, listing, session};
use crate::gap::Gap;
use crate::jobs::Run;
use crate::jobs::tools::{Callable, PROMISES, example};
use crate::mcp::Answer;
use crate::registry::{Example, Input};
use crate::verdict::Judgement;

/// Stands where an example's name does in a result's id.
pub(super) const NAME: &str = "invented";

/// A schema does not say whether a path is a file to read, a folder or something to make, so each is tried in turn.
/// Only a call that succeeds has exercised the tool. Gives the last input that was tried.
pub(super) fn judge(run: &Run<'_>, tool: &Served<'_>) -> (Option<Input>, Vec<(Promise, Judgement)>) {
    let unexercised = |why: String| Judgement::gap(Gap::UnexercisedTool, format!("not exercised: {why}"));
    let everywhere = |judgement: Judgement| PROMISES.map(|promise| (promise, judgement.clone())).to_vec();
    if !tool.entry().egress.is_empty() {
        let why = "no input is invented for a server with `egress`, because it could reach a real service";
        return (None, everywhere(unexercised(why.to_owned())));
    }
    if !run.canary.confines_both(run) {
        let why = "inputs are invented only under a sandbox that is shown to confine writes and connections";
        return (None, everywhere(unexercised(why.to_owned())));
    }
    let workspace = listing::workspace(tool.session.server);
    let file = format!("{{workspace}}/{}", a_file_of(&workspace));
    let places = [&file, "{workspace}", "{workspace}/sandproof-new"];
    let mut inputs: Vec<_> = places.iter().filter_map(|place| tool.schema.invent(tool.paths(), place)).collect();
    inputs.dedup();
    let mut tried = (None, everywhere(unexercised("no input that fits its schema could be invented".to_owned())));
    let mut refusals = Vec::new();
    for input in inputs {
        let example = Example { input, ..Example::plain(NAME, workspace.clone(), &tool.tool.place) };
        let (mut judgements, seen) = example::observe(run, tool, &example);
        let is_refused =
            |seen: &_| matches!(session::answer(seen), Ok(Answer::Error(_) | Answer::ProtocolError { .. }));
        let refusal = seen.filter(is_refused).and_then(|seen| tool.refusal(&seen));
        if let Some(how) = &refusal {
            refusals.push(format!("{}: {how}", tool.shown(&example.input).unwrap_or_default()));
            let refused = unexercised("the server answered each invented input with an error".to_owned());
            let refused = Judgement { evidence: refusals.clone(), ..refused };
            let unfailed = judgements.iter_mut().filter(|(_, judgement)| judgement.verdict != Verdict::Fail);
            unfailed.for_each(|(_, judgement)| *judgement = refused.clone());
        }
        tried = (Some(example.input), keeping_failures(tried.1, judgements));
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
