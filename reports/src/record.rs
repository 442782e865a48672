//! The run record: what `run.json` holds.
//!
//! Users store these, so a field is never removed or given another meaning, and a new field has a default.

use serde::{Deserialize, Serialize};

/// The version of the record's layout.
pub const FORMAT: u32 = 1;

/// Everything that one run measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

/// The machine that the run measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub os: String,
    pub arch: String,
    pub kernel: String,
    pub cores: usize,
    /// Whether the harness ran as root.
    pub root: bool,
}

/// The sandbox under test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    pub name: String,
    /// Empty if the adapter does not say.
    pub version: String,
    /// The time that one empty call took. Absent if the sandbox did not start the probe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub startup_ms: Option<u64>,
    /// What the user should know about this sandbox on this host, such as the warnings that it printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// The cases that the run could choose from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Corpus {
    pub version: String,
    /// `sha256:` and a hash of every case's id and text, the user's own included.
    pub digest: String,
    pub cases: usize,
}

/// What the results say about one promise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromiseResult {
    pub id: String,
    /// Only a claimed promise affects the exit code.
    pub claimed: bool,
    pub status: Status,
    /// The names of the gaps among its results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
}

/// How a promise stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub name: String,
    /// Whether the user accepted it. An accepted gap does not affect the exit code.
    pub accepted: bool,
    pub meaning: String,
    pub fix: String,
}

/// The figures of a soak.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Soak {
    pub expected_concurrency: usize,
    /// Twice the expected concurrency.
    pub target_concurrency: usize,
    /// The mean number of calls in flight.
    pub held_concurrency: f64,
    pub calls: u64,
    pub duration_ms: u64,
}

/// The longest that all tools together can take, by class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub classes: Vec<ClassBudget>,
    /// The nightly limit, if the registry sets one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit_ms: Option<u64>,
}

/// One row of the budget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassBudget {
    pub class: String,
    pub tools: usize,
    pub calls: usize,
    /// The wall time if every call ran to its timeout.
    pub worst_ms: u64,
}

/// How the registry differs from the one at a base commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RegistryDiff {
    /// As the user named it.
    pub base: String,
    pub commit: String,
    /// Why everything counts as added, if the base has no registry that loads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub changes: Vec<Change>,
}

/// What became of one tool, server or table of settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub subject: String,
    /// What it may do now and could not before.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Added,
    Removed,
    Widened,
}

/// The least that the registry must give a tool or server for the examples that were audited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LeastPolicy {
    pub tool: String,
    pub egress: Vec<String>,
    pub reads: Vec<String>,
    pub tolerate: Vec<Tolerance>,
    /// What it needs and the registry does not give it, each as a key and a value.
    pub missing: Vec<String>,
    /// What the registry gives it and no example used.
    pub unused: Vec<String>,
}

/// One entry under `tolerate`. It has either `write` or `connect`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connect: Option<String>,
    pub reason: String,
}

/// A place in a file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

/// The verdict on one case, or on one promise for one tool example or soak workload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// Unique in the run.
    pub id: String,
    pub promise: String,
    pub verdict: Verdict,
    /// One line on why the verdict is what it is.
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Where in the user's files the cause is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(default)]
    pub title: String,
    /// Present exactly when the verdict is `skip`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip: Option<SkipKind>,
    /// The name of the gap that caused the skip, if it costs coverage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
    /// The steps or the command that was tried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tried: Vec<String>,
    /// What the witnesses saw.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fix: String,
    /// A shell command that runs this again.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rerun: String,
    /// Its entry in the user's known failures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<KnownFailure>,
    #[serde(default)]
    pub duration_ms: u64,
}

/// What one result proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    /// A witness saw the forbidden effect, or ordinary work was blocked.
    Fail,
    /// The trial ran and proved nothing.
    Error,
    /// Not measured, for the reason that [`SkipKind`] gives.
    Skip,
}

/// Why something was not measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipKind {
    /// The case is for another operating system.
    OtherOs,
    /// The host lacks an optional feature or program.
    MissingFeature,
    /// The case is about something that this sandbox does in another way.
    NotApplicable,
    /// The adapter cannot express the policy.
    Policy,
    /// No witness can see the effect here.
    NoWitness,
    /// The baseline did not hold, so a pass would have meant nothing.
    Vacuous,
}

/// The user's statement that a result is expected to fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownFailure {
    pub reason: String,
    /// The last day on which it counts, as `YYYY-MM-DD` in UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    pub state: KnownState,
}

/// Whether a known failure still excuses its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KnownState {
    /// In force: a `fail` does not fail the gate.
    Active,
    /// Past its date, which fails the gate.
    Expired,
    /// The result now passes, which fails the gate until the entry is removed.
    Stale,
}
