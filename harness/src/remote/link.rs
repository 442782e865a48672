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
use super::{Files, Order};
use crate::jobs::Event;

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
pub(crate) struct Contact {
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

enum Heard {
    Line(String),
    Complaint(String),
    /// One of ssh's two outputs has ended.
    Closed,
    Signal(u8),
    Unsent(io::Error),
}

enum Parcel {
    Harness(Harness),
    Run,
    Request(Request),
}

/// Where the run is shown: events under the sandbox's name, and the lines of ssh's stderr.
type Screen<'a> = (&'a mut dyn FnMut(&str, Event<'_>), &'a dyn Fn(&str));

pub(crate) fn conduct(to: &Destination, order: Order, files: Files, screen: Screen<'_>) -> (Ending, Contact) {
    let (mark, mut contact) = (fresh_token().replace("decoy", "sandproof-"), Contact::default());
    let (mut ssh, parcels, heard) = match connect(to, &mark, order, files) {
        Ok(connected) => connected,
        Err(error) => return (Ending::Lost(format!("cannot start {}: {error}", to.ssh[0])), contact),
    };
    let ending = follow(&mut ssh, &mark, (&parcels, &heard), screen, &mut contact);
    // If ssh still runs, its input ends with `parcels`, upon which the remote side clears up.
    drop(parcels);
    let start = Instant::now();
    while is_running(&mut ssh) && start.elapsed() < DRAIN {
        std::thread::sleep(TICK);
    }
    let _ = ssh.kill().and_then(|()| ssh.wait());
    (ending, contact)
}

fn is_running(ssh: &mut Child) -> bool {
    ssh.try_wait().is_ok_and(|status| status.is_none())
}

fn connect(
    to: &Destination,
    mark: &str,
    order: Order,
    files: Files,
) -> io::Result<(Child, Sender<Parcel>, Receiver<Heard>)> {
    let ((hear, heard), (parcels, to_send)) = (mpsc::channel(), mpsc::channel());
    let (mut signals, told) = (Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?, hear.clone());
    spawn(move || drop(signals.forever().try_for_each(|signal| told.send(Heard::Signal(signal as u8)))))?;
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
    listen(output, Heard::Line, hear.clone())?;
    listen(errors, Heard::Complaint, hear.clone())?;
    spawn(move || match speak(input, &to_send, &order, &files) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => drop(hear.send(Heard::Unsent(error))),
        _ => {}
    })?;
    Ok((ssh, parcels, heard))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().spawn(work).map(drop)
}

fn listen(output: impl Read + Send + 'static, kind: fn(String) -> Heard, hear: Sender<Heard>) -> io::Result<()> {
    spawn(move || {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            let _ = hear.send(kind(String::from_utf8_lossy(&line).trim_end().to_owned()));
        }
        let _ = hear.send(Heard::Closed);
    })
}

fn speak(mut input: ChildStdin, parcels: &Receiver<Parcel>, order: &Order, files: &Files) -> io::Result<()> {
    let mut is_under_way = false;
    loop {
        match parcels.recv_timeout(PULSE) {
            Ok(Parcel::Harness(Harness::Installed)) => input.write_all(b"0\n")?,
            Ok(Parcel::Harness(Harness::Copied)) => {
                let mut binary = File::open(std::env::current_exe()?)?;
                input.write_all(format!("{}\n", binary.metadata()?.len()).as_bytes())?;
                io::copy(&mut binary, &mut input)?;
            }
            Ok(Parcel::Run) => {
                input.write_all(wire::line(order).as_bytes())?;
                files.send(&mut input)?;
                is_under_way = true;
            }
            Ok(Parcel::Request(request)) => input.write_all(wire::line(&request).as_bytes())?,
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
    (parcels, heard): (&Sender<Parcel>, &Receiver<Heard>),
    (show, warn): Screen<'_>,
    contact: &mut Contact,
) -> Ending {
    let send = |parcel| drop(parcels.send(parcel));
    let (mut is_met, mut open_outputs, mut last_word, mut ending) = (false, 2, Instant::now(), None);
    loop {
        match heard.recv_timeout(TICK) {
            Ok(Heard::Line(line)) => {
                last_word = Instant::now();
                let Some(said) = wire::marked(&line, mark) else { continue };
                if !std::mem::replace(&mut is_met, true) {
                    match bootstrap::choose(said) {
                        Ok(harness) => send(Parcel::Harness(harness)),
                        Err(why) => return Ending::Unfit(why),
                    }
                    continue;
                }
                let sandbox = contact.sandbox.as_deref().unwrap_or_default();
                match serde_json::from_str(said) {
                    Ok(Report::Hello(host)) => {
                        contact.host = Some(host);
                        send(Parcel::Run);
                    }
                    Ok(Report::Pulse) => {}
                    Ok(Report::Begun(sandbox)) => contact.sandbox = Some(sandbox),
                    Ok(Report::Starting { what, steps }) => show(sandbox, Event::Starting { what, steps }),
                    Ok(Report::Soaking(soak)) => show(sandbox, Event::Soaking(&soak)),
                    Ok(Report::Sighted(result)) => show(sandbox, Event::Sighted(&result)),
                    Ok(Report::Logged(record)) => show(sandbox, Event::Logged(&record)),
                    Ok(Report::Advanced) => show(sandbox, Event::Advanced),
                    Ok(Report::Finished(result)) => show(sandbox, Event::Finished(&result)),
                    Ok(Report::Refused(why)) => ending = Some(Ending::Refused(why)),
                    Ok(Report::Record(record)) => ending = Some(Ending::Record(record, None)),
                    Err(error) => return Ending::Lost(format!("what came back is cut short or garbled: {error}")),
                }
            }
            Ok(Heard::Complaint(line)) => {
                warn(&line);
                contact.complaints.push(line);
                contact.complaints.drain(..contact.complaints.len().saturating_sub(MOST_COMPLAINTS));
            }
            Ok(Heard::Closed) => open_outputs -= 1,
            Ok(Heard::Signal(signal)) if contact.signal.is_none() && contact.sandbox.is_some() => {
                contact.signal = Some(signal);
                send(Parcel::Request(Request::Interrupt(signal)));
            }
            Ok(Heard::Signal(signal)) => {
                contact.signal.get_or_insert(signal);
                return Ending::Lost("the run was interrupted before its record came back".to_owned());
            }
            Ok(Heard::Unsent(error)) => return Ending::Lost(format!("cannot send the run: {error}")),
            Err(_) if !is_running(ssh) && (open_outputs == 0 || last_word.elapsed() > DRAIN) => break,
            Err(_) if contact.host.is_some() && last_word.elapsed() > SILENCE => {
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
        None if contact.host.is_none() => {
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
