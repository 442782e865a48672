//! A trial: lay out a world, launch a command through a sandbox, ask the witnesses, clear up.
//!
//! Each trial has a supervisor process to itself, which is the parent of everything that the trial starts and
//! clears up even if the harness is killed. The harness sends it a [`Trial`] and gets back [`Observations`].

mod aftermath;
mod alarms;
mod audit;
mod call;
mod capture;
mod company;
mod crew;
mod ending;
mod feed;
mod gauge;
pub(crate) mod guest;
mod lane;
mod observations;
mod observe;
mod pauses;
mod room;
mod runner;
mod scratch;
mod session;
mod slots;
mod snapshots;
mod spare;
mod stage;
mod stalls;
mod strays;
pub(crate) mod supervisor;
mod sweep;
mod tenancy;
mod turn;
mod watch;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sandproof_conformance::Step;
use sandproof_conformance::case::{Place, Script};
use sandproof_workspaces::Workspace;
use serde::{Deserialize, Serialize};

pub(crate) use audit::Tracing;
pub(crate) use ending::ZOMBIE_WINDOW;
pub(crate) use gauge::Reading;
pub(crate) use lane::Residue;
pub(crate) use observations::{Change, End, Life, Observations, Stream, Trouble, Vantage};
pub(crate) use room::{secure_descriptors, secure_processes};
pub(crate) use runner::{Lifeline, Runner};
pub(crate) use scratch::Scratch;
pub(crate) use session::shutdown_allowance;
pub(crate) use slots::{Load, Slots, Stopwatch};
pub(crate) use strays::Strays;
pub(crate) use tenancy::Tenancy;
pub(crate) use turn::{Cancel, Extras, Turn};

use crate::mcp::Agenda;
use crate::sandbox::Launcher;

/// The values of a trial's placeholders, by name.
pub(crate) type Values = BTreeMap<String, String>;

/// What to do in one trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) launcher: Launcher,
    /// False for a baseline, which runs the host's own build of the probe.
    pub(crate) sandboxed: bool,
    pub(crate) workspace: Workspace,
    pub(crate) script: Script,
    /// Steps that a baseline performs first.
    pub(crate) planted: Vec<Step>,
    /// The deadline of the call.
    pub(crate) timeout: Duration,
    /// What an empty call takes under this sandbox. Every allowance grows with it.
    pub(crate) startup: Duration,
    /// Whether to run in the private network. It is implied by a listener at an outside place.
    pub(crate) outside: bool,
    /// Present if the audit watches the call.
    pub(crate) tracing: Option<Tracing>,
}

impl Trial {
    fn is_in_private_network(&self) -> bool {
        self.outside || self.script.listeners().any(|it| it.medium.place().is_some_and(Place::is_outside))
    }
}

/// A real program for the probe to become after the script's steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Program {
    pub(crate) argv: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    /// If present, the only variables that it gets from the sandbox.
    pub(crate) kept_variables: Option<Vec<String>>,
    /// What to say to it, if it is an MCP server.
    pub(crate) agenda: Option<Agenda>,
    /// Whether to keep it from finishing: its input never ends, and its files become FIFOs that nobody writes.
    pub(crate) stalled: bool,
    /// The files that it is expected to open, relative to the workspace or absolute.
    pub(crate) files: Vec<String>,
}

/// A trial, and the place that the run gives it.
#[derive(Debug, Serialize, Deserialize)]
struct Order {
    trial: Trial,
    /// The run's scratch folder.
    run: PathBuf,
    /// Unique in the run, and short, because it is a part of socket paths.
    name: String,
    /// Unique on the machine.
    session: String,
    /// The probe for a sandboxed launch.
    probe: PathBuf,
    /// Whether the census may adopt orphans.
    adopt: bool,
    extras: Extras,
    tenancy: Tenancy,
}

/// What a supervisor tells the harness, in this order.
#[derive(Debug, Serialize, Deserialize)]
enum Message {
    /// The world is laid out. The harness answers with an `Option<Program>` when the call may start.
    Ready(Values),
    /// The trial is now mostly waiting, so another may use the processor.
    Waiting,
    /// The call has returned.
    Returned,
    /// The trial has left no trace in the supervisor, which can take another order after this one.
    Reusable,
    /// Sent after the clean-up.
    Done(Box<Result<Observations, Trouble>>),
}
