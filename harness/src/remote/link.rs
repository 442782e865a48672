//! The user's side: starts ssh, sends the run, and follows it to its end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use nix::sys::signal::{SigHandler, Signal, signal};
use sandproof_reports::{Host, RunRecord};
use sandproof_workspaces::fresh_token;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::bootstrap::{self, Harness};
use super::wire::{self, PULSE, Report, Request, SILENCE};
use super::{Files, RemoteRequest};
use crate::record::Event;

const TICK: Duration = Duration::from_millis(20);
/// How long ssh's outputs may stay open after it has ended, as they do when it leaves a shared connection behind.
const DRAIN: Duration = Duration::from_secs(1);
const MOST_COMPLAINTS: usize = 4;

pub(crate) struct Destination {
    /// The ssh command and its options. Never empty.
    pub(crate) ssh: Vec<String>,
    pub(crate) host: String,
}

/// How far the connection got.
#[derive(Default)]
pub(crate) struct LinkState {
    /// The remote machine, if a harness started there, and its sandbox, if the run began.
    pub(crate) host: Option<Host>,
    pub(crate) sandbox: Option<String>,
    /// The signal that interrupted this side.
    pub(crate) signal: Option<u8>,
    /// The last lines on ssh's stderr.
    pub(crate) complaints: Vec<String>,
}

/// What came back. Nothing in it has been checked.
pub(crate) enum Ending {
    /// A record, and the exit status of ssh.
    Record(Box<RunRecord>, Option<i32>),
    /// Bad usage or configuration, as the remote harness worded it.
    Refused(String),
    /// No harness can run on the machine. It completes the sentence "HOST ...".
    Unfit(String),
    Lost(String),
}

enum Received {
    Line(String),
    Complaint(String),
    /// One of ssh's two outputs has ended.
    Closed,
    Signal(u8),
    Unsent(io::Error),
}

enum Upload {
    Harness(Harness),
    Run,
    Request(Request),
}

/// Where the run is shown: events under the sandbox's name, and the lines of ssh's stderr.
type Screen<'a> = (&'a mut dyn FnMut(&str, Event<'_>), &'a dyn Fn(&str));

pub(crate) fn conduct(
    to: &Destination,
    request: RemoteRequest,
    files: Files,
    screen: Screen<'_>,
) -> (Ending, LinkState) {
    let (mark, mut link_state) = (fresh_token().replace("decoy", "sandproof-"), LinkState::default());
    let (mut ssh, parcels, heard) = match connect(to, &mark, request, files) {
        Ok(connected) => connected,
        Err(error) => return (Ending::Lost(format!("cannot start {}: {error}", to.ssh[0])), link_state),
    };
    let ending = follow(&mut ssh, &mark, (&parcels, &heard), screen, &mut link_state);
    // If ssh still runs, its input ends with `parcels`, upon which the remote side clears up.
    drop(parcels);
    let start = Instant::now();
    while is_running(&mut ssh) && start.elapsed() < DRAIN {
        std::thread::sleep(TICK);
    }
    let _ = ssh.kill().and_then(|()| ssh.wait());
    (ending, link_state)
}

fn is_running(ssh: &mut Child) -> bool {
    ssh.try_wait().is_ok_and(|status| status.is_none())
}

fn connect(
    to: &Destination,
    mark: &str,
    request: RemoteRequest,
    files: Files,
) -> io::Result<(Child, Sender<Upload>, Receiver<Received>)> {
    let ((hear, heard), (parcels, to_send)) = (mpsc::channel(), mpsc::channel());
    let (mut signals, told) = (Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?, hear.clone());
    spawn(move || drop(signals.forever().try_for_each(|signal| told.send(Received::Signal(signal as u8)))))?;
    let mut command = Command::new(&to.ssh[0]);
    command.args(&to.ssh[1..]).args(["-T", "--", &to.host, &bootstrap::command(mark)]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // ssh stays in the terminal's group, to ask for a passphrase, and must outlive a Ctrl-C to bring the record back.
    // SAFETY: setting a disposition is async-signal-safe, and this one runs no code.
    unsafe {
        command.pre_exec(|| {
            let ignore = |ignored| signal(ignored, SigHandler::SigIgn).map(drop);
            Ok([Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGHUP].into_iter().try_for_each(ignore)?)
        })
    };
    let mut ssh = command.spawn()?;
    let (Some(input), Some(output), Some(errors)) = (ssh.stdin.take(), ssh.stdout.take(), ssh.stderr.take()) else {
        return Err(io::Error::other("it has no pipes"));
    };
    listen(output, Received::Line, hear.clone())?;
    listen(errors, Received::Complaint, hear.clone())?;
    spawn(move || match speak(input, &to_send, &request, &files) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => drop(hear.send(Received::Unsent(error))),
        _ => {}
    })?;
    Ok((ssh, parcels, heard))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().spawn(work).map(drop)
}

fn listen(output: impl Read + Send + 'static, kind: fn(String) -> Received, hear: Sender<Received>) -> io::Result<()> {
    spawn(move || {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            let _ = hear.send(kind(String::from_utf8_lossy(&line).trim_end().to_owned()));
        }
        let _ = hear.send(Received::Closed);
    })
}

fn speak(mut input: ChildStdin, parcels: &Receiver<Upload>, request: &RemoteRequest, files: &Files) -> io::Result<()> {
    let mut is_under_way = false;
    loop {
        match parcels.recv_timeout(PULSE) {
            Ok(Upload::Harness(Harness::Installed)) => input.write_all(b"0\n")?,
            Ok(Upload::Harness(Harness::Copied)) => {
                let mut binary = File::open(std::env::current_exe()?)?;
                input.write_all(format!("{}\n", binary.metadata()?.len()).as_bytes())?;
                io::copy(&mut binary, &mut input)?;
            }
            Ok(Upload::Run) => {
                input.write_all(wire::line(request).as_bytes())?;
                files.send(&mut input)?;
                is_under_way = true;
            }
            Ok(Upload::Request(request)) => input.write_all(wire::line(&request).as_bytes())?,
            Err(RecvTimeoutError::Timeout) if is_under_way => {
                input.write_all(wire::line(&Request::Pulse).as_bytes())?
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

/// Returns when ssh has ended, or when there is a reason not to wait for that.
fn follow(
    ssh: &mut Child,
    mark: &str,
    (parcels, heard): (&Sender<Upload>, &Receiver<Received>),
    (show, warn): Screen<'_>,
    link_state: &mut LinkState,
) -> Ending {
    let send = |parcel| drop(parcels.send(parcel));
    let (mut is_met, mut open_outputs, mut last_word, mut ending) = (false, 2, Instant::now(), None);
    loop {
        match heard.recv_timeout(TICK) {
            Ok(Received::Line(line)) => {
                last_word = Instant::now();
                let Some(said) = wire::marked(&line, mark) else { continue };
                if !std::mem::replace(&mut is_met, true) {
                    match bootstrap::choose(said) {
                        Ok(harness) => send(Upload::Harness(harness)),
                        Err(why) => return Ending::Unfit(why),
                    }
                    continue;
                }
                let sandbox = link_state.sandbox.as_deref().unwrap_or_default();
                match serde_json::from_str(said) {
                    Ok(Report::Hello(host)) => {
                        link_state.host = Some(host);
                        send(Upload::Run);
                    }
                    Ok(Report::Pulse) => {}
                    Ok(Report::Begun(sandbox)) => link_state.sandbox = Some(sandbox),
                    Ok(Report::Starting { what, steps }) => show(sandbox, Event::Starting { what, steps }),
                    Ok(Report::SoakState(soak)) => show(sandbox, Event::Soaking(&soak)),
                    Ok(Report::FirstFailure(result)) => show(sandbox, Event::FirstFailure(&result)),
                    Ok(Report::Logged(record)) => show(sandbox, Event::Logged(&record)),
                    Ok(Report::Launched(lines)) => show(sandbox, Event::Launched(lines)),
                    Ok(Report::Advanced) => show(sandbox, Event::Advanced),
                    Ok(Report::Finished(result)) => show(sandbox, Event::Finished(&result)),
                    Ok(Report::Refused(why)) => ending = Some(Ending::Refused(why)),
                    Ok(Report::Record(record)) => ending = Some(Ending::Record(record, None)),
                    Err(error) => return Ending::Lost(format!("what came back is cut short or garbled: {error}")),
                }
            }
            Ok(Received::Complaint(line)) => {
                warn(&line);
                link_state.complaints.push(line);
                link_state.complaints.drain(..link_state.complaints.len().saturating_sub(MOST_COMPLAINTS));
            }
            Ok(Received::Closed) => open_outputs -= 1,
            Ok(Received::Signal(signal)) if link_state.signal.is_none() && link_state.sandbox.is_some() => {
                link_state.signal = Some(signal);
                send(Upload::Request(Request::Interrupt(signal)));
            }
            Ok(Received::Signal(signal)) => {
                link_state.signal.get_or_insert(signal);
                return Ending::Lost("the run was interrupted before its record came back".to_owned());
            }
            Ok(Received::Unsent(error)) => return Ending::Lost(format!("cannot send the run: {error}")),
            Err(_) if !is_running(ssh) && (open_outputs == 0 || last_word.elapsed() > DRAIN) => break,
            Err(_) if link_state.host.is_some() && last_word.elapsed() > SILENCE => {
                return Ending::Lost(format!("nothing came for {} s", SILENCE.as_secs()));
            }
            Err(_) => {}
        }
    }
    let status = ssh.wait().ok().and_then(|status| status.code());
    let what = match ending {
        Some(Ending::Record(record, _)) => return Ending::Record(record, status),
        Some(ending) => return ending,
        None if !is_met => "the machine was not reached",
        None if link_state.host.is_none() => {
            "sandproof did not start there; if it needs another C library, install it there"
        }
        None => "no record came back",
    };
    Ending::Lost(format!("{what} (ssh ended {})", manner(status)))
}

/// How ssh ended.
pub(super) fn manner(status: Option<i32>) -> String {
    status.map_or("by a signal".to_owned(), |status| format!("with status {status}"))
}
