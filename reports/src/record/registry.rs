//! What the record says about the registry: its budget, its changes and the policies that its tools need.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The longest that all tools together can take, by class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    pub classes: Vec<ClassBudget>,
    /// The nightly limit, if the registry sets one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit_ms: Option<u64>,
}

/// One row of the budget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClassBudget {
    pub class: String,
    pub tools: usize,
    pub calls: usize,
    /// The wall time if every call ran to its timeout.
    pub worst_ms: u64,
}

/// How the registry differs from the one at a base commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub kind: ChangeKind,
    pub subject: String,
    /// What it may do now and could not before.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Added,
    Removed,
    Widened,
}

/// The least that the registry must give a tool or server for the examples that were audited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tolerance {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connect: Option<String>,
    pub reason: String,
}
