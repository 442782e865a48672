//! What `evidence.json` holds. Auditors keep these, so a field is never removed or given another meaning.

use serde::Serialize;

use super::{Exception, Findings, Gaps, LeftOut, Run};

/// Everything that a bundle says about its period. Runs are referred to by their `number`.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    pub format: u32,
    /// When the bundle was made, in UTC.
    pub made: String,
    /// The version of sandproof that made it.
    pub harness: String,
    /// The name of the one sandbox that it is about.
    pub sandbox: String,
    /// The first and the last day of the period, in UTC.
    pub from: String,
    pub to: String,
    pub signed: bool,
    /// The fingerprint of the key that signed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    /// What a reader must know before relying on the checklist.
    pub cautions: Vec<String>,
    pub checklist: Vec<Line>,
    pub framework: String,
    pub criteria: Vec<Criterion>,
    pub promises: Vec<Support>,
    /// In the order in which they started.
    pub runs: Vec<Run>,
    pub gaps: Gaps,
    pub exceptions: Vec<Exception>,
    pub left_out: Vec<LeftOut>,
}

/// How a requirement stands over the period, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Acceptance {
    Met,
    NotMeasured,
    NotMet,
}

/// One line of the acceptance checklist. It stands as its worst part does.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub id: &'static str,
    pub title: &'static str,
    pub status: Acceptance,
    /// What the measurements do not show.
    pub limits: &'static str,
    pub parts: Vec<Part>,
}

/// One requirement, and what each run says about it.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    pub requires: String,
    pub status: Acceptance,
    pub met_in: Vec<usize>,
    pub not_met: Vec<Ground>,
    /// The runs that bear on it and prove nothing.
    pub not_measured: Vec<Ground>,
    /// What the last run that met it saw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
}

/// A reason, and the runs of which it is true.
#[derive(Clone, Debug, Serialize)]
pub struct Ground {
    pub why: String,
    pub runs: Vec<usize>,
}

/// What shows that a run met a requirement.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Basis {
    /// What was measured, if that is more than results.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub measured: String,
    /// The ids of results.
    pub passed: Vec<String>,
    /// These prove nothing, and were not needed.
    pub skipped: Vec<String>,
}

/// A criterion of the audit's framework.
#[derive(Clone, Debug, Serialize)]
pub struct Criterion {
    pub id: String,
    pub summary: String,
}

/// A promise, the criteria that it supports when it holds, and whether it did.
#[derive(Clone, Debug, Serialize)]
pub struct Support {
    pub id: String,
    pub supports: Vec<String>,
    #[serde(flatten)]
    pub finding: Part,
}

impl Evidence {
    /// That of the worst line. A run that failed or is suspect counts too, even if no line asks about it.
    pub fn status(&self) -> Acceptance {
        Findings { evidence: self, scope: None }.status()
    }
}
