//! `[servers.NAME]`: an MCP server on stdio, and the tools that it is expected to list.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::Duration;

use sandproof_input::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::files::Folder;
use super::{Escapes, WorldValues, command, entry, example, paths, tolerated, values};
use crate::config::{Entry, Example, Place, Schema, schema_types};

/// An interpreter can take seconds to start, however quick its calls are.
const LEAST_START_UP: Duration = Duration::from_secs(15);

/// Dereferences to its [`Entry`], which has its name, program, timeout and policy.
#[derive(Clone, Debug)]
pub(crate) struct Server {
    pub(crate) entry: Entry,
    /// Whether a tool with no example may be called with inputs invented from its schema.
    pub(crate) derive_inputs: bool,
    /// In the order of the file.
    pub(crate) tools: Vec<ServerTool>,
}

#[derive(Clone, Debug)]
pub(crate) struct ServerTool {
    /// As the server lists it.
    pub(crate) name: String,
    /// The schema that the server is pinned to.
    pub(crate) schema: Option<Schema>,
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
        escapes: Escapes,
        place: Place,
        folder: &Folder,
    ) -> Result<Self, Problem> {
        let escapes = written.escapes.unwrap_or(escapes);
        let Written { owner, command, timeout, class, egress, reads, env, tolerate, derive_inputs, tools, .. } =
            written;
        let entry = entry::Written { owner, command, timeout, class, egress, reads, env, tolerate, escapes };
        let entry = Entry::read(name, entry, &[], place, folder)?;
        let tools = entry.place.key("tools").in_order(tools).into_iter();
        let tools = tools.map(|(name, written, place)| ServerTool::read(name, written, &entry, place, folder));
        Ok(Self { tools: tools.collect::<Result<_, _>>()?, entry, derive_inputs })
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
        self.with_program(command::fill(&self.command[1..], |name| self.filling(name, world))?)
    }
}

impl ServerTool {
    fn read(
        name: String,
        written: WrittenTool,
        server: &Entry,
        place: Place,
        folder: &Folder,
    ) -> Result<Self, Problem> {
        if name.is_empty() || name.contains(char::is_control) {
            return Err(place.name_problem("this name cannot be used", "write the name that the server lists"));
        }
        let schema = Schema::read(written.schema, &place.key("schema"), folder)?;
        let examples = Example::read_all(written.examples, example::Written::reply, &place.key("examples"), folder)?;
        if schema.is_some() {
            paths::check(&written.paths, schema.as_ref(), &examples, &place.key("paths"))?;
        }
        Ok(Self {
            name,
            schema,
            paths: written.paths,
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
