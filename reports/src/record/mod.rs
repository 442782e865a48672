//! The run record: what `run.json` holds.
//!
//! Users store these, so a field is never removed or given another meaning, and a new field has a default.

mod outcome;
mod provenance;
mod registry;
mod result;
mod soak;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use outcome::Outcome;
pub use provenance::*;
pub use registry::*;
pub use result::*;
pub use soak::*;

/// The version of the record's layout.
pub const FORMAT: u32 = 1;

/// Everything that one run measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunRecord {
    pub format: u32,
    /// False if the run was interrupted.
    pub complete: bool,
    /// The subcommand that ran: `gate`, `check`, `tools`, `lint` or `soak`.
    pub command: String,
    /// The version of sandproof.
    pub harness: String,
    /// UTC, in RFC 3339 form.
    pub started: String,
    pub duration_ms: u64,
    pub exit_code: u8,
    pub host: Host,
    pub sandbox: Sandbox,
    pub corpus: Corpus,
    #[serde(default, skip_serializing_if = "Provenance::is_empty")]
    pub provenance: Provenance,
    /// What narrowed the run, as typed. Empty if everything ran.
    pub filters: Vec<String>,
    pub promises: Vec<PromiseResult>,
    pub gaps: Vec<Gap>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub soak: Option<Soak>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registry_diff: Option<RegistryDiff>,
    /// One for each tool or server that was audited.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<LeastPolicy>,
    pub results: Vec<TestResult>,
}

impl RunRecord {
    /// The tools that were to be held to a deadline, and were neither seen to end at it nor to outlive it.
    pub fn unmeasured_deadlines(&self) -> Vec<&str> {
        let mut measured = BTreeMap::new();
        for result in self.results.iter().filter(|result| result.promise == "timeout-kills-tree") {
            if let Some(tool) = &result.tool {
                *measured.entry(tool.as_str()).or_default() |= matches!(result.verdict, Verdict::Pass | Verdict::Fail);
            }
        }
        measured.into_iter().filter(|(_, is_measured): &(_, bool)| !is_measured).map(|(tool, _)| tool).collect()
    }
}

/// The machine that the run measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    pub os: String,
    pub arch: String,
    pub kernel: String,
    pub cores: usize,
    /// Whether the harness ran as root.
    pub root: bool,
}

/// The sandbox under test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sandbox {
    pub name: String,
    /// Empty if the adapter does not say.
    pub version: String,
    /// The values of the adapter's parameters, such as a container's image.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, String>,
    /// The time that one empty call took. Absent if the sandbox did not start the probe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub startup_ms: Option<u64>,
    /// What the user should know about this sandbox on this host, such as the warnings that it printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// The cases that the run could choose from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Corpus {
    pub version: String,
    /// `sha256:` and a hash of every case's id and text, the user's own included.
    pub digest: String,
    pub cases: usize,
}

/// What the results say about one promise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PromiseResult {
    pub id: String,
    /// Whether all its results affect the exit code. A failure that always gates makes its promise a claimed one.
    pub claimed: bool,
    pub status: Status,
    /// The names of the gaps among its results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
}

/// How a promise stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Everything that applies passed.
    Held,
    /// Something failed, be it a known failure.
    Broken,
    /// Something passed and nothing failed, but there is an error or a gap.
    Partial,
    /// Nothing passed and nothing failed.
    Unmeasured,
}

/// A vantage, witness or policy whose absence left something unmeasured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub name: String,
    /// Whether the user accepted it. An accepted gap does not affect the exit code.
    pub accepted: bool,
    pub meaning: String,
    pub fix: String,
}
