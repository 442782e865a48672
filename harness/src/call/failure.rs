//! The ways in which a call fails: a stable code for each, and what the caller should do about it.

use sandproof_input::Problem;
use serde::Serialize;

use crate::engine::TrialError;

/// Callers match on these names, so none may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Code {
    BadConfiguration,
    UnknownTool,
    InvalidInput,
    InputTooLong,
    PathDenied,
    DepthExceeded,
    SandboxDenied,
    /// The tool was not seen to start.
    SandboxFailed,
    ToolFailed,
    /// The timeout of an idempotent tool.
    ToolTimeout,
    /// The timeout of any other.
    OutcomeUnknown,
    /// The session could not be set up or watched.
    SessionFailed,
    CleanupFailed,
    Interrupted,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    pub(crate) code: Code,
    /// Not yet redacted. It never holds what the tool printed.
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

impl Code {
    /// Whether the same call may be made again.
    pub(super) fn allows_retry(self) -> bool {
        self == Self::ToolTimeout
    }

    /// Whether a policy refused the call on purpose.
    pub(super) fn is_deliberate(self) -> bool {
        matches!(self, Self::InputTooLong | Self::PathDenied | Self::DepthExceeded | Self::SandboxDenied)
    }

    /// Written for the agent that made the call.
    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::InputTooLong | Self::PathDenied | Self::DepthExceeded | Self::SandboxDenied => {
                "This denial is deliberate policy, not a fault. Do not retry the call or look for a way around it."
            }
            Self::UnknownTool | Self::InvalidInput => "Nothing ran. Correct the call before you make it again.",
            Self::ToolFailed => "The tool ran and failed. Read its output before you make another call.",
            Self::ToolTimeout => "The tool is idempotent, so it is safe to retry. A smaller request may fit the time.",
            Self::OutcomeUnknown | Self::Interrupted => "The tool may have done some of its work. Do not repeat it.",
            Self::BadConfiguration | Self::SandboxFailed | Self::SessionFailed | Self::CleanupFailed => {
                "The fault is not in the tool or its input. Report it to whoever runs this sandbox."
            }
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::new(Code::BadConfiguration, problem.to_string())
    }
}

impl From<TrialError> for Failure {
    fn from(error: TrialError) -> Self {
        match error {
            TrialError::Interrupted => Self::new(Code::Interrupted, "the call was interrupted"),
            TrialError::NoLaunch(_) => Self::new(Code::SandboxFailed, error.to_string()),
            _ => Self::new(Code::SessionFailed, error.to_string()),
        }
    }
}
