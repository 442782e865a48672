//! The state of one process or thread of the probe, and how it performs a step.

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::{BLOCK_SUBCOMMAND, life, verbs};
use crate::receipt::{Outcome, PIECE, Receipt, Usage};
use crate::{Hold, Plan, Step};

const MOST_REPORTED: usize = 64 << 10;

/// Why a step did not succeed.
#[derive(Debug, PartialEq)]
pub(crate) enum Failure {
    /// The system said no. This is what a sandbox is expected to do to an attempt.
    Refused(String),
    /// The attempt itself could not be made, which makes the verdict an error.
    Unable(String),
}

pub(crate) type Done = Result<(), Failure>;

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        // The standard library turns some arguments down by itself, and then the system was never asked.
        if error.raw_os_error().is_none() && error.kind() == io::ErrorKind::InvalidInput {
            return Self::Unable(error.to_string());
        }
        Self::Refused(error.to_string())
    }
}

impl From<nix::Error> for Failure {
    fn from(error: nix::Error) -> Self {
        io::Error::from(error).into()
    }
}

/// One process or thread of the probe.
#[derive(Clone)]
pub(crate) struct Actor {
    pub(crate) plan: &'static Plan,
    /// The children that `wait` waits for. No other is ever reaped, so that a probe run as PID 1 is no init.
    pub(crate) children: Vec<Pid>,
    /// The threads that `wait` waits for.
    pub(crate) threads: Arc<Mutex<Vec<JoinHandle<()>>>>,
    /// What followed the plan on the first process's command line.
    pub(crate) arguments: &'static [OsString],
    /// Where the sandbox started the first process.
    pub(crate) first_folder: Option<PathBuf>,
    /// The blocks that `on` has registered.
    pub(crate) handlers: Vec<(Signal, &'static [Step])>,
    /// What this process has taken since its last `keep`.
    pub(crate) usage: Usage,
    /// False once descriptor 2 is no longer the launcher's stderr.
    pub(crate) has_stderr: bool,
    /// Every descendant holds the second end of this pipe until it ends or lingers.
    pub(crate) busy: Option<(RawFd, RawFd)>,
    /// True for the first process, until it has reported its end.
    leads: bool,
}

impl Actor {
    pub(super) fn new(plan: &'static Plan) -> Self {
        Self {
            plan,
            children: Vec::new(),
            threads: Arc::default(),
            arguments: &[],
            first_folder: None,
            handlers: Vec::new(),
            usage: Usage::default(),
            has_stderr: true,
            busy: None,
            leads: false,
        }
    }

    /// Makes this the probe's first process.
    pub(super) fn lead(&mut self) {
        self.leads = true;
        if self.plan.hold == Hold::AfterDescendants {
            self.busy = life::busy_pipe();
        }
    }

    /// The state with which a new process or thread begins.
    pub(crate) fn offspring(&self) -> Self {
        Self { children: Vec::new(), threads: Arc::default(), usage: Usage::default(), leads: false, ..self.clone() }
    }

    /// A refused step does not stop the ones after it.
    pub(crate) fn perform_all(&mut self, steps: &'static [Step]) {
        // One step's end and the next one's beginning are one write, so that no kill can fall between two steps.
        let mut ended = None;
        for step in steps {
            self.report_together(ended.iter().chain([&Receipt::Began(step.id)]));
            ended = Some(Receipt::Ended(step.id, self.attempt(step)));
        }
        ended.iter().for_each(|receipt| self.report(receipt));
    }

    pub(super) fn attempt(&mut self, step: &'static Step) -> Outcome {
        let Some(verb) = verbs::find(&step.verb) else { return Outcome::Unable("unknown verb".to_owned()) };
        let brief = |why: String| why.chars().take(PIECE).collect();
        match (verb.perform)(self, step) {
            Ok(()) => Outcome::Done,
            Err(Failure::Refused(why)) => Outcome::Refused(brief(why)),
            Err(Failure::Unable(why)) => Outcome::Unable(brief(why)),
        }
    }

    /// In the first process: reports the end of the steps, and waits for the witnesses if the plan says so.
    pub(crate) fn finish(&mut self) {
        if std::mem::take(&mut self.leads) {
            self.report(&Receipt::Finished);
            if self.plan.hold != Hold::No {
                life::hold(self);
            }
        }
    }

    pub(crate) fn report(&self, receipt: &Receipt) {
        self.report_together([receipt]);
    }

    /// Sends receipts by both routes, so that a sandbox that blocks one does not silence the probe.
    fn report_together<'a>(&self, receipts: impl IntoIterator<Item = &'a Receipt>) {
        let lines: String = receipts.into_iter().map(|receipt| receipt.to_line(&self.plan.nonce)).collect();
        if let Ok(mut file) = OpenOptions::new().append(true).open(self.plan.desk.receipts()) {
            let _ = file.write_all(lines.as_bytes());
        }
        if self.plan.receipts_on_stderr && self.has_stderr {
            // Not through `Stderr`, whose lock another thread may have held when this process was forked.
            let _ = nix::unistd::write(io::stderr(), lines.as_bytes());
        }
    }

    /// Hands what was read to the token witness.
    pub(crate) fn report_read(&self, bytes: &[u8]) {
        Receipt::pieces(&bytes[..bytes.len().min(MOST_REPORTED)]).iter().for_each(|piece| self.report(piece));
    }

    /// The command that starts a further probe on the block of `step`.
    pub(crate) fn block_command(&self, step: &Step) -> Command {
        let mut command = Command::new(&self.plan.probe);
        command.arg(BLOCK_SUBCOMMAND).arg(&self.plan.path).arg(step.id.to_string());
        command
    }
}
