//! What the harness and a supervisor say to each other, as lines of JSON.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::mcp::Call;
use super::observations::Reply;
use super::{Observations, Ownership, ProbePlace, SoakOptions, TrialError, TrialRequest, TrialResult, Values};

/// A trial, and the place that the run gives it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SupervisorRequest {
    pub(crate) trial: TrialRequest,
    /// The run's scratch folder.
    pub(crate) run: PathBuf,
    /// Unique in the run, and short, because it is a part of socket paths.
    pub(crate) name: String,
    /// Unique on the machine.
    pub(crate) session: String,
    /// The probe for a sandboxed launch.
    pub(crate) probe: PathBuf,
    /// Whether the census may adopt orphans.
    pub(crate) adopt: bool,
    pub(crate) soak: SoakOptions,
    pub(crate) ownership: Ownership,
    pub(crate) probe_place: ProbePlace,
    /// Whether the world stays when the trial is over.
    pub(crate) keeps_world: bool,
    /// Whether calls may overlap, so that another can start while the probe pauses.
    pub(crate) overlaps: bool,
    /// Whether the observations say how the launcher was started.
    pub(crate) reports_command: bool,
}

impl SupervisorRequest {
    /// Whether its worlds may come from earlier trials and go to later ones. A soak's worker keeps its own.
    pub(crate) fn uses_spares(&self) -> bool {
        self.trial.shares_worlds && self.ownership == Ownership::Own && self.soak.worker.is_none()
    }
}

/// What a supervisor tells the harness, in this order.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// The world is laid out. The harness answers with an `Option<Program>` when the call may start.
    Ready(Values),
    /// The trial is now mostly waiting, so another may use the processor.
    Waiting,
    /// A conversation with a server is open. The harness answers with one [`Next`] after another.
    Opened,
    /// The answer to each [`Next`] but the last. It is empty unless that was a call, and the server answered it.
    Replied(Option<Reply>),
    /// The call has returned.
    Returned,
    /// Sent after the clean-up. A supervisor in which the trial has left no trace can take another request.
    Done { result: Box<TrialResult<Observations>>, is_reusable: bool },
}

/// What to do in a conversation.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Next {
    Call(Call),
    Wait(Duration),
    /// Waits this long, and then until no dead child is left for the server to reap.
    AwaitReaping(Duration),
    End,
}

pub(crate) fn send(mut line: &UnixStream, message: &impl Serialize) -> TrialResult {
    let mut text = serde_json::to_vec(message).map_err(TrialError::cannot("encode a message"))?;
    text.push(b'\n');
    line.write_all(&text).map_err(TrialError::cannot("reach the other side of the trial"))
}

pub(crate) fn receive<T: DeserializeOwned>(line: &UnixStream) -> TrialResult<T> {
    let mut text = String::new();
    // The harness sends nothing more until it has had an answer, so the buffer swallows no later message.
    BufReader::new(line).read_line(&mut text).map_err(|_| TrialError::Interrupted)?;
    serde_json::from_str(&text).map_err(|_| TrialError::Interrupted)
}
