//! Sandboxes as data: from an adapter file, or a wrapper on the command line, to the command that starts a call.

mod command;
mod driver;
mod file;
mod guest;
mod own_settings;
mod params;
mod reader;
mod shipped;
mod text;
mod variant;
mod word;
mod wrapper;

use std::collections::BTreeMap;
use std::path::PathBuf;

use sandproof_conformance::Promise;
use sandproof_conformance::case::Os;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use command::{Invocation, policy_kinds, quote_all};
pub(crate) use driver::{Feature, Lack};
pub(crate) use guest::Operation;
pub(crate) use params::Assignment;
pub(crate) use shipped::{is_not_yet_run, shipped, shipped_text};
pub(crate) use text::{AdapterText, claims_in};

use super::scripts::Scripts;

/// A sandbox under test.
#[derive(Clone, Debug)]
pub(crate) struct Adapter {
    pub(crate) name: String,
    /// Of the text that it was read from, which is the same on every machine.
    pub(crate) digest: String,
    /// What an adapter file or a wrapper names of the project.
    pub(crate) scripts: Option<Scripts>,
    pub(crate) version: Version,
    /// What the sandbox says that it keeps, if it says.
    claims: Option<Vec<Promise>>,
    /// What it says in place of that on one system.
    system_claims: Vec<(Os, Vec<Promise>)>,
    /// A build of the probe for a guest that cannot run this one.
    pub(crate) probe: Option<PathBuf>,
    /// The parameter that names that build, if the user is to give it.
    probe_param: Option<String>,
    pub(crate) params: BTreeMap<String, params::Param>,
    /// Whether the payload sees the programs of an image, and not the host's.
    pub(crate) own_programs: bool,
    /// Whether the adapter was written from the sandbox's documentation alone.
    pub(crate) not_yet_run: bool,
    /// What every report must say about it.
    pub(crate) notes: Vec<String>,
    own_settings: Option<own_settings::Offer>,
    pub(crate) launcher: Launcher,
    /// The same sandbox with its policy missing or spoiled, each under a name.
    pub(crate) broken: Vec<(String, Launcher)>,
    /// The same sandbox with its network allowed, which is the control for a witness address.
    pub(crate) network_allowed: Option<Launcher>,
}

impl Adapter {
    pub(crate) fn claims_on(&self, system: Os) -> Option<Vec<Promise>> {
        let own = self.system_claims.iter().find(|(os, _)| *os == system).map(|(_, claims)| claims);
        own.or(self.claims.as_ref()).cloned()
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Version {
    Text(String),
    /// A command whose first line of output is the version.
    Command(Vec<String>),
}

/// The templates from which one call's command is made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Launcher {
    command: Vec<String>,
    env: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
    /// In place of one of the files.
    own_settings: Option<own_settings::OwnSettings>,
    stop: Vec<String>,
    teardown: Vec<String>,
    /// By kind of policy, the arguments that express one value of it.
    policy: BTreeMap<String, Vec<String>>,
    /// By kind of policy, how `{policy.KIND}` spells its values.
    policy_text: BTreeMap<String, PolicyText>,
    /// Whether it keeps a user namespace between calls. Started in another, rootless podman discards its own.
    pub(crate) own_user_namespace: bool,
    /// The values of the adapter's parameters.
    params: BTreeMap<String, String>,
    /// A variant's values for parameters, which outrank the user's.
    overrides: BTreeMap<String, String>,
    /// The variables of the user's that the launcher gets, with their values.
    inherited: BTreeMap<String, String>,
    /// A driver that shares no files has one with no commands.
    guest: Option<guest::Guest>,
    driver: Option<driver::Driver>,
}

/// The values of one kind of policy as a piece of text, for a sandbox that reads them from a file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PolicyText {
    /// Repeated for each value.
    each: String,
    /// What stands between two values.
    #[serde(default)]
    between: String,
    /// What stands there if there is no value.
    #[serde(default)]
    none: String,
}
