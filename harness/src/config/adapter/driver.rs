//! The `[driver]` table of an adapter: a sandbox that is a library or a service, behind a program that speaks for it.

use sandproof_conformance::case::Policy;
use sandproof_input::Problem;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::command::LISTS;
use super::reader::{Reader, Words};
use super::shipped::shipped_drivers;
use super::word::uses;
use crate::config::{Launcher, schema_types};

/// Stands for the folder of the shipped drivers, which has the same name below `{config}`.
pub(super) const PLACEHOLDER: &str = "drivers";

/// In front of the `version` command of a sandbox that must never see a real network.
pub(super) const WITHOUT_NETWORK: [&str; 4] = ["unshare", "--user", "--map-current-user", "--net"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Driver")]
pub(super) struct Written {
    /// Starts the driver, once for each session.
    #[schemars(with = "schema_types::Command")]
    pub(super) command: Words,
    /// Whether a session sees `{root}` and `{readonly}` under the host's paths. Otherwise it is a guest.
    #[serde(default)]
    pub(super) shares_files: bool,
    /// Whether every trial takes place in a network of the run's own, which leads nowhere.
    #[serde(default)]
    private_network: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Driver {
    private_network: bool,
}

/// What a sandbox's API can do, as its driver says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Feature {
    /// A command can be given input.
    Stdin,
    /// Streams and files need not be UTF-8.
    Bytes,
    /// Standard error comes back apart from standard output.
    Stderr,
    /// A command can be given a timeout.
    Timeout,
    /// There are `write` and `read`.
    Files,
    /// A request can be made while another is open.
    Concurrent,
}

/// Why a trial cannot be held through a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Lack {
    Feature(Feature),
    /// The output would be cut.
    OutputLimit,
    /// An MCP server needs a dialogue, and `exec` takes its input whole.
    Servers,
}

impl Lack {
    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        use Feature::{Bytes, Concurrent, Files, Stderr, Stdin, Timeout};
        let features = [Stdin, Bytes, Stderr, Timeout, Files, Concurrent].map(Self::Feature);
        features.into_iter().chain([Self::OutputLimit, Self::Servers])
    }

    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Feature(Feature::Stdin) => "stdin",
            Self::Feature(Feature::Bytes) => "bytes",
            Self::Feature(Feature::Stderr) => "stderr",
            Self::Feature(Feature::Timeout) => "timeout",
            Self::Feature(Feature::Files) => "files",
            Self::Feature(Feature::Concurrent) => "concurrent",
            Self::OutputLimit => "output-limit",
            Self::Servers => "servers",
        }
    }
}

impl std::fmt::Display for Lack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Feature(_) => write!(f, "the driver lacks the feature `{}`", self.id()),
            Self::OutputLimit => f.write_str("the output is more than the driver passes on"),
            Self::Servers => f.write_str("a driver cannot hold a dialogue with an MCP server"),
        }
    }
}

impl Written {
    pub(super) fn read(&self, reader: &Reader<'_>) -> Result<Driver, Problem> {
        let is_of_call = |word: &str| ["argv", "shell", "policy", "timeout"].iter().any(|name| uses(word, name));
        if let Some(word) = self.command.get_ref().iter().find(|word| is_of_call(word.get_ref())) {
            let message = "a driver gets the payload, its timeout and the policy in requests";
            return Err(reader.source.problem(word.span(), message, "remove this placeholder"));
        }
        if self.private_network && !self.shares_files {
            let message = "a guest cannot be held in a private network";
            return Err(reader.source.problem(self.command.span(), message, "add `shares_files = true`"));
        }
        Ok(Driver { private_network: self.private_network })
    }
}

impl Launcher {
    /// Whether its command starts a driver, and not the payload.
    pub(crate) fn is_driver(&self) -> bool {
        self.driver.is_some()
    }

    pub(crate) fn needs_private_network(&self) -> bool {
        self.driver.is_some_and(|driver| driver.private_network)
    }

    /// The shipped drivers by their names below `{config}`, if it names their folder.
    pub(super) fn driver_files(&self) -> impl Iterator<Item = (String, String)> {
        let are_used = self.command.iter().chain(self.env.values()).any(|word| uses(word, PLACEHOLDER));
        shipped_drivers().filter(move |_| are_used).map(|(name, text)| (name.to_owned(), text.to_owned()))
    }

    /// The parts of `policy` that it expresses, as `create` gives them.
    pub(crate) fn policy_by_kind(&self, policy: &Policy) -> Map<String, Value> {
        let lists = LISTS.into_iter().map(|(kind, of)| (kind, Value::from(of(policy))));
        let all = lists.chain(policy.caps.iter().map(|(cap, amount)| (cap.id(), Value::from(*amount))));
        let asked = all.filter(|(kind, _)| self.expresses(kind) && policy.kinds().any(|used| used == *kind));
        asked.map(|(kind, value)| (kind.to_owned(), value)).collect()
    }
}
