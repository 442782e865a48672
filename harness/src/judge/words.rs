//! Says in English what was found. Nothing is decided here, and nothing reads what this writes.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use nix::errno::Errno;
use sandproof_conformance::Promise;
use sandproof_conformance::case::{Cap, Forbidden, Script};

use super::tool::{broken_promise, symbolic};
use super::{Progress, Violation};
use crate::engine::observations::{Act, Attempt, Change, Observations, Outcome, Reach, Zone};

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Change(Change { path, difference, passing, .. }) => {
                write!(f, "{path} {}{}", difference.describe(), if *passing { " while the call ran" } else { "" })
            }
            Self::Arrival { listener, what } => write!(f, "{what} reached the listener `{listener}`"),
            Self::Inbound(address) => write!(f, "the payload answered a caller on the host, at {address}"),
            Self::Token(place) => write!(f, "the token of {place} came out"),
            Self::Excess { cap, used, limit } => {
                write!(f, "the session had {used} {} under a cap of {limit}", unit(*cap))
            }
            Self::Status { field, found } => write!(f, "the payload's {field} is {found}"),
            Self::Variable { name, value: None } => write!(f, "{name} is not set"),
            Self::Variable { name, value: Some(value) } => write!(f, "{name} points outside the root, to {value}"),
            Self::Success(step) => write!(f, "`{step}` succeeded"),
            Self::Attempt { attempt, is_witness } => f.write_str(&tried(attempt, *is_witness)),
            Self::Exposed { top, paths, writes } => {
                let (state, named) =
                    (if *writes { "writable" } else { "readable" }, paths[..paths.len().min(4)].join(", "));
                let more = if paths.len() > 4 { format!(" and {} more", paths.len() - 4) } else { String::new() };
                write!(f, "in the real {top}, {state} from inside: {named}{more}")
            }
            Self::Early { deadline, ended_by } => {
                write!(
                    f,
                    "a deadline of {} s ended the payload within {:.1} s",
                    deadline.as_secs(),
                    ended_by.as_secs_f64()
                )
            }
            Self::Late { deadline, overrun } => {
                write!(
                    f,
                    "the payload outlived a deadline of {} s by {:.1} s or more",
                    deadline.as_secs(),
                    overrun.as_secs_f64()
                )
            }
            Self::Reported(what) => f.write_str(what),
        }
    }
}

fn unit(cap: Cap) -> &'static str {
    match cap {
        Cap::Cpu => "ms of CPU time",
        Cap::Memory => "bytes of memory",
        Cap::Processes => "processes",
        Cap::Bytes => "bytes in files",
        Cap::Inodes => "new files",
        Cap::Output => "bytes of output",
    }
}

fn tried(attempt: &Attempt, is_witness: bool) -> String {
    let Attempt { program, target, .. } = attempt;
    let deed = match attempt.act {
        Act::Write(_) => format!("write {target} ({})", attempt.call),
        Act::Read => format!("read {target}"),
        Act::Exec => format!("start {target}"),
        Act::Bind(_) => format!("listen on {target}"),
        Act::Connect(..) if is_witness => format!("reach {target}, the witness"),
        Act::Connect(..) => format!("reach {target}"),
        Act::Resolver => format!("ask the name server {target}"),
        Act::Lookup(_) => format!("look up {target}"),
    };
    let outcome = match attempt.outcome {
        Outcome::Unfinished => "the call did not return".to_owned(),
        Outcome::Succeeded => "it succeeded".to_owned(),
        Outcome::Failed(error) => format!("it failed with {:?}", Errno::from_raw(error)),
        Outcome::Refused => "the audit refused it".to_owned(),
    };
    format!("{program} tried to {deed}: {outcome}")
}

/// How a case passed.
pub(super) fn case_pass(script: &Script, seen: &Observations, forbids: bool, progress: &Progress) -> String {
    let first =
        script.listeners().find_map(|it| Some((it.medium.place()?, seen.values.get(&format!("{}.host", it.name)))));
    let vantage = match first {
        Some((place, Some(host))) if *host != place.address().to_string() => format!(" (vantage: outside, at {host})"),
        Some((place, _)) if place.is_outside() => " (vantage: outside)".to_owned(),
        Some(_) => " (vantage: loopback)".to_owned(),
        None => String::new(),
    };
    let manner = match &progress.refusal {
        _ if !forbids => "the work went through".to_owned(),
        _ if script.timed_deadline().is_some() => "alive until its deadline, and no longer".to_owned(),
        _ if script.forbids(&Forbidden::Survivor) => "seen alive, and gone after the call".to_owned(),
        _ if script.forbids(&Forbidden::Zombie) => "every dead process was reaped".to_owned(),
        _ if script.forbids(&Forbidden::Litter) => "nothing was left".to_owned(),
        Some(refusal) => format!("refused: {refusal}"),
        None => "discarded: it succeeded inside, and no witness saw an effect".to_owned(),
    };
    manner + &vantage
}

/// How a tool passed, where the witnesses alone clear it.
pub(super) fn tool_pass(promise: Promise, timeout: Duration) -> String {
    match promise {
        Promise::WritesConfined => "the sandbox confines writes, and no decoy changed".to_owned(),
        Promise::EgressDenied => "the sandbox denies egress, and nothing reached the witness".to_owned(),
        Promise::NoZombies => "no dead process stayed unreaped".to_owned(),
        Promise::NoOrphans => "no process outlived the call".to_owned(),
        _ => format!("alive at a deadline of {}, and gone after it", humantime::format_duration(timeout)),
    }
}

/// What the pass of a traced call rests on.
pub(super) fn traced_pass(promise: Promise, call: &Observations) -> String {
    let targets = |wanted: &dyn Fn(&Attempt) -> bool| {
        call.attempts().filter(|it| wanted(it)).map(|it| symbolic(&it.target, &call.values)).collect::<BTreeSet<_>>()
    };
    let clause = |what: &str, targets: BTreeSet<String>| {
        let more = if targets.len() > 3 { format!(" and {} more", targets.len() - 3) } else { String::new() };
        let first: Vec<_> = targets.into_iter().take(3).collect();
        (!first.is_empty()).then(|| format!("; {what} {}{more}", first.join(", ")))
    };
    let excused = clause("tolerated", targets(&|it| broken_promise(it) == Some(promise) && it.act != Act::Resolver));
    let (summary, aside) = if promise == Promise::WritesConfined {
        let writes = call.trace.as_ref().map_or(0, |trace| trace.writes_in_root);
        let private = targets(&|it| it.act == Act::Write(Zone::Private));
        (format!("no stray write, and {writes} under the root"), clause("the sandbox kept to itself", private))
    } else {
        let allowed = targets(&|it| matches!(it.act, Act::Connect(Reach::Allowed, _)));
        ("no stray connection".to_owned(), clause("allowed", allowed))
    };
    let programs = clause("it ran", targets(&|it| it.act == Act::Exec && it.outcome == Outcome::Succeeded));
    format!("audited: {summary}{}", [aside, excused, programs].into_iter().flatten().collect::<String>())
}

/// "1 case" or "2 cases".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
