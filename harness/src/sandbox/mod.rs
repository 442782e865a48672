//! Sandboxes as data: from an adapter file, or a wrapper on the command line, to the command that starts a call.

mod command;
mod file;
mod shipped;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) use command::quote_all;
pub(crate) use shipped::shipped;

use sandproof_conformance::Promise;

/// A sandbox under test.
#[derive(Clone, Debug)]
pub(crate) struct Adapter {
    pub(crate) name: String,
    /// Of the text that it was read from, which is the same on every machine.
    pub(crate) digest: String,
    pub(crate) version: Version,
    /// What the sandbox says that it keeps, if it says.
    pub(crate) claims: Option<Vec<Promise>>,
    /// A build of the probe for a guest that cannot run this one.
    pub(crate) probe: Option<PathBuf>,
    pub(crate) launcher: Launcher,
    /// The same sandbox with its policy missing or spoiled, each under a name.
    pub(crate) broken: Vec<(String, Launcher)>,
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
    stop: Vec<String>,
    teardown: Vec<String>,
    /// By kind of policy, the arguments that express one value of it.
    policy: BTreeMap<String, Vec<String>>,
}
