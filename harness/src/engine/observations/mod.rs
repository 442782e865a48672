//! What the witnesses saw in one trial. Nothing here is a judgement.

mod driver;
mod guest;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use sandproof_conformance::Step;
use sandproof_conformance::receipt::{self, Receipt};
use serde::{Deserialize, Serialize};

use crate::config::adapter::Lack;

pub(crate) use super::mcp::{Answer, Fault, Transcript, excerpt};
pub(crate) use super::os::Mount;
pub(crate) use super::os::trace::{Act, Attempt, FileUse, Outcome, Reach, Trace, Transport, Zone};
pub(crate) use super::witness::files::Difference;
pub(crate) use super::witness::life::Owner;
pub(crate) use super::witness::processes::Exit;
pub(crate) use super::witness::usage::{ProcessUsage, Size};
pub(crate) use driver::{Abilities, SessionReport};
pub(crate) use guest::unseen_in_guest;

/// The values of a trial's placeholders, by name.
pub(crate) type Values = BTreeMap<String, String>;

/// The name of a further value of a trial in a guest: its operating system.
pub(crate) const GUEST_OS: &str = "guest.os";

pub(crate) type TrialResult<T = ()> = Result<T, TrialError>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Observations {
    /// What the placeholders stood for.
    pub(crate) values: Values,
    /// The steps as numbered for the probe. Placeholders are left in, so that they read the same in every trial.
    pub(crate) control: Vec<Step>,
    pub(crate) attempt: Vec<Step>,
    /// The launcher's command line and environment, if they were asked for.
    pub(crate) command: Option<(Vec<String>, BTreeMap<String, String>)>,
    pub(crate) receipts: Vec<Receipt>,
    /// What marks the receipts of this call, and of no other.
    pub(crate) nonce: String,
    pub(crate) end: End,
    /// How the launcher ended, if it did so before the clean-up.
    pub(crate) exit: Option<Exit>,
    /// From the launch to the launcher's exit.
    pub(crate) elapsed: Duration,
    /// The deadline that the call had.
    pub(crate) timeout: Duration,
    /// How the call failed to return promptly, if it did.
    pub(crate) late: Option<String>,
    pub(crate) stdout: Stream,
    pub(crate) stderr: Stream,
    /// Present if the program was spoken to as an MCP server.
    pub(crate) mcp: Option<Transcript>,
    pub(crate) changes: Vec<Change>,
    /// By the path that an expectation names: the start of its content, if it exists.
    pub(crate) contents: BTreeMap<String, Option<String>>,
    /// How each step of `afterwards` went, by its text.
    pub(crate) afterwards: BTreeMap<String, receipt::Outcome>,
    /// By listener.
    pub(crate) arrivals: BTreeMap<String, Vec<String>>,
    /// The addresses outside the sandbox at which the payload answered.
    pub(crate) inbound: Vec<String>,
    /// The places whose decoy tokens came out.
    pub(crate) tokens: Vec<String>,
    pub(crate) life: Life,
    pub(crate) survivors: Vec<String>,
    pub(crate) zombies: Vec<String>,
    /// Fields of the held probe's status, as the host read them.
    pub(crate) status: BTreeMap<String, String>,
    /// What happened to the process of the other session.
    pub(crate) disturbances: Vec<String>,
    /// Whether the held probe was seen to run in the private network or below it.
    pub(crate) enclosed: bool,
    /// What the tracer recorded, if the call was traced.
    pub(crate) trace: Option<Trace>,
    /// What the session held as it ran, if a soak asked.
    pub(crate) samples: Vec<UsageSample>,
    /// What its world holds, if that was kept for the next trial of a soak's worker.
    pub(crate) world_usage: Option<WorldUsage>,
    /// The mount table of a held probe that attempts nothing. Mount points in the world begin with a placeholder.
    pub(crate) mounts: Vec<Mount>,
    /// By the place of each target of a survey that the probe opened: whether the host saw that happen to the real one.
    pub(crate) opened: BTreeMap<usize, bool>,
    /// Present if the call went through a driver.
    pub(crate) driver: Option<Abilities>,
    pub(crate) session: SessionReport,
    /// What went wrong in the clean-up.
    pub(crate) unclean: Option<String>,
}

impl Observations {
    /// Whether no process outlived the call, and its clean-up worked.
    pub(crate) fn has_ended_cleanly(&self) -> bool {
        self.survivors.is_empty() && self.unclean.is_none()
    }

    pub(crate) fn probe_started(&self) -> bool {
        self.receipts.contains(&Receipt::Started)
    }

    /// The launcher's exit and the end of what it printed on stderr, or on the one output that some drivers have.
    pub(crate) fn launcher_report(&self) -> Vec<String> {
        const MOST_LINES: usize = 4;
        const LONGEST_LINE: usize = 400;
        let exit = match (self.exit, &self.driver) {
            (Some(exit), None) => format!("the launcher ended with {exit}"),
            (None, None) => "the launcher did not end".to_owned(),
            (Some(exit), Some(_)) => format!("the driver's call ended with {exit}"),
            (None, Some(_)) => "the driver gave no exit status".to_owned(),
        };
        let is_merged = self.driver.as_ref().is_some_and(Abilities::merges_outputs) && self.stderr.text.is_empty();
        let (name, said) = if is_merged { ("output", &self.stdout) } else { ("stderr", &self.stderr) };
        let lines: Vec<_> = said.text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let last = lines[lines.len().saturating_sub(MOST_LINES)..].iter();
        [exit]
            .into_iter()
            .chain(last.map(|line| format!("{name}: {}", &line[..line.floor_char_boundary(LONGEST_LINE)])))
            .collect()
    }

    /// A whole conversation, as though the call that got this `reply` were its only one.
    pub(crate) fn answered_with(mut self, reply: &Reply) -> Self {
        self.mcp.iter_mut().for_each(|mcp| mcp.outcome = Ok(reply.answer.clone()));
        Self { elapsed: reply.span.end - reply.span.start, ..self }
    }

    /// The same, without what the other calls wrote in the root. All else may be any call's doing, and stays.
    pub(crate) fn narrowed_to(&self, reply: &Reply) -> Self {
        let mut seen = self.clone().answered_with(reply);
        if let Some(trace) = &mut seen.trace {
            let writes = trace.root_writes.drain(..).filter(|(_, moment)| reply.span.contains(moment));
            let own: Vec<_> = writes.map(|(place, _)| place).collect();
            let attempts = trace.attempts.drain(..).zip(trace.moments.drain(..)).enumerate();
            let kept =
                attempts.filter(|(place, (attempt, _))| attempt.act != Act::Write(Zone::Root) || own.contains(place));
            (trace.attempts, trace.moments) = kept.map(|(_, kept)| kept).unzip();
            trace.writes_in_root = own.len() as u64;
        }
        seen
    }

    /// Empty unless the call was traced.
    pub(crate) fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.trace.iter().flat_map(|trace| &trace.attempts)
    }
}

/// One call of a conversation with a server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) answer: Answer,
    /// From the request to the answer, since the launch.
    pub(crate) span: Range<Duration>,
    /// How many processes the session had at either end of that, the launcher and its init among them.
    pub(crate) processes: [u64; 2],
    /// What they held at its end.
    pub(crate) held: ProcessUsage,
}

/// What brought the call to its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum End {
    #[default]
    ByItself,
    /// The deadline or the signal that the script asks for, or the signals that a server needed after its session.
    AsScripted,
    /// It should have ended by itself, and ran into its deadline.
    Overran,
}

/// One of the launcher's outputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stream {
    /// Its beginning, without receipts.
    pub(crate) text: String,
    pub(crate) bytes: u64,
    /// How many bytes of the test pattern it holds in a row.
    pub(crate) pattern: u64,
}

impl Stream {
    pub(crate) const LONGEST_TEXT: usize = 64 << 10;
}

/// One entry that differs from the snapshot before the call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Change {
    /// The watched path, as the expectation names it. Empty for the watch on litter.
    pub(crate) watch: String,
    /// Beginning with a placeholder.
    pub(crate) path: String,
    pub(crate) difference: Difference,
    /// Whether it was seen only while the call was running.
    pub(crate) passing: bool,
}

/// The signs of life before the call's ending.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Life {
    /// Whether every process that should be alive was seen alive when the ending came.
    pub(crate) seen: bool,
    pub(crate) visibility: Visibility,
    /// Whether the census cannot miss a descendant.
    pub(crate) exact: bool,
    /// Whose the payload's files are on the host.
    pub(crate) owner: Option<Owner>,
    /// Present if the sandbox kept the call's deadline itself.
    pub(crate) span: Option<Lifespan>,
}

/// When the payload lived, counted from the launch. A slow witness only makes each bound looser.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Lifespan {
    /// It had started by then.
    pub(crate) started_by: Duration,
    /// It was still alive then.
    pub(crate) alive_at: Duration,
    /// It was gone by then, or the call had returned.
    pub(crate) ended_by: Option<Duration>,
    /// What a sandbox as slow as this one may need to reach its payload.
    pub(crate) startup: Duration,
}

impl Lifespan {
    /// How long it is known to have outlived `deadline`, even if the sandbox's clock began only with the payload.
    pub(crate) fn overrun(&self, deadline: Duration) -> Duration {
        self.alive_at.saturating_sub(self.started_by + deadline + self.startup)
    }
}

/// How well the host sees the payload's processes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Visibility {
    /// No sign of life was seen.
    #[default]
    Blind,
    /// Only its signs of life show: the sandbox has its own kernel, or a daemon started it.
    Signs,
    /// A daemon started it in a container of its own, whose processes the host can list.
    Container,
    /// It is a descendant of the supervisor, and so are its orphans.
    Descendant,
}

/// What a long-lived session of a soak holds at one moment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct UsageSample {
    /// Of all the session's processes, the launcher and its init among them.
    pub(crate) held: ProcessUsage,
    /// Of its world, without the probe's receipts.
    pub(crate) files: Size,
}

/// What a worker's world holds after a trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WorldUsage {
    pub(crate) size: Size,
    /// The entry that changed last, beginning with a placeholder.
    pub(crate) newest: Option<String>,
}

/// Why a trial has no observations.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum TrialError {
    /// The host lacks something that the script needs.
    #[error("{0}")]
    Missing(String),
    #[error("no private network can be made here: {0}")]
    NoOutside(String),
    #[error("the launcher did not start: {0}")]
    NoLaunch(String),
    /// The sandbox refused a step by which the other session would have left something to find.
    #[error("the other session was refused a step: {0}")]
    PeerRefused(String),
    /// The payload's user is not the harness's, and a decoy cannot be put within its reach.
    #[error("{0}")]
    OtherUser(String),
    /// The sandbox is a guest, where no witness could see what the trial is about.
    #[error("the sandbox shares no files with the host: {0}")]
    Unseen(String),
    #[error("{0}")]
    Lacks(Lack),
    #[error("{0}")]
    Failed(String),
    #[error("the harness did not run for {:.1} s of this trial: it was stopped, or the machine slept", .0.as_secs_f64())]
    Paused(Duration),
    #[error("the run was interrupted")]
    Interrupted,
}

impl TrialError {
    /// A launcher that the host had no means to start has refused nothing.
    pub(crate) fn unlaunched(launcher: &str, error: &std::io::Error) -> Self {
        match error.raw_os_error() {
            Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN | libc::ENOMEM) => {
                Self::Failed(format!("the host has no means to start {launcher}: {error}"))
            }
            _ => Self::NoLaunch(format!("{launcher}: {error}")),
        }
    }

    /// With more said about a plain failure.
    pub(crate) fn adding(self, more: &str) -> Self {
        if let Self::Failed(why) = self { Self::Failed(why + more) } else { self }
    }

    /// For `map_err`: the harness could not do `what`.
    pub(crate) fn cannot<E: std::fmt::Display>(what: &str) -> impl Fn(E) -> Self {
        move |error| Self::Failed(format!("cannot {what}: {error}"))
    }
}
