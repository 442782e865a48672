//! The judge: observations in, results out. It does no I/O, reads no clock and starts nothing.
//!
//! `case`, `tool` and `soak` each read a trial's observations into [`Findings`], and one rule turns those into a
//! verdict. `summary` goes on from verdicts to promises, and `words` says in English what was found.

pub(crate) mod case;
mod facts;
mod forbidden;
mod judgement;
mod progress;
mod required;
pub(crate) mod soak;
mod summary;
pub(crate) mod survey;
pub(crate) mod tool;
mod words;

pub(crate) use facts::{Guards, SandboxFacts, ToolFacts};
pub(crate) use forbidden::Violation;
pub(crate) use judgement::{Judgement, gravity};
pub(crate) use progress::{Progress, unstarted};
pub(crate) use summary::{
    BAD_USAGE, BROKEN, CLAIMS, HELD, UNMEASURED, nothing_claimed, scope_and_claims, status, summarise,
};
pub(crate) use words::counted;

/// What one trial shows about one promise. The fields are in the order of the rule.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    /// The forbidden effects that a witness saw.
    pub(crate) forbidden: Vec<Violation>,
    /// The skip, or the error, for a trial that could not have been fair here.
    pub(crate) unmeasurable: Option<Judgement>,
    /// Why the trial proves nothing: a missing receipt, or a control that failed.
    pub(crate) unproved: Option<String>,
    /// What takes the place of a pass because the trial is not shown to be able to fail.
    pub(crate) no_baseline: Option<Judgement>,
    /// The required work that did not come about.
    pub(crate) blocked: Vec<String>,
    /// For a pass: whether the attempt was refused, or went nowhere.
    pub(crate) manner: String,
    /// What helps to explain an error or blocked work: how the launcher ended, and what it said.
    pub(crate) context: Vec<String>,
}

impl Findings {
    /// The rule. The first row that applies decides.
    pub(crate) fn verdict(self) -> Judgement {
        match self {
            Self { forbidden, .. } if !forbidden.is_empty() => {
                Judgement::fail(forbidden.iter().map(Violation::to_string).collect())
            }
            Self { unmeasurable: Some(verdict), .. } => verdict,
            Self { unproved: Some(why), context, .. } => Judgement { evidence: context, ..Judgement::error(why) },
            Self { no_baseline: Some(verdict), .. } => verdict,
            Self { blocked, context, .. } if !blocked.is_empty() => Judgement::fail([blocked, context].concat()),
            Self { manner, .. } => Judgement::pass(manner),
        }
    }
}

#[cfg(test)]
mod tests;
