//! The `[guest]` table of an adapter: a sandbox that shares no files with the host, and is reached by commands alone.

use sandproof_conformance::case::Policy;
use sandproof_input::{Problem, Spanned, template};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::command::Invocation;
use super::reader::{Reader, Words};
use super::word::uses;
use crate::config::{Launcher, schema_types};

/// The placeholders that every command of such an adapter may use.
pub(super) const PLACEHOLDERS: [&str; 2] = ["id", "folder"];
/// The folders of a world on the host, which mean nothing to a guest.
const HOST_FOLDERS: [&str; 5] = ["root", "workspace", "readonly", "home", "scratch"];
/// What ssh and most clients modelled on it exit with when the connection fails.
const USUALLY_LOST: i32 = 255;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Guest")]
pub(super) struct Written {
    /// Where in a session the harness keeps its files.
    #[schemars(with = "String")]
    folder: Spanned<String>,
    /// Starts a session.
    #[schemars(with = "schema_types::Command")]
    create: Words,
    /// Copies a file into the session.
    #[schemars(with = "schema_types::Command")]
    put: Words,
    /// Runs the payload in the session.
    #[schemars(with = "schema_types::Command")]
    pub(super) exec: Words,
    /// Copies a file out of the session.
    #[schemars(with = "schema_types::Command")]
    get: Words,
    /// Ends the session.
    #[schemars(with = "schema_types::Command")]
    destroy: Words,
    /// The statuses by which `exec` says that the transport failed.
    lost: Option<Vec<i32>>,
}

/// The templates of the commands beside `exec`, which is the launcher's own command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Guest {
    /// Where in a session the harness keeps its files.
    folder: String,
    create: Vec<String>,
    put: Vec<String>,
    get: Vec<String>,
    destroy: Vec<String>,
    /// The statuses by which `exec` says that the transport failed.
    pub(crate) lost: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Create,
    Put,
    Exec,
    Get,
    Destroy,
}

impl Guest {
    pub(super) fn commands(&self) -> [&Vec<String>; 4] {
        [&self.create, &self.put, &self.get, &self.destroy]
    }
}

impl Operation {
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Put => "put",
            Self::Exec => "exec",
            Self::Get => "get",
            Self::Destroy => "destroy",
        }
    }
}

fn first_use<'a>(words: &'a Words, placeholder: &str) -> Option<&'a Spanned<String>> {
    words.get_ref().iter().find(|word| uses(word.get_ref(), placeholder))
}

impl Written {
    /// The command that has the place for a policy.
    pub(super) fn policed(&self) -> &Words {
        if first_use(&self.create, "policy").is_some() { &self.create } else { &self.exec }
    }

    pub(super) fn read(&self, reader: &Reader<'_>) -> Result<Guest, Problem> {
        let Self { folder, create, put, exec, get, destroy, lost } = self;
        let refuse = |words: &Words, placeholder: &str, help: &str| match first_use(words, placeholder) {
            Some(word) => reader.locate(word, Err((format!("`{{{placeholder}}}` has no value here"), help.to_owned()))),
            None => Ok(()),
        };
        for words in [create, put, exec, get, destroy] {
            HOST_FOLDERS.iter().try_for_each(|name| refuse(words, name, "a guest has only {folder}"))?;
        }
        for words in [create, put, get, destroy] {
            ["timeout", "shell"].iter().try_for_each(|name| refuse(words, name, "only `exec` can take it"))?;
        }
        let needs_id = uses(folder.get_ref(), "id");
        refuse(create, "id", "it is what `create` prints")?;
        refuse(create, if needs_id { "folder" } else { "id" }, "the folder depends on what `create` prints")?;
        for (words, placeholder) in [(put, "from"), (put, "to"), (get, "from"), (get, "to")] {
            if first_use(words, placeholder).is_none() {
                let help = "it must copy the file {from} to the path {to}";
                return Err(reader.source.problem(words.span(), format!("the command lacks {{{placeholder}}}"), help));
            }
        }
        let is_known = |name: &str| ["id", "session"].contains(&name) || name.starts_with(super::params::PREFIX);
        if !folder.get_ref().starts_with(['/', '{']) || !template::placeholders(folder.get_ref()).all(is_known) {
            let help = "give an absolute path, which may use {session}, {id} and parameters";
            return Err(reader.source.problem(folder.span(), "this is not a folder in the guest", help));
        }
        reader.locate(folder, reader.check(folder.get_ref(), &[]))?;
        Ok(Guest {
            folder: folder.get_ref().clone(),
            create: reader.command_with(create, &["policy"])?,
            put: reader.command_with(put, &["from", "to"])?,
            get: reader.command_with(get, &["from", "to"])?,
            destroy: reader.command_with(destroy, &[])?,
            lost: lost.clone().unwrap_or(vec![USUALLY_LOST]),
        })
    }
}

impl Launcher {
    /// Present if the sandbox shares no files with the host.
    pub(crate) fn guest(&self) -> Option<&Guest> {
        self.guest.as_ref()
    }

    /// Whether `operation` needs what `create` printed.
    pub(crate) fn needs_id(&self, operation: Operation) -> bool {
        let by_folder = self.guest().is_some_and(|guest| uses(&guest.folder, "id"));
        self.words(operation).iter().any(|word| uses(word, "id") || (by_folder && uses(word, "folder")))
    }

    /// As [`Launcher::invoke`], for one of a guest's commands. `{folder}` is filled here.
    pub(crate) fn operate(
        &self,
        operation: Operation,
        (payload, policy): (&[String], &Policy),
        session: &dyn Fn(&str) -> Option<String>,
    ) -> Invocation {
        let value = |name: &str| if name == "folder" { Some(self.guest_folder(session)) } else { session(name) };
        Self { command: self.words(operation).to_vec(), ..self.clone() }.invoke(payload, policy, &value)
    }

    pub(crate) fn guest_folder(&self, session: &dyn Fn(&str) -> Option<String>) -> String {
        let value = |name: &str| self.param(name).cloned().or_else(|| session(name));
        template::expand(self.guest().map_or("", |guest| &guest.folder), value)
    }

    fn words(&self, operation: Operation) -> &[String] {
        match (self.guest(), operation) {
            (None, _) | (_, Operation::Exec) => &self.command,
            (Some(guest), Operation::Create) => &guest.create,
            (Some(guest), Operation::Put) => &guest.put,
            (Some(guest), Operation::Get) => &guest.get,
            (Some(guest), Operation::Destroy) => &guest.destroy,
        }
    }
}
