//! `doctor`: what this machine has, what it lacks, and what that costs. It judges no sandbox.

pub(crate) mod features;
pub(crate) mod sandboxes;
pub(crate) mod self_tests;
mod surroundings;

use sandproof_conformance::{Case, Corpus};

pub(crate) use surroundings::{programs, scratch};

/// What was found about one sandbox or one feature of the host.
pub(crate) struct Diagnosis {
    pub(crate) subject: String,
    pub(crate) health: Health,
    /// A word or two, such as "starts".
    pub(crate) state: &'static str,
    /// A version, or a cause.
    pub(crate) detail: String,
    /// Each has a label: `cost`, `fix` or `note`.
    pub(crate) remarks: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Health {
    Good,
    /// Not there, or not tried.
    Unknown,
    Bad,
}

impl Diagnosis {
    fn new(subject: &str, health: Health, state: &'static str, detail: impl Into<String>) -> Self {
        Self { subject: subject.to_owned(), health, state, detail: detail.into(), remarks: Vec::new() }
    }

    fn with(mut self, label: &'static str, text: impl Into<String>) -> Self {
        self.remarks.push((label, text.into()));
        self
    }
}

/// The cases that are not for another operating system.
fn cases_here(corpus: &Corpus) -> impl Iterator<Item = &Case> {
    corpus.cases().iter().filter(|case| case.os.is_none_or(|os| os.id() == std::env::consts::OS))
}
