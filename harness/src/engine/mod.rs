//! The engine: a [`TrialRequest`] goes in and [`Observations`] come out. It knows no promise and no verdict.
//!
//! The `pool` hands each trial to a `supervisor` process, which lays out a `world`, makes a `launch` through the
//! sandbox, asks each `witness` and clears up, even if the harness is killed. A `session` does that inside a guest.

mod launch;
pub(crate) mod mcp;
pub(crate) mod observations;
pub(crate) mod os;
mod pool;
mod protocol;
mod request;
pub(crate) mod session;
pub(crate) mod subprocess;
pub(crate) mod supervisor;
pub(crate) mod witness;
mod world;

pub(crate) use launch::driver::wire::json_schema as driver_schema;
pub(crate) use launch::{ProbePlace, ZOMBIE_WINDOW, shutdown_allowance};
pub(crate) use observations::{Change, End, Exit, Observations, Stream, TrialError, TrialResult, Values, Visibility};
pub(crate) use pool::{
    CancelPipe, Conversation, FinishedTrial, Load, Runner, Slots, SoakPermit, Stopwatch, Subject, on_threads, version,
};
pub(crate) use request::{Cancel, Program, SoakOptions, Survey, SurveyTarget, Tracing, TrialRequest, pauses};
pub(crate) use supervisor::{secure_descriptors, secure_processes};
pub(crate) use world::{DECOY_VARIABLES, LeakedFiles, Ownership, SHARED_FOLDERS, Scratch};
