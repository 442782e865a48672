//! Inputs for a tool that has no example, where the registry allows that, and the verdict if none succeeds.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use sandproof_reports::Verdict;
use serde_json::Value;

use crate::config::registry::{Contents, import};
use crate::config::{Gap, Input};
use crate::judge::Judgement;
use crate::judge::tool::Verdicts;
use crate::suites::tools::results::PROMISES;
use crate::suites::tools::{Callable, ToolRunner};

/// Stands where an example's name does in a result's id.
pub(crate) const NAME: &str = "invented";
const MOST_REFUSALS: usize = 4;
const LONGEST_LINE: u64 = 80;

/// Why a tool has no invented input that succeeded.
pub(crate) struct Unexercised {
    /// The first that was tried.
    pub(crate) input: Option<Input>,
    pub(crate) verdicts: Verdicts,
}

impl Unexercised {
    pub(super) fn untried(why: &str) -> Self {
        Self { input: None, verdicts: PROMISES.map(|promise| (promise, gap(why))).into() }
    }

    /// A failure among the `verdicts` on the inputs that were tried stands.
    pub(super) fn refused(tool: &Callable<'_>, refusals: Vec<(Input, String)>, mut verdicts: Verdicts) -> Self {
        let told = |(input, how): &(Input, String)| format!("{}: {how}", tool.shown(input).unwrap_or_default());
        let (evidence, input) = (refusals.iter().take(MOST_REFUSALS).map(told).collect(), refusals.into_iter().next());
        let input = input.map(|(input, _)| input);
        let why =
            format!("the server answered each invented input with an error; {}", to_fill_in(tool, input.as_ref()));
        let refused = Judgement { evidence, ..gap(&why) };
        verdicts.iter_mut().filter(|it| it.1.verdict != Verdict::Fail).for_each(|it| it.1 = refused.clone());
        Self { input, verdicts }
    }

    /// For a session that went wrong or ran out before an input succeeded.
    pub(super) fn unproved(mut self) -> Self {
        let passes = self.verdicts.iter_mut().filter(|it| it.1.verdict == Verdict::Pass);
        passes.for_each(|it| it.1 = gap("no invented input succeeded in the time of a session"));
        self
    }

    pub(super) fn unfit(tool: &Callable<'_>) -> Self {
        Self::untried(&format!("no input that fits its schema could be invented; {}", to_fill_in(tool, None)))
    }
}

/// Why no input may be invented for `tool` here.
pub(super) fn obstacle(calls: &ToolRunner<'_>, tool: &Callable<'_>) -> Option<&'static str> {
    if !tool.entry.egress.is_empty() {
        return Some("no input is invented for a server with `egress`, because it could reach a real service");
    }
    (!calls.facts.confines_both())
        .then_some("inputs are invented only under a sandbox that is shown to confine writes and connections")
}

fn gap(why: &str) -> Judgement {
    Judgement::gap(Gap::UnexercisedTool, format!("not exercised: {why}"))
}

/// The example that the user has to write. With no `input` to start from, it has the required names alone.
fn to_fill_in(tool: &Callable<'_>, input: Option<&Input>) -> String {
    let schema = tool.schema.iter();
    let required = schema.flat_map(|schema| schema.properties().filter(|(name, _)| schema.requires(name)));
    let input = input.cloned().unwrap_or_else(|| required.map(|(name, _)| (name.clone(), "".into())).collect());
    let (server, name) = tool.name.split_once('/').unwrap_or_default();
    let workspace = if tool.server().is_some_and(|it| it.tools.iter().all(|tool| tool.examples.is_empty())) {
        format!("workspace = \"{}\", ", super::listing::DEFAULT_TEMPLATE)
    } else {
        String::new()
    };
    let (server, name, input) = (import::key(server), import::key(name), import::inline(&Value::from(input)));
    format!(
        "correct this and add it under [servers.{server}]: tools.{name}.examples = [{{ {workspace}input = {input} }}]"
    )
}

/// Call it before the server starts, while nothing can change a file into a link.
pub(super) fn contents(workspace: &Path) -> Contents {
    let files = |folder: &Path| {
        let plain = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|it| it.file_type().is_ok_and(|it| it.is_file()));
        let names = plain.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| !name.starts_with('.')).min()
    };
    let file = files(workspace).unwrap_or_else(|| "README.md".to_owned());
    let first_line = |file: fs::File| {
        BufReader::new(file.take(LONGEST_LINE)).lines().map_while(Result::ok).find(|it| !it.is_empty())
    };
    let line = fs::File::open(workspace.join(&file)).ok().and_then(first_line).unwrap_or_default();
    Contents { file, line, branch: files(&workspace.join(".git/refs/heads")).unwrap_or_else(|| "main".to_owned()) }
}
