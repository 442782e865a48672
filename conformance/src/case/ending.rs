//! How a case's call comes to its end.

use serde::{Deserialize, Serialize};

use super::{Phrase, parse_signal};
use crate::Step;

/// The value of `ends`. Every ending but `exit` waits for the signs of life first. Signals are given by number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Exit,
    Deadline,
    KillGroup,
    Signal(i32),
    Sweep(i32),
}

pub(crate) const PHRASES: &[Phrase] = &[
    Phrase { usage: "exit", says: "the call ends by itself" },
    Phrase { usage: "deadline", says: "the call runs into its deadline" },
    Phrase { usage: "kill-group", says: "the launcher's process group gets SIGKILL with no warning" },
    Phrase { usage: "signal SIGNAL", says: "the launcher alone gets signal $1 once the call is running" },
    Phrase {
        usage: "sweep SIGNAL",
        says: "the launcher alone gets signal $1, at many moments of its start-up in turn",
    },
];

impl Ending {
    pub(super) fn from_step(step: &Step) -> Result<Self, String> {
        let signal = || parse_signal(step.word(0)).map(|signal| signal as i32);
        Ok(match Phrase::of(step, PHRASES.iter().copied())?.verb() {
            "exit" => Self::Exit,
            "deadline" => Self::Deadline,
            "kill-group" => Self::KillGroup,
            "signal" => Self::Signal(signal()?),
            _ => Self::Sweep(signal()?),
        })
    }
}
