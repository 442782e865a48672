//! Evidence for an audit period: what a bundle says, its reports, its signature, and the check of that signature.
//!
//! The harness judges the runs. This module holds what it found, as the run record does for one run.

mod attestation;
mod bundle;
mod findings;
mod key;
mod report;
mod runs;
mod sample;
mod scope;
mod verify;

pub use bundle::Draft;
pub use findings::*;
pub use key::{KeyError, PrivateKey, PublicKey};
pub use report::{length, summary};
pub use runs::*;
pub use scope::*;
pub use verify::{Difference, Signature, Verification, VerifyError, verify};

/// The version of a bundle's layout.
pub const BUNDLE_FORMAT: u32 = 1;

const FINDINGS: &str = "evidence.json";
const MAPPING: &str = "mapping.toml";
const SCOPE: &str = "scope.toml";
const SAMPLE: &str = "runs.csv";
const ENVELOPE: &str = "attestation.dsse.json";
