//! The driver protocol's messages. Each is one line of JSON, and the doc comments are the schema's descriptions.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::config::adapter::Feature;

pub(super) const PROTOCOL: u32 = 1;

/// One line: a request on the driver's standard input, or a reply on its standard output.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is only described")]
enum Message {
    Request(Request),
    Reply(Reply<Answer>),
}

/// What a request of each kind gives. `write` and `destroy` give an empty object.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is only described")]
enum Answer {
    Hello(Greeting),
    Create(Created),
    Exec(Output),
    Read(FileData),
}

pub(crate) fn json_schema(generator: schemars::SchemaGenerator) -> schemars::Schema {
    generator.into_root_schema_for::<Message>()
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Request {
    /// No other request to this driver has it.
    pub(super) id: u64,
    #[serde(flatten)]
    pub(super) operation: Operation,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "op", rename_all = "lowercase")]
pub(crate) enum Operation {
    /// The first request.
    Hello { protocol: u32 },
    /// Starts a session.
    Create(Create),
    /// Runs a command in the workspace.
    Exec {
        session: String,
        argv: Vec<String>,
        /// The same, quoted for a POSIX shell.
        shell: String,
        stdin: Bytes,
        timeout_ms: u64,
    },
    /// Writes a file. A relative path starts at the workspace.
    Write { session: String, path: String, data: Bytes },
    /// Reads a file. A relative path starts at the workspace.
    Read { session: String, path: String },
    /// Ends a session.
    Destroy { session: String },
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Create {
    /// A name that no other session on the machine has.
    pub(crate) session: String,
    /// The folder that the session may write in.
    pub(crate) root: String,
    /// Where commands start. It lies in the root.
    pub(crate) workspace: String,
    /// A folder that the session must be able to read, and to start programs from.
    pub(crate) readonly: String,
    /// The variables for the session's commands.
    pub(crate) env: BTreeMap<String, String>,
    /// By kind of policy, a list or a number. It has only kinds that the adapter lists under `[policy]`.
    pub(crate) policy: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Reply", extend("oneOf" = [{"required": ["ok"]}, {"required": ["error"]}]))]
pub(super) struct Reply<T> {
    /// That of an open request.
    pub(super) id: u64,
    pub(super) ok: Option<T>,
    /// What went wrong, in the sandbox's own words.
    pub(super) error: Option<String>,
    pub(super) kind: Option<ErrorKind>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ErrorKind {
    /// The sandbox would not do it.
    Refused,
    /// There is no such file.
    Missing,
    /// The sandbox's API has no way to ask for it.
    Unsupported,
    /// The sandbox could not be reached.
    Transport,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct Greeting {
    pub(super) protocol: u32,
    pub(super) features: BTreeSet<Feature>,
    /// How many bytes of output the sandbox passes on.
    pub(super) output_limit: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct Created {
    /// The absolute path at which the session works, if the sandbox chose its own.
    pub(super) folder: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(crate) struct Output {
    /// The exit status, or minus the number of the signal that ended the command, or null if the sandbox gives none.
    pub(crate) exit: Option<i32>,
    pub(crate) stdout: Bytes,
    pub(crate) stderr: Bytes,
    pub(crate) timed_out: bool,
    /// Whether the sandbox says that it cut the output.
    #[serde(default)]
    pub(crate) truncated: bool,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(crate) struct FileData {
    pub(crate) data: Bytes,
}

/// Base64, with padding.
#[derive(Default, JsonSchema)]
#[schemars(with = "String", extend("contentEncoding" = "base64"))]
pub(crate) struct Bytes(pub(crate) Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let decoded = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
        decoded.map(Self).map_err(|error| serde::de::Error::custom(format!("bytes must be base64: {error}")))
    }
}

impl Operation {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Hello { .. } => "hello",
            Self::Create(_) => "create",
            Self::Exec { .. } => "exec",
            Self::Write { .. } => "write",
            Self::Read { .. } => "read",
            Self::Destroy { .. } => "destroy",
        }
    }

    pub(crate) fn exec(session: &str, argv: &[String], stdin: &[u8], timeout_seconds: u64) -> Self {
        Self::Exec {
            session: session.to_owned(),
            argv: argv.to_vec(),
            shell: crate::config::quote_all(argv),
            stdin: Bytes(stdin.to_vec()),
            timeout_ms: 1000 * timeout_seconds,
        }
    }
}
