//! What a bundle says about its runs: each one's facts, whatever did not pass, the gaps, and what was left out.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::outline::{Conclusion, Standing, tally};
use crate::{Corpus, Host, KnownFailure, Provenance, RunRecord, Sandbox, SkipKind, Soak, TestResult, Verdict};

/// One run, without its results.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// From 1.
    pub number: usize,
    /// Its record in the bundle.
    pub file: String,
    /// Whether it bears on the checklist: false of a run of another sandbox, or outside the scope's production.
    pub counted: bool,
    /// Why it can meet no requirement. Its failures count all the same.
    pub shortcomings: Vec<String>,
    /// Whether the record contradicts itself, or another record of the same run.
    pub suspect: bool,
    /// Whether it failed, or would have if it had ended.
    pub failed: bool,
    pub started: String,
    pub duration_ms: u64,
    pub command: String,
    pub verdict: &'static str,
    pub exit_code: u8,
    pub results: String,
    pub filters: Vec<String>,
    pub harness: String,
    pub host: Host,
    pub sandbox: Sandbox,
    pub corpus: Corpus,
    pub provenance: Provenance,
    /// Without its workloads and samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak: Option<Soak>,
}

/// A result that did not pass or has a known failure, and the runs in which it stood so.
#[derive(Clone, Debug, Serialize)]
pub struct Exception {
    #[serde(flatten)]
    pub kind: ExceptionKind,
    /// As the first of those runs gave it.
    pub reason: String,
    pub runs: Vec<usize>,
}

/// What makes the exceptions of two runs the same one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ExceptionKind {
    pub sandbox: String,
    pub id: String,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<SkipKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
    pub gap_accepted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<KnownFailure>,
}

/// The stretches of the period in which no whole run started the sandbox.
#[derive(Clone, Debug, Serialize)]
pub struct Gaps {
    pub longest_s: u64,
    /// Only longer ones are listed.
    pub allowed_s: u64,
    pub longer: Vec<Stretch>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stretch {
    pub from: String,
    pub to: String,
    pub seconds: u64,
}

/// A record that was given and is not in the bundle.
#[derive(Clone, Debug, Serialize)]
pub struct LeftOut {
    pub why: Omission,
    pub started: String,
    pub command: String,
    pub sandbox: String,
    pub verdict: &'static str,
    pub results: String,
    /// Of the file.
    pub digest: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Omission {
    OutsideThePeriod,
    /// The bundle has the same run already.
    Duplicate,
}

impl Run {
    /// A run that has no number yet, and against which nothing is known.
    pub fn of(record: &RunRecord, file: String) -> Self {
        let gates = |result: &TestResult| result.is_unexcused_failure() && record.gates(result);
        Self {
            number: 0,
            file,
            counted: true,
            shortcomings: Vec::new(),
            suspect: false,
            failed: record.exit_code == 1 || record.results.iter().any(gates),
            started: record.started.clone(),
            duration_ms: record.duration_ms,
            command: record.command.clone(),
            verdict: Conclusion::of(record).word,
            exit_code: record.exit_code,
            results: tally(&record.results.iter().collect::<Vec<_>>()),
            filters: record.filters.clone(),
            harness: record.harness.clone(),
            host: record.host.clone(),
            sandbox: record.sandbox.clone(),
            corpus: record.corpus.clone(),
            provenance: record.provenance.clone(),
            soak: record.soak.clone().map(|soak| Soak { workloads: Vec::new(), samples: Vec::new(), ..soak }),
        }
    }

    /// What tells two ways of starting a sandbox apart: the adapter's digest and its parameters.
    pub fn adapter(&self) -> (Option<&str>, &BTreeMap<String, String>) {
        (self.provenance.adapter_digest.as_deref(), &self.sandbox.params)
    }

    /// Notes a contradiction, after which the run can meet nothing.
    pub fn doubt(&mut self, why: String) {
        self.shortcomings.push(why);
        self.suspect = true;
    }
}

impl Exception {
    /// Those of one record, with no runs yet.
    pub fn all_of(record: &RunRecord) -> Vec<Self> {
        let unusual = record.results.iter().filter(|it| Standing::of(it) != Standing::Pass || it.known.is_some());
        let exceptions = unusual.map(|result| Self {
            kind: ExceptionKind {
                sandbox: record.sandbox.name.clone(),
                id: result.id.clone(),
                verdict: result.verdict,
                skip: result.skip,
                gap: result.gap.clone(),
                gap_accepted: result.gap.as_ref().is_some_and(|gap| record.accepts(gap)),
                waiver: result.known.clone(),
            },
            reason: result.reason.clone(),
            runs: Vec::new(),
        });
        exceptions.collect()
    }
}

impl LeftOut {
    pub fn of(record: &RunRecord, digest: String, why: Omission) -> Self {
        let Run { started, command, sandbox, verdict, results, .. } = Run::of(record, String::new());
        Self { why, started, command, sandbox: sandbox.name, verdict, results, digest }
    }
}

/// "R1–R4, R7", of numbers in ascending order.
pub fn run_names(numbers: &[usize]) -> String {
    let name = |stretch: &[usize]| match stretch {
        [first, .., last] => format!("R{first}–R{last}"),
        _ => format!("R{}", stretch[0]),
    };
    numbers.chunk_by(|one, next| one + 1 == *next).map(name).collect::<Vec<_>>().join(", ")
}
