//! The promises, the cases that test them, and the probe that performs a case inside a sandbox.
//!
//! This crate is a part of the `sandproof` binary and has no stable interface of its own.

pub mod case;
mod corpus;
mod http;
mod manual;
mod pattern;
mod plan;
pub mod probe;
mod promise;
pub mod receipt;
pub mod server;
mod step;

pub use case::Case;
pub use corpus::Corpus;
pub use manual::vocabulary;
pub use pattern::{Pattern, pattern};
pub use plan::{Endpoint, Hold, Plan, ProbeDir, ProbeDir as Desk, SYSTEM_PATH, find_system_program};
pub use promise::{Profile, Promise};
pub use step::Step;
