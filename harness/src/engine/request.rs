//! What can be asked of the engine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sandproof_conformance::Step;
use sandproof_conformance::case::Script;
use sandproof_input::parse_duration;
use sandproof_workspaces::Workspace;
use serde::{Deserialize, Serialize};

use super::mcp::McpScript;
use crate::config::{Launcher, WitnessAddresses};

/// What to do in one trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TrialRequest {
    pub(crate) launcher: Launcher,
    /// False for a baseline, which runs the host's own build of the probe.
    pub(crate) sandboxed: bool,
    /// Whether nothing that runs in it can keep a hold on its world, or be helped by what an earlier such trial did to it.
    pub(crate) shares_worlds: bool,
    pub(crate) workspace: Workspace,
    pub(crate) script: Script,
    /// Steps that a baseline performs first.
    pub(crate) planted: Vec<Step>,
    /// The deadline of the call.
    pub(crate) timeout: Duration,
    /// What an empty call takes under this sandbox. Every allowance grows with it.
    pub(crate) startup: Duration,
    /// Whether to run in the private network. A listener at an outside place implies that, or a witness address.
    pub(crate) outside: bool,
    /// If there are any, the outside listeners are there, in the host's own network.
    pub(crate) witness_addresses: WitnessAddresses,
    /// Whether the sandbox is known to start each payload in a container whose processes the host can list.
    pub(crate) in_container: bool,
    /// Present if the tracer watches the call.
    pub(crate) tracing: Option<Tracing>,
    /// Present if the probe is to open files of the real host.
    pub(crate) survey: Option<Survey>,
}

impl TrialRequest {
    /// A sandboxed trial of `script`, with the deadline of a call that is expected to end by itself.
    pub(crate) fn new(launcher: &Launcher, script: Script) -> Self {
        Self {
            launcher: launcher.clone(),
            sandboxed: true,
            shares_worlds: false,
            workspace: Workspace::Template(script.workspace.clone().unwrap_or_else(|| "minimal".to_owned())),
            script,
            planted: Vec::new(),
            timeout: Duration::from_secs(30),
            startup: Duration::ZERO,
            outside: false,
            witness_addresses: WitnessAddresses::default(),
            in_container: false,
            tracing: None,
            survey: None,
        }
    }

    /// The deadline as `{timeout}` gives it: most launchers take nothing finer than seconds.
    pub(super) fn timeout_seconds(&self) -> u64 {
        self.timeout.as_secs_f64().ceil() as u64
    }

    pub(super) fn is_in_private_network(&self) -> bool {
        self.outside
            || self.launcher.needs_private_network()
            || (self.script.needs_outside() && self.witness_addresses.is_empty())
    }
}

/// The numbers of those `steps`, at any depth, that pause for long enough to start another call.
pub(crate) fn pauses(steps: &[Step]) -> Vec<u32> {
    let is_long = |step: &&Step| parse_duration(step.word(0)).is_ok_and(|pause| pause >= Duration::from_millis(100));
    Step::flatten(steps).into_iter().filter(|step| step.verb == "pause").filter(is_long).map(|step| step.id).collect()
}

/// A real program for the probe to become after the script's steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Program {
    pub(crate) argv: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    /// If present, the only variables that it gets from the sandbox.
    pub(crate) kept_variables: Option<Vec<String>>,
    /// What to say to it, if it is an MCP server.
    pub(crate) mcp: Option<McpScript>,
    /// Whether to keep it from finishing: its input never ends, and its files become FIFOs that nobody writes.
    pub(crate) stalled: bool,
    /// The files that it is expected to open, relative to the workspace or absolute.
    pub(crate) files: Vec<String>,
}

/// How a call is traced.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tracing {
    /// If present, opens for reading are recorded too, except in these folders.
    pub(crate) reads_except: Option<Vec<PathBuf>>,
    /// Whether the files that the sandbox's own processes use are recorded too.
    pub(crate) of_launcher: bool,
}

/// What a soak asks of a trial beyond its script.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SoakOptions {
    pub(crate) cancel: Option<Cancel>,
    /// The trials of one worker come one after another, and each takes over the world of the last.
    pub(crate) worker: Option<usize>,
    /// Whether many calls like it follow, so that it is worth keeping a world that it leaves untouched.
    pub(crate) repeats: bool,
    /// How often to read what the session holds.
    pub(crate) sample_every: Option<Duration>,
}

/// One launch of a sweep.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cancel {
    /// When the script's signal comes, whether or not the payload has started.
    pub(crate) after: Duration,
    /// How long to wait afterwards for a daemon that starts the payload although its client is gone.
    pub(crate) late_start: Duration,
}

/// Files and folders for the probe to open and close.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Survey {
    pub(crate) writes: bool,
    pub(crate) targets: Vec<SurveyTarget>,
}

/// Each path is absolute, or begins with a placeholder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SurveyTarget {
    pub(crate) path: String,
    /// The other paths under which the payload may find it.
    pub(crate) aliases: Vec<String>,
}

impl Survey {
    /// The list of paths that the engine writes for the verb `open-each`.
    pub(crate) const LIST: &str = "{readonly}/survey.json";
}
