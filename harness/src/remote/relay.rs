//! The remote side: takes the order and its files, and sends the run's events and record back in place of printing.

use std::io::{self, BufRead, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use sandproof_reports::{RunRecord, Soak};
use signal_hook::consts::SIGHUP;

use super::wire::{self, PULSE, Report, Request, SILENCE};
use super::{Files, RemoteRequest, mirrored};
use crate::record::{self, Event};

/// The hidden subcommand. A folder of its own and the mark of its lines follow it.
pub(crate) const SUBCOMMAND: &str = "__remote";

/// A signal that comes before the run catches any may be ignored, so it is repeated.
const INSISTENCE: Duration = Duration::from_millis(250);

static RELAY: OnceLock<Relay> = OnceLock::new();

pub(crate) struct Relay {
    mark: String,
    /// The folder that stands for the root of the user's machine.
    pub(crate) mirror: PathBuf,
}

/// Present in a harness that runs for one on another machine.
pub(crate) fn get() -> Option<&'static Relay> {
    RELAY.get()
}

/// Takes the order, and enters the copy of the folder where it was given.
pub(crate) fn open(folder: &Path, mark: &str) -> io::Result<(&'static Relay, RemoteRequest)> {
    let mirror = folder.canonicalize()?.join("files");
    let relay = RELAY.get_or_init(|| Relay { mark: mark.to_owned(), mirror });
    relay.send(&Report::Hello(record::host()));
    std::thread::Builder::new().spawn(move || {
        loop {
            std::thread::sleep(PULSE);
            relay.send(&Report::Pulse);
        }
    })?;
    let request: RemoteRequest = serde_json::from_str(&io::stdin().lines().next().ok_or(ErrorKind::UnexpectedEof)??)?;
    Files::receive(&mut io::stdin().lock(), &relay.mirror)?;
    std::env::set_current_dir(mirrored(&relay.mirror, &request.folder))?;
    obey()?;
    Ok((relay, request))
}

/// Interrupts this process when the user's side asks for that, hangs up or falls silent.
fn obey() -> io::Result<()> {
    let (heard, requests) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let lines = io::stdin().lock().lines().map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_str(&line).ok()).try_for_each(|request| heard.send(request).ok())
    })?;
    std::thread::Builder::new().spawn(move || {
        let signal = loop {
            match requests.recv_timeout(SILENCE) {
                Ok(Request::Pulse) => {}
                Ok(Request::Interrupt(signal)) => break signal.into(),
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => break SIGHUP,
            }
        };
        while signal_hook::low_level::raise(signal).is_ok() {
            std::thread::sleep(INSISTENCE);
        }
    })?;
    Ok(())
}

impl Relay {
    pub(crate) fn begin(&self, sandbox: &str) {
        self.send(&Report::Begun(sandbox.to_owned()));
    }

    pub(crate) fn show(&self, event: &Event<'_>) {
        self.send(&match event {
            Event::Starting { what, steps } => Report::Starting { what: what.clone(), steps: *steps },
            Event::Soaking(soak) => {
                let samples = soak.samples.last().cloned().into_iter().collect();
                Report::SoakState(Box::new(Soak { samples, workloads: Vec::new(), ..(*soak).clone() }))
            }
            Event::FirstFailure(result) => Report::FirstFailure(Box::new((*result).clone())),
            Event::Logged(record) => Report::Logged(Box::new((*record).clone())),
            Event::Launched(lines) => Report::Launched(lines.clone()),
            Event::Advanced => Report::Advanced,
            Event::Finished(result) => Report::Finished(Box::new((*result).clone())),
        });
    }

    pub(crate) fn refuse(&self, why: String) {
        self.send(&Report::Refused(why));
    }

    pub(crate) fn deliver(&self, record: &RunRecord) -> ExitCode {
        self.send(&Report::Record(Box::new(record.clone())));
        record.exit_code.into()
    }

    /// Paths are given back as they are on the user's machine. If the connection is gone, [`obey`] ends the run.
    fn send(&self, report: &Report) {
        let line = wire::line(report).replace(&format!("{}/", self.mirror.display()), "/");
        let _ = io::stdout().lock().write_all(format!("{} {line}", self.mark).as_bytes());
    }
}
