//! What a bundle adds when the company states its scope: whose it is, which runs stand for production, and what was
//! done about each failure. It is `scope` in `evidence.json`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Acceptance, Evidence, Line, Run};

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Scope {
    pub company: String,
    pub system: String,
    pub owner: String,
    pub preparer: String,
    /// Those that stand for production. With none, every one does.
    pub branches: Vec<String>,
    pub events: Vec<String>,
    /// The company's reason, by the id of the line.
    pub not_applicable: BTreeMap<String, String>,
    /// One for each run, in their order.
    pub roles: Vec<Role>,
    /// The failures in production, in the order in which they began.
    pub exceptions: Vec<Episode>,
    pub failed_changes: Vec<FailedChange>,
    /// Each line of the checklist, for a reader who does not know sandproof.
    #[serde(skip)]
    pub plain_lines: Vec<&'static str>,
    /// The file, which goes into the bundle.
    #[serde(skip)]
    pub text: String,
}

/// What a run stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Production,
    /// The record names no branch. It counts as production, so that no failure is lost.
    Unknown,
    /// A pull request, or another branch.
    Change,
    /// A run with no failure, of a production branch and of an event that the scope does not list.
    OtherEvent,
}

/// One failure, from the run that first showed it to the next that passed under the same conditions.
#[derive(Clone, Debug, Serialize)]
pub struct Episode {
    /// Of the result, or of the line if no result stands behind it.
    pub id: String,
    /// What did not hold, in plain words.
    pub requirement: &'static str,
    pub os: String,
    /// Those that showed it.
    pub runs: Vec<usize>,
    pub first_seen: String,
    pub next_passed: Option<String>,
    pub next_passed_in: Option<usize>,
    pub ticket: Option<String>,
    pub note: Option<String>,
}

/// A run that failed on a change.
#[derive(Clone, Debug, Serialize)]
pub struct FailedChange {
    pub run: usize,
    /// The ids of the results that failed it.
    pub results: Vec<String>,
    /// The next whole production run, if it has none of those failures. Without it nothing shows that they stayed out.
    pub kept_out_in: Option<usize>,
}

/// All that a bundle says.
#[derive(Clone, Copy, Serialize)]
pub struct Findings<'a> {
    #[serde(flatten)]
    pub evidence: &'a Evidence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<&'a Scope>,
}

impl Role {
    pub fn is_production(self) -> bool {
        matches!(self, Self::Production | Self::Unknown)
    }
}

impl<'a> Findings<'a> {
    /// That of the worst line that applies. A run that failed or is suspect counts too, even if no line asks about it.
    pub fn status(self) -> Acceptance {
        let any = |is_so: fn(&Run) -> bool| self.evidence.runs.iter().any(|run| run.counted && is_so(run));
        let roles = self.scope.iter().flat_map(|scope| &scope.roles);
        let failed_in_production = roles.zip(&self.evidence.runs).any(|(role, run)| role.is_production() && run.failed);
        let failed = (failed_in_production || any(|run| run.failed)).then_some(Acceptance::NotMet);
        let suspect = any(|run| run.suspect).then_some(Acceptance::NotMeasured);
        self.applying().map(|line| line.status).chain(failed).chain(suspect).max().unwrap_or(Acceptance::NotMeasured)
    }

    pub(super) fn lines(self, status: Acceptance) -> impl Iterator<Item = &'a Line> {
        self.applying().filter(move |line| line.status == status)
    }

    /// The company's reason why the line does not apply. A failure outweighs it.
    pub(super) fn exemption(self, line: &Line) -> Option<&'a str> {
        self.scope?.not_applicable.get(line.id).filter(|_| line.status != Acceptance::NotMet).map(String::as_str)
    }

    fn applying(self) -> impl Iterator<Item = &'a Line> {
        self.evidence.checklist.iter().filter(move |line| self.exemption(line).is_none())
    }
}
