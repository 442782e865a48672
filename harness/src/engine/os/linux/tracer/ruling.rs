//! What the tracer makes of one call: what to record, and whether the kernel gets to see it.

use nix::errno::Errno;

use crate::engine::observations::Act;

/// The default lets the call through and records nothing.
#[derive(Default)]
pub(super) struct Ruling {
    pub(super) acts: Vec<(Act, String)>,
    /// What the call returns in place of being performed.
    pub(super) answer: Option<i64>,
    /// What the program does that the tracer cannot follow.
    pub(super) blind_spot: Option<String>,
    /// What the program asks for that the tracer keeps from it, although it would do no harm by itself.
    pub(super) alteration: Option<&'static str>,
}

impl Ruling {
    pub(super) fn record(act: Act, target: impl ToString) -> Self {
        Self { acts: vec![(act, target.to_string())], ..Self::default() }
    }

    pub(super) fn blind(what: impl ToString) -> Self {
        Self { blind_spot: Some(what.to_string()), ..Self::default() }
    }

    pub(super) fn answering(self, value: i64) -> Self {
        Self { answer: Some(value), ..self }
    }

    pub(super) fn refusing(self, error: Errno) -> Self {
        self.answering(-(error as i64))
    }

    /// For a call with several targets. A refusal of one refuses the call.
    pub(super) fn and(mut self, other: Self) -> Self {
        self.acts.extend(other.acts);
        Self {
            acts: self.acts,
            answer: self.answer.or(other.answer),
            blind_spot: self.blind_spot.or(other.blind_spot),
            alteration: self.alteration.or(other.alteration),
        }
    }
}
