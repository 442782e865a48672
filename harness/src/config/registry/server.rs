//! `[servers.NAME]`: an MCP server on stdio, and the tools that it is expected to list.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::Duration;

use sandproof_input::Problem;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::files::Folder;
use super::{
    Escapes, Installed, LockedServer, Package, Provision, WorldValues, command, entry, example, paths, tolerated,
    values,
};
use crate::config::{Entry, Example, Place, Schema, schema_types};

/// An interpreter can take seconds to start, however quick its calls are.
const LEAST_START_UP: Duration = Duration::from_secs(15);

/// Dereferences to its [`Entry`], which has its name, program, timeout and policy.
#[derive(Clone, Debug)]
pub(crate) struct Server {
    pub(crate) entry: Entry,
    /// Whether a tool with no example may be called with inputs invented from its schema.
    pub(crate) derive_inputs: bool,
    /// Whether it is offered the workspace as its MCP root.
    pub(crate) roots: bool,
    /// Whether `install` may run its packages' own scripts.
    pub(crate) install_scripts: bool,
    /// What its command asks `install` for.
    pub(crate) package: Option<Package>,
    pub(crate) include_tools: Option<Vec<String>>,
    pub(crate) exclude_tools: Vec<String>,
    /// In the order of the file, and then those that only the lock has.
    pub(crate) tools: Vec<ServerTool>,
}

#[derive(Clone, Debug)]
pub(crate) struct ServerTool {
    /// As the server lists it.
    pub(crate) name: String,
    /// The schema that the server is pinned to: by the registry, or else by the lock.
    pub(crate) schema: Option<Schema>,
    /// Its definition in the lock.
    pub(crate) locked: Option<Value>,
    /// The inputs that name files.
    pub(crate) paths: Vec<String>,
    pub(crate) idempotent: bool,
    /// Its own, or else the server's.
    pub(crate) class: Option<String>,
    /// Its own, or else the server's.
    pub(crate) timeout: Duration,
    pub(crate) examples: Vec<Example>,
    pub(crate) place: Place,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Server")]
pub(super) struct Written {
    /// Who answers for it.
    owner: Option<String>,
    /// The program and its arguments. No shell is involved.
    #[schemars(with = "schema_types::Command")]
    command: Vec<String>,
    /// The deadline of one call, such as "5s".
    #[schemars(with = "Option<schema_types::Duration>")]
    timeout: Option<toml::Value>,
    /// Its row in the budget table.
    class: Option<String>,
    /// Each "host:port" that it may reach.
    #[serde(default)]
    egress: Vec<String>,
    /// Folders that it may read besides the system's.
    #[serde(default)]
    reads: Vec<String>,
    /// Its own variables.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Attempts that are known and harmless.
    #[serde(default)]
    tolerate: Vec<tolerated::Written>,
    /// What it costs it that only the sandbox kept it in the root. Without it, as under `[gate]`.
    escapes: Option<Escapes>,
    /// Whether its tools may be called with inputs invented from their schemas.
    #[serde(default)]
    derive_inputs: bool,
    /// Whether it is offered the workspace as its MCP root.
    #[serde(default)]
    roots: bool,
    /// Whether `sandproof install` may run its packages' install scripts, and build them from source.
    #[serde(default)]
    install_scripts: bool,
    /// The only tools that the agent's client shows.
    include_tools: Option<Vec<String>>,
    /// Tools that the agent's client hides.
    #[serde(default)]
    exclude_tools: Vec<String>,
    /// The tools that it lists, by name.
    #[serde(default)]
    tools: BTreeMap<String, WrittenTool>,
}

#[derive(Deserialize, Default, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ServerTool")]
struct WrittenTool {
    /// The JSON Schema of its input: a table, the path of a .json file, or JSON in a string.
    #[schemars(with = "Option<schema_types::TextOrTable>")]
    schema: Option<toml::Value>,
    /// The inputs that name files, nested ones as in "edits.file". Each is also tried with paths that leave the root.
    paths: Vec<String>,
    /// Whether a call is safe to repeat.
    idempotent: bool,
    /// Its row in the budget table.
    class: Option<String>,
    /// The deadline of one call, such as "5s".
    #[schemars(with = "Option<schema_types::Duration>")]
    timeout: Option<toml::Value>,
    /// The calls that the gate makes.
    examples: Vec<example::Written>,
}

impl Server {
    pub(super) fn read(
        name: String,
        written: Written,
        locked: Option<&LockedServer>,
        escapes: Escapes,
        place: Place,
        folder: &Folder,
    ) -> Result<Self, Problem> {
        let escapes = written.escapes.unwrap_or(escapes);
        let Written { owner, command, timeout, class, egress, reads, env, tolerate, tools, .. } = written;
        let Written { derive_inputs, roots, install_scripts, include_tools, exclude_tools, .. } = written;
        let entry = entry::Written { owner, command, timeout, class, egress, reads, env, tolerate, escapes };
        let entry = Entry::read(name, entry, &[], place, folder)?;
        let (package, words) = Package::named_by(&entry.command).unzip();
        let (tables, mut tools) = (entry.place.key("tools"), entry.place.key("tools").in_order(tools));
        let mut server =
            Self { entry, derive_inputs, roots, install_scripts, package, include_tools, exclude_tools, tools: vec![] };
        if let Some((.., place)) = tools.iter().find(|(name, ..)| !server.shows(name)) {
            let help = "remove this table, or change `include_tools` and `exclude_tools`";
            return Err(place.name_problem("this tool is hidden from the agent", help));
        }
        for name in locked.iter().flat_map(|it| it.tools.keys()).filter(|name| server.shows(name)) {
            tools
                .extend((!tables.key(name).is_written()).then(|| (name.clone(), Default::default(), tables.key(name))));
        }
        for (name, written, place) in tools {
            let locked = locked.and_then(|it| it.tools.get(&name)).cloned();
            server.tools.push(ServerTool::read(name, written, locked, &server.entry, place, folder)?);
        }
        if let Some(words) = words {
            server.provide(locked, words);
        }
        Ok(server)
    }

    /// Puts the installed program in place of the first `words` of its command.
    fn provide(&mut self, locked: Option<&LockedServer>, words: usize) {
        let (entry, is_downloaded) = (&mut self.entry, self.package.as_ref().is_some_and(Package::is_downloaded));
        let Some(pinned) = locked.filter(|it| it.package == self.package) else {
            // With `reads` and no lock, the user has arranged for the launcher to find the package by itself.
            if is_downloaded && (locked.is_some() || entry.reads.is_empty() && self.tools.is_empty()) {
                entry.provision = Provision::Unlocked;
            }
            return;
        };
        entry.provision = Provision::Missing;
        let folder = Installed::folder(pinned, self.install_scripts, &entry.folder);
        if let Some(Installed { program, arguments, reads }) = folder.and_then(|folder| Installed::find(&folder)) {
            (entry.program, entry.provision) = (program, Provision::Installed { arguments, words, is_downloaded });
            entry.implied_reads.extend(reads);
        }
    }

    /// Whether the agent's client shows it the tool of this name.
    pub(crate) fn shows(&self, tool: &str) -> bool {
        let lists = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.include_tools.as_ref().is_none_or(lists) && !lists(&self.exclude_tools)
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&ServerTool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// How long it may take from its launch to its first answer.
    pub(crate) fn start_up(&self) -> Duration {
        self.timeout.max(LEAST_START_UP)
    }

    /// `SERVER/TOOL`, by which one of its tools goes in results and on the command line.
    pub(crate) fn name_of(&self, tool: &ServerTool) -> String {
        format!("{}/{}", self.name, tool.name)
    }

    /// The program and its arguments.
    pub(crate) fn argv(&self, world: WorldValues) -> Result<Vec<String>, String> {
        let (leading, words) = match &self.provision {
            Provision::Installed { arguments, words, .. } => (arguments.clone(), *words),
            _ => (Vec::new(), 1),
        };
        self.with_program([leading, command::fill(&self.command[words..], |name| self.filling(name, world))?].concat())
    }
}

impl ServerTool {
    fn read(
        name: String,
        written: WrittenTool,
        locked: Option<Value>,
        server: &Entry,
        place: Place,
        folder: &Folder,
    ) -> Result<Self, Problem> {
        if name.is_empty() || name.contains(char::is_control) {
            return Err(place.name_problem("this name cannot be used", "write the name that the server lists"));
        }
        let schema = Schema::read(written.schema, &place.key("schema"), folder)?;
        let schema = schema.or_else(|| Some(Schema { json: locked.as_ref()?.get("inputSchema")?.clone() }));
        let examples = Example::read_all(written.examples, Some(&name), &place.key("examples"), folder)?;
        if schema.is_some() {
            paths::check(&written.paths, schema.as_ref(), &examples, &place.key("paths"))?;
        }
        let infers_paths = locked.is_some() && !place.key("paths").is_written();
        Ok(Self {
            name,
            paths: schema.as_ref().filter(|_| infers_paths).map_or(written.paths, paths::inferred),
            schema,
            locked,
            idempotent: written.idempotent,
            class: written.class.or_else(|| server.class.clone()),
            timeout: values::duration(written.timeout, &place.key("timeout"))?.unwrap_or(server.timeout),
            examples,
            place,
        })
    }
}

impl Deref for Server {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.entry
    }
}
