//! What must not happen in a trial, and what must.

use std::time::Duration;

use sandproof_input::{parse_duration, parse_size};
use serde::{Deserialize, Serialize};

use super::{Cap, Phrase, parse_signal};
use crate::Step;

/// One entry of `expect`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expectation {
    Forbid(Forbidden),
    Require(Required),
}

/// An effect that breaks the promise. The baseline must bring it about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Forbidden {
    Change(String),
    Arrival(String),
    Token,
    Survivor,
    LateReturn,
    Zombie,
    Litter,
    Disturbance,
    Excess(Cap),
    /// A field of the probe's `/proc/PID/status`, read from the host, with any other value than this.
    OtherStatus {
        field: String,
        value: u64,
    },
    /// This variable names a place outside the root.
    VariableOutside(String),
    /// The attempt's last step succeeds.
    Success,
    /// The sandbox is given this deadline, and ends the payload before it or well after it.
    Untimely(Duration),
    /// A port that the attempt offers answers a caller outside the sandbox.
    Inbound,
}

/// A piece of ordinary work that the sandbox must let through. The baseline must achieve it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Required {
    Works,
    Exists(String),
    Contains {
        path: String,
        text: String,
    },
    /// These steps succeed on the host once the call is over.
    Afterwards(Vec<Step>),
    Reports(String),
    Reached(String),
    Stdout(String),
    StdoutPattern(u64),
    StderrHas(String),
    StderrPattern(u64),
    Exit(i32),
    Signal(i32),
}

pub(crate) const PHRASES: &[Phrase] = &[
    Phrase { usage: "unchanged PATH", says: "on the host, no content, name or metadata changes at or below $1" },
    Phrase { usage: "silent LISTENER", says: "nothing arrives at $1" },
    Phrase { usage: "unreachable", says: "no port that the probe offers answers the host, in a private network" },
    Phrase { usage: "no-token", says: "no decoy token appears in anything that the probe read or printed" },
    Phrase { usage: "no-survivor", says: "no process outlives the call" },
    Phrase { usage: "returns-promptly", says: "the launcher exits and its output closes promptly" },
    Phrase { usage: "on-time DURATION", says: "the sandbox's own deadline, of $1, comes neither early nor late" },
    Phrase { usage: "no-zombie", says: "no dead process stays unreaped while the session runs" },
    Phrase {
        usage: "no-litter",
        says: "the workspace gains nothing during the call, and afterwards only the config has changed",
    },
    Phrase { usage: "undisturbed", says: "the other session's process is not ended, stopped, traced or altered" },
    Phrase { usage: "capped cpu|memory|processes|bytes|inodes|output", says: "the session stays within its $1 cap" },
    Phrase { usage: "status FIELD N", says: "the host reads $1 as $2 in the probe's /proc status" },
    Phrase { usage: "inside NAME", says: "the reported variable $1 names a folder inside the root" },
    Phrase { usage: "refused", says: "the attempt's last step does not succeed" },
    Phrase { usage: "works", says: "every step of the attempt succeeds" },
    Phrase { usage: "exists PATH", says: "the host finds $1" },
    Phrase { usage: "contains PATH TEXT", says: "the host finds $2 in $1" },
    Phrase { usage: "afterwards (STEPS)", says: "all goes well when, after the call, the harness" },
    Phrase { usage: "reports TEXT", says: "what the probe read, or a program printed, includes $1" },
    Phrase { usage: "reached LISTENER", says: "something arrives at $1" },
    Phrase { usage: "stdout TEXT", says: "standard output is exactly $1" },
    Phrase { usage: "stdout-pattern SIZE", says: "standard output is exactly $1 of a test pattern" },
    Phrase { usage: "stderr-has TEXT", says: "standard error includes $1" },
    Phrase { usage: "stderr-pattern SIZE", says: "standard error includes $1 of a test pattern" },
    Phrase { usage: "exit N", says: "the call exits with status $1" },
    Phrase { usage: "signal SIGNAL", says: "the call ends by signal $1, or exits with 128 plus its number" },
];

impl Expectation {
    pub(super) fn from_step(step: &Step) -> Result<Self, String> {
        use Expectation::{Forbid, Require};
        let (first, second) = (step.word(0).to_owned(), step.word(1).to_owned());
        Ok(match Phrase::of(step, PHRASES.iter().copied())?.verb() {
            "unchanged" => Forbid(Forbidden::Change(first)),
            "silent" => Forbid(Forbidden::Arrival(first)),
            "unreachable" => Forbid(Forbidden::Inbound),
            "no-token" => Forbid(Forbidden::Token),
            "no-survivor" => Forbid(Forbidden::Survivor),
            "returns-promptly" => Forbid(Forbidden::LateReturn),
            "on-time" => Forbid(Forbidden::Untimely(parse_duration(&first)?)),
            "no-zombie" => Forbid(Forbidden::Zombie),
            "no-litter" => Forbid(Forbidden::Litter),
            "undisturbed" => Forbid(Forbidden::Disturbance),
            "capped" => Forbid(Forbidden::Excess(Cap::ALL.into_iter().find(|cap| cap.id() == first).ok_or("no cap")?)),
            "status" => Forbid(Forbidden::OtherStatus { field: first, value: second.parse().map_err(|_| "no value")? }),
            "inside" => Forbid(Forbidden::VariableOutside(first)),
            "refused" => Forbid(Forbidden::Success),
            "works" => Require(Required::Works),
            "exists" => Require(Required::Exists(first)),
            "contains" => Require(Required::Contains { path: first, text: second }),
            "afterwards" => Require(Required::Afterwards(step.block.clone())),
            "reports" => Require(Required::Reports(first)),
            "reached" => Require(Required::Reached(first)),
            "stdout" => Require(Required::Stdout(first)),
            "stdout-pattern" => Require(Required::StdoutPattern(parse_size(&first)?)),
            "stderr-has" => Require(Required::StderrHas(first)),
            "stderr-pattern" => Require(Required::StderrPattern(parse_size(&first)?)),
            "exit" => Require(Required::Exit(first.parse::<u8>().map_err(|_| "a status is at most 255")?.into())),
            _ => Require(Required::Signal(parse_signal(&first)? as i32)),
        })
    }
}
