//! A call that the user wrote down: its workspace, its input and how it should end.

use std::path::Path;

use sandproof_input::template::expand;
use sandproof_input::{Problem, suggest};
use sandproof_workspaces::{Workspace, templates};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::files::Folder;
use super::{Steps, WorldValues, placeholders, steps, values};
use crate::config::{Input, Located, Place, schema_types};

const DEFAULT_TEMPLATE: &str = "minimal";

#[derive(Clone, Debug)]
pub(crate) struct Example {
    /// Its `name` key, or else its number from 1. Unique in its tool.
    pub(crate) name: String,
    pub(crate) workspace: Workspace,
    /// Its strings may hold world placeholders: see [`Example::input_in`].
    pub(crate) input: Input,
    /// Always `None` for a tool of a server.
    pub(crate) stdin: Option<String>,
    /// Always empty for a command.
    pub(crate) steps: Steps,
    pub(crate) outcome: Expected,
    pub(crate) place: Place,
}

/// How a call should end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expected {
    /// A command's.
    Exit(u8),
    /// A server's answer.
    Success,
    /// A result with `isError`, or a JSON-RPC error.
    Error,
    /// It must still be running, or unanswered, at its timeout.
    Hangs,
}

#[derive(Deserialize, Default, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Example")]
pub(super) struct Written {
    /// For result ids. Without it, the example's number.
    name: Option<String>,
    /// A shipped template, or a folder of yours.
    workspace: Option<String>,
    /// The call's input.
    #[schemars(with = "schema_types::Table")]
    input: toml::Table,
    /// For a server's tool: calls to the same running server, in order. A call with `input` comes after them.
    steps: Vec<steps::Written>,
    /// Text for its standard input.
    stdin: Option<String>,
    /// The expected exit code. Without it, 0.
    exit: Option<u8>,
    /// For a server's tool: whether the call must fail.
    error: Option<bool>,
    /// Whether the call must still be running at its timeout.
    hangs: bool,
}

impl Written {
    fn expected(&self, place: &Place) -> Result<Expected, Problem> {
        if place.key("steps").is_written() {
            return Err(place
                .key("steps")
                .name_problem("`steps` is for a server's tools", "write one example for each call"));
        }
        match (self.error, self.exit, self.hangs) {
            (Some(_), ..) => Err(place.key("error").name_problem("`error` is for a server's tools", "use `exit`")),
            (_, Some(_), true) => Err(contradiction("exit", place)),
            (_, None, true) => Ok(Expected::Hangs),
            (_, code, false) => Ok(Expected::Exit(code.unwrap_or(0))),
        }
    }

    fn reply(&self, place: &Place) -> Result<Expected, Problem> {
        if let Some(key) = ["exit", "stdin"].into_iter().find(|key| place.key(key).is_written()) {
            let help = "remove it; for a call that should fail, write `error = true`";
            return Err(place.key(key).name_problem(format!("a call to a server has no `{key}`"), help));
        }
        match (self.error.unwrap_or(false), self.hangs) {
            (true, true) => Err(contradiction("error", place)),
            (true, false) => Ok(Expected::Error),
            (false, true) => Ok(Expected::Hangs),
            (false, false) => Ok(Expected::Success),
        }
    }
}

fn contradiction(key: &str, place: &Place) -> Problem {
    place.key(key).name_problem(format!("an example that hangs has no `{key}`"), format!("remove `{key}` or `hangs`"))
}

impl Example {
    /// One that nobody wrote: it has no input, and should succeed.
    pub(crate) fn plain(name: &str, workspace: Workspace, place: &Place) -> Self {
        let (name, place) = (name.to_owned(), place.clone());
        Self {
            name,
            workspace,
            input: Input::new(),
            steps: Steps::default(),
            stdin: None,
            outcome: Expected::Success,
            place,
        }
    }

    /// `served` is the tool's name, if it is a server's.
    pub(super) fn read_all(
        list: Vec<Written>,
        served: Option<&str>,
        place: &Place,
        folder: &Folder,
    ) -> Result<Vec<Self>, Problem> {
        let mut examples: Vec<Self> = Vec::new();
        for Located { value: written, place } in place.each(list) {
            let mut outcome = if served.is_some() { written.reply(&place)? } else { written.expected(&place)? };
            let name = written.name.unwrap_or_else(|| (examples.len() + 1).to_string());
            if name.trim().is_empty() || name.contains(|c: char| c == '/' || c.is_control()) {
                return Err(place.key("name").problem("this name cannot be used", "write a few words, with no `/`"));
            }
            if examples.iter().any(|example| example.name == name) {
                return Err(place
                    .key("name")
                    .problem(format!("two examples are named `{name}`"), "rename one of them"));
            }
            let mut input = read_input(written.input, &place.key("input"))?;
            let has_input = place.key("input").is_written();
            let (steps, own) = Steps::read(written.steps, served.unwrap_or_default(), has_input, &place.key("steps"))?;
            if outcome == Expected::Hangs && (!steps.after.is_empty() || own.as_ref().is_some_and(|it| it.should_fail))
            {
                let help = "make the call that hangs the last step, with no `error`";
                return Err(place
                    .key("hangs")
                    .name_problem("a call that hangs has no answer, and no step follows it", help));
            }
            if let Some(own) = own {
                (input, outcome) = (own.input, if own.should_fail { Expected::Error } else { outcome });
            }
            let workspace = written.workspace.as_deref().unwrap_or(DEFAULT_TEMPLATE);
            let workspace = read_workspace(&place.key("workspace").holding(workspace), folder)?;
            examples.push(Self { name, workspace, input, steps, stdin: written.stdin, outcome, place });
        }
        Ok(examples)
    }

    pub(crate) fn hangs(&self) -> bool {
        self.outcome == Expected::Hangs
    }

    /// The input, with the world's placeholders filled in every string.
    pub(crate) fn input_in(&self, world: WorldValues) -> Input {
        fill_object(&self.input, world)
    }

    /// The workspace, if it is a folder of the user's.
    pub(super) fn folder(&self) -> Option<Located<&Path>> {
        match &self.workspace {
            Workspace::Folder(path) => Some(self.place.key("workspace").holding(path)),
            Workspace::Template(_) => None,
        }
    }
}

fn read_workspace(written: &Located<&str>, folder: &Folder) -> Result<Workspace, Problem> {
    let (name, names) = (written.value, || templates().map(|(name, _)| name));
    if names().any(|template| template == name) {
        return Ok(Workspace::Template(name.to_owned()));
    }
    let path = folder.resolve(written)?;
    if name.contains('/') || folder.files.has_folder(&path) {
        return Ok(Workspace::Folder(path));
    }
    Err(written.problem(format!("`{name}` is neither a workspace template nor a folder"), suggest(name, names())))
}

pub(super) fn read_input(written: toml::Table, place: &Place) -> Result<Input, Problem> {
    let input = values::json_object(written, place)?;
    input.iter().try_for_each(|(key, value)| check_strings(value, &place.key(key)))?;
    Ok(input)
}

fn check_strings(value: &Value, place: &Place) -> Result<(), Problem> {
    match value {
        Value::String(text) => placeholders::check_for_slips(text, place),
        Value::Array(items) => place.each(items).try_for_each(|item| check_strings(item.value, &item.place)),
        Value::Object(members) => members.iter().try_for_each(|(key, value)| check_strings(value, &place.key(key))),
        _ => Ok(()),
    }
}

pub(super) fn fill_object(members: &Input, world: WorldValues) -> Input {
    members.iter().map(|(key, value)| (key.clone(), fill(value, world))).collect()
}

fn fill(value: &Value, world: WorldValues) -> Value {
    match value {
        Value::String(text) => expand(text, |name| placeholders::WORLD.contains(&name).then(|| world(name))?).into(),
        Value::Array(items) => items.iter().map(|item| fill(item, world)).collect(),
        Value::Object(members) => fill_object(members, world).into(),
        other => other.clone(),
    }
}
