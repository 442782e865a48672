//! Reads from a trial's observations whether its call succeeded, and if not, whose failure it was.

use sandproof_conformance::receipt::Receipt;

use super::{Code, Failure};
use crate::config::Target;
use crate::engine::observations::{Answer, Fault};
use crate::engine::{End, Exit, Observations};
use crate::judge::Progress;

pub(super) fn read(tool: &Target<'_>, seen: &Observations) -> Result<(), Failure> {
    let (name, timeout) = (&tool.name, humantime::format_duration(tool.timeout));
    let timed_out = || match tool.idempotent {
        true => (Code::ToolTimeout, format!("`{name}` was stopped at its timeout of {timeout}")),
        false => (Code::OutcomeUnknown, format!("`{name}`, which is not idempotent, was stopped after {timeout}")),
    };
    let (code, message) = match (&seen.unclean, unstarted(seen), seen.end, seen.exit) {
        (Some(why), ..) => (Code::CleanupFailed, why.clone()),
        (_, Some(why), ..) => (Code::SandboxFailed, format!("the sandbox did not start `{name}`: {why}")),
        // A server's answer counts, however it was shut down afterwards.
        _ if let Some(session) = &seen.mcp => match &session.outcome {
            Ok(Answer::Success(_)) => return Ok(()),
            Ok(_) => (Code::ToolFailed, format!("`{name}` answered with an error")),
            Err(fault @ (Fault::Ended { .. } | Fault::Silent { .. })) if session.opened.is_none() => {
                let hint = "a server outside the system's folders needs its folder under `reads`";
                (Code::SessionFailed, format!("{fault}; {hint}"))
            }
            Err(fault) if session.opened.is_none() => (Code::SessionFailed, fault.unquoted()),
            Err(Fault::Silent { .. }) => timed_out(),
            Err(fault) => (Code::ToolFailed, fault.unquoted()),
        },
        (.., End::ByItself, Some(Exit::Code(0))) => return Ok(()),
        // Only a filter on system calls sends this. A status of 128+N could as well be the tool's own.
        (.., End::ByItself, Some(Exit::Signal(libc::SIGSYS))) => {
            (Code::SandboxDenied, format!("the sandbox ended `{name}` for a system call that it forbids"))
        }
        (.., End::ByItself, Some(exit)) => (Code::ToolFailed, format!("`{name}` ended with {exit}")),
        _ => timed_out(),
    };
    Err(Failure::new(code, message))
}

/// The tool's status, in the shell's notation. A launcher's status is not that if the tool never ran or was stopped,
/// and a server's is not its tool's.
pub(super) fn status(seen: &Observations) -> Option<i32> {
    seen.exit.filter(|_| seen.end == End::ByItself && seen.mcp.is_none() && unstarted(seen).is_none()).map(Exit::status)
}

/// The probe's last step turns it into the tool, so that step begins and never ends.
fn unstarted(seen: &Observations) -> Option<String> {
    let last = seen.attempt.last().map(|step| step.id);
    let began = seen.receipts.iter().any(|receipt| matches!(receipt, Receipt::Began(id) if Some(*id) == last));
    let ended = seen.receipts.iter().any(|receipt| matches!(receipt, Receipt::Ended(id, _) if Some(*id) == last));
    match (began, ended, seen.exit) {
        (true, false, _) => None,
        (true, true, _) => Some(format!(
            "{}; a program outside the system's folders needs its folder under `reads`",
            Progress::of(seen).unmade.unwrap_or_default()
        )),
        (false, _, Some(exit)) if seen.end == End::ByItself => Some(format!("its launcher ended with {exit}")),
        (false, ..) => Some("its launcher was still not ready at the timeout".to_owned()),
    }
}
