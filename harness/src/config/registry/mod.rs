//! The registry, `sandproof.toml`: the gate's settings and the tools and MCP servers that an agent may call.
//!
//! Loading refuses what has no meaning. What has a meaning and is unwise, such as a tool with no owner, loads and is
//! left to `lint`.

mod address;
mod command;
mod entry;
mod example;
mod exposed;
mod files;
pub(crate) mod import;
mod installed;
mod invention;
pub(crate) mod lock;
mod package;
pub(crate) mod paths;
mod place;
mod placeholders;
mod runnable;
pub(crate) mod runtime;
mod schema;
mod scripts;
mod server;
mod settings;
mod steps;
mod target;
mod tolerated;
mod tool;
mod validator;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sandproof_input::{Problem, Source};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use entry::{Entry, Provision};
pub(crate) use example::{Example, Expected};
pub(crate) use exposed::Exposed;
pub(crate) use files::{Disk, Files};
pub(crate) use installed::Installed;
pub(crate) use invention::Contents;
pub(crate) use lock::{Lock, LockedServer, Versions};
pub(crate) use package::Package;
pub(crate) use place::{Located, Place};
pub(crate) use schema::{Schema, json_problem};
pub(crate) use server::{Server, ServerTool};
pub(crate) use settings::{DEFAULT_CONCURRENCY, DEFAULT_SANDBOX, DEFAULT_SOAK, Escapes, Gate, Lint, Timeouts};
pub(crate) use steps::{Step, Steps};
pub(crate) use target::{Kind, Target};
pub(crate) use tolerated::{Effect, Tolerated};
pub(crate) use tool::Tool;
pub(crate) use validator::Validator;

use super::{schema_types, secrets};

/// The input of one call.
pub(crate) type Input = serde_json::Map<String, serde_json::Value>;

/// Gives the value of a world placeholder, such as `root` or `witness.port`.
pub(crate) type WorldValues<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone, Debug)]
pub(crate) struct Registry {
    /// Absolute. Relative paths in the file start here.
    pub(crate) folder: PathBuf,
    pub(crate) gate: Gate,
    pub(crate) timeouts: Timeouts,
    pub(crate) lint: Lint,
    /// In the order of the file.
    pub(crate) tools: Vec<Tool>,
    /// In the order of the file.
    pub(crate) servers: Vec<Server>,
    /// Empty if there is none.
    pub(crate) lock: Lock,
    /// The file as a whole.
    pub(crate) place: Place,
}

/// The tools that an agent may call, and the gate that tests them.
#[derive(Deserialize, Default, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Written {
    /// The sandbox under test, and what gates.
    gate: settings::WrittenGate,
    /// Your own deadlines. `lint` checks their order.
    timeouts: settings::WrittenTimeouts,
    /// Where `lint` looks for secrets.
    lint: settings::WrittenLint,
    /// Programs that start once for each call, by name.
    #[schemars(with = "BTreeMap<schema_types::Name, tool::Written>")]
    tools: BTreeMap<String, tool::Written>,
    /// MCP servers on stdio, by name.
    #[schemars(with = "BTreeMap<schema_types::Name, server::Written>")]
    servers: BTreeMap<String, server::Written>,
}

impl Registry {
    pub(crate) fn json_schema(generator: schemars::SchemaGenerator) -> schemars::Schema {
        generator.into_root_schema_for::<Written>()
    }

    pub(crate) fn load(path: &Path) -> Result<Self, Problem> {
        let folder = files::folder_of(path)?;
        Source::read(path).and_then(|source| Self::parse(source, folder, &Disk)).map_err(secrets::kept_out_of)
    }

    /// Reads a registry that belongs in `folder`, and takes whatever it refers to from `files`.
    pub(crate) fn parse(source: Source, folder: PathBuf, files: &dyn Files) -> Result<Self, Problem> {
        Self::parse_locked(source, folder, files, None)
    }

    /// The same registry as it would be with this `lock` beside it.
    pub(crate) fn with_lock(&self, lock: Lock) -> Result<Self, Problem> {
        Self::parse_locked(Source::new(self.place.file(), self.place.text()), self.folder.clone(), &Disk, Some(lock))
    }

    pub(crate) fn lock_path(&self) -> PathBuf {
        Lock::path(self.place.file(), &self.folder)
    }

    fn parse_locked(source: Source, folder: PathBuf, files: &dyn Files, lock: Option<Lock>) -> Result<Self, Problem> {
        let written: Written = source.parse()?;
        let lock = match lock {
            None if !written.servers.is_empty() => Lock::read(&Lock::path(source.name(), &folder), files)?,
            lock => lock.unwrap_or_default(),
        };
        let place = Place::of_file(source);
        let base = files::Folder { path: &folder, files };
        let gate = Gate::read(written.gate, &place.key("gate"), &base)?;
        let mut tools = Vec::new();
        for (name, written, place) in place.key("tools").in_order(written.tools) {
            tools.push(Tool::read(name, written, gate.escapes, place, &base)?);
        }
        let mut servers = Vec::new();
        for (name, written, place) in place.key("servers").in_order(written.servers) {
            if tools.iter().any(|tool| tool.name == name) {
                return Err(
                    place.name_problem(format!("`{name}` names both a tool and a server"), "rename one of them")
                );
            }
            let locked = lock.servers.get(&name);
            servers.push(Server::read(name, written, locked, gate.escapes, place, &base)?);
        }
        Ok(Self {
            gate,
            timeouts: Timeouts::read(written.timeouts, &place.key("timeouts"))?,
            lint: Lint::read(written.lint, &place.key("lint"), &base)?,
            folder,
            tools,
            servers,
            lock,
            place,
        })
    }

    /// A path as the registry would write it: from its own folder, if it is inside.
    pub(crate) fn shown(&self, path: &Path) -> String {
        match path.strip_prefix(&self.folder) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            Ok(inside) => inside.display().to_string(),
            Err(_) => path.display().to_string(),
        }
    }

    /// Every program that the registry starts: its tools, then its servers.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.tools.iter().map(|tool| &tool.entry).chain(self.servers.iter().map(|server| &server.entry))
    }

    pub(crate) fn example_inputs(&self) -> impl Iterator<Item = &Input> {
        Target::all(self)
            .flat_map(|tool| tool.examples)
            .flat_map(|it| it.steps.all().map(|it| &it.input).chain([&it.input]))
    }

    /// The user's own folders that examples take as their workspace.
    pub(crate) fn workspace_folders(&self) -> impl Iterator<Item = Located<&Path>> {
        Target::all(self).flat_map(|tool| tool.examples).filter_map(Example::folder)
    }
}
