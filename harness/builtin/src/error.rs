//! The reasons for which a command is not run.

use std::fmt::Display;
use std::io;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The request is incomplete.
    #[error("{0}")]
    Usage(&'static str),
    /// The policy is unsound, or this host cannot enforce it.
    #[error("{0}")]
    Refused(String),
    /// A step of the set-up failed.
    #[error("cannot {step}: {source}")]
    Setup { step: String, source: io::Error },
    /// The host withholds what full confinement needs. This is the only error that leads to reduced confinement, so
    /// nothing that depends on the policy or on the root's content may produce it.
    #[error("{0}")]
    Withheld(String),
}

/// Names the step that a system error belongs to.
pub(crate) trait Step<T> {
    /// `step` completes the sentence "cannot ...".
    fn step(self, step: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, step: impl Display) -> Result<T> {
        self.map_err(|source| Error::Setup { step: step.to_string(), source: source.into() })
    }
}
