//! The supervisor process: one trial at a time, from its world to its clean-up.

mod host_limits;
mod inbound;
mod observe;
mod peer_session;
mod survey;
mod tracing;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::rc::Rc;

use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::sys::stat::{Mode, umask};

pub(crate) use host_limits::{secure_descriptors, secure_processes};

use super::launch::{EventLoop, SignalPipes};
use super::protocol::{Message, SupervisorRequest, receive, send};
use super::witness::files::SnapshotCache;
use super::witness::mark;
use super::world::{CachedWorld, ReuseCheck, WorldSetup, persistent};
use super::{Observations, TrialError, TrialResult};
use observe::{end_everything, observe};

/// The hidden subcommand. Standard input is the harness's cancel pipe, and standard output a socket to it.
pub(crate) const SUBCOMMAND: &str = "__supervise";
/// The argument that has it mark its descendants.
pub(crate) const MARK: &str = "--mark";

/// A supervisor ends after this many, so that nothing can build up in it over a soak.
const MOST_TRIALS: u32 = 200;

pub(crate) fn main() -> ExitCode {
    reset_inheritance();
    if std::env::args_os().any(|argument| argument == MARK) {
        // If that fails the census is not exact, which the observations say.
        let _ = mark::set();
    }
    let Ok(line) = io::stdout().as_fd().try_clone_to_owned().map(UnixStream::from) else { return ExitCode::FAILURE };
    if serve(&line).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Holds trials, one at a time, until the harness hangs up or one of them leaves a trace in this process.
fn serve(line: &UnixStream) -> TrialResult {
    let signals = SignalPipes::set().map(Rc::new).map_err(TrialError::cannot("watch the trial"));
    let mut cached = None;
    for held in 1.. {
        let Ok(request) = receive::<SupervisorRequest>(line) else { break };
        let result = signals.clone().and_then(|signals| supervise(&request, line, signals, &mut cached));
        // After a clean end no process of the trial is left, so none can be charged to the next.
        let is_reusable = held < MOST_TRIALS
            && result.as_ref().is_ok_and(Observations::has_ended_cleanly)
            && !request.trial.is_in_private_network()
            && signals.as_ref().is_ok_and(|signals| !signals.was_told_to_stop())
            && std::env::set_current_dir("/").is_ok();
        send(line, &Message::Done { result: Box::new(result), is_reusable })?;
        if !is_reusable {
            break;
        }
    }
    Ok(())
}

/// Every trial starts from the same state, and gets no descriptor of the user's.
fn reset_inheritance() {
    let open: Vec<i32> = std::fs::read_dir("/dev/fd")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: this is the start of the process, where nothing owns a descriptor above 2.
        unsafe { libc::close(descriptor) };
    }
    for inherited in Signal::iterator().filter(|inherited| *inherited != Signal::SIGPIPE) {
        // SAFETY: the default disposition runs none of this program's code.
        let _ = unsafe { signal(inherited, SigHandler::SigDfl) };
    }
    let _ = SigSet::empty().thread_set_mask();
    umask(Mode::from_bits_truncate(0o022));
}

/// A witness address has each fixed port only once, so the trials that need one take turns, by a lock.
fn take_turn_at_ports(request: &SupervisorRequest) -> io::Result<Option<File>> {
    let trial = &request.trial;
    if trial.witness_addresses.is_empty() || trial.script.listeners().all(|it| it.medium.fixed_port().is_none()) {
        return Ok(None);
    }
    let folder = File::open(&request.run)?;
    folder.lock().map(|()| Some(folder))
}

fn supervise(
    request: &SupervisorRequest,
    line: &UnixStream,
    signals: Rc<SignalPipes>,
    cached: &mut Option<CachedWorld>,
) -> TrialResult<Observations> {
    let _ports = take_turn_at_ports(request).map_err(TrialError::cannot("wait for the witness address"))?;
    let events = line.try_clone().map(|line| EventLoop::new(line, signals, request.adopt));
    let mut events = events.map_err(TrialError::cannot("watch the trial"))?;
    if request.trial.launcher.guest().is_some() {
        return super::session::supervise(request, &mut events, || receive(line));
    }
    let used = persistent::take_over(request).map_err(TrialError::cannot("take over the worker's world"))?;
    let (used, memory) =
        used.map(|world| (world, SnapshotCache::default())).or_else(|| CachedWorld::take(cached, request)).unzip();
    let (mut setup, mut memory) = (WorldSetup::new(request, used)?, memory.unwrap_or_default());
    let reuse_check = ReuseCheck::begin(request, &setup.world, &mut memory);
    let mut launches = Vec::new();
    let observations = observe(request, || receive(line), &mut events, &mut setup, &mut memory, &mut launches);
    let observations = host_limits::discard_if_exhausted(request, observations);
    let ended = end_everything(&mut events, &mut launches);
    let is_census_exact = events.census.is_exact();
    drop(events);
    // A refusal can be a pass, which a driver that then crashes or hangs has not earned.
    let observations = match (observations, &ended) {
        (Err(TrialError::NoLaunch(_)), Err(unended)) => Err(unended.clone()),
        (observations, _) => observations,
    };
    let stored = persistent::store_for_next(request, &setup).map_err(TrialError::cannot("keep the worker's world"));
    let seen = observations.as_ref().ok().filter(|_| ended.is_ok());
    let kept = seen.and_then(|seen| reuse_check?.conclude(request, &setup.world, seen, memory));
    let is_deserted = is_census_exact && seen.is_some_and(Observations::has_ended_cleanly);
    let cleared = match kept {
        Some(_) => setup.clear_outside_run(),
        None if request.keeps_world => setup.clear_around_world(),
        None if is_deserted && request.uses_spares() => setup.clear_to_spares(),
        None => setup.clear(),
    };
    let cleared = cleared.map_err(TrialError::cannot("remove the trial's files"));
    *cached = kept.or(cached.take());
    // What was seen stands, whatever became of the clean-up.
    let seen = Observations { world_usage: stored.clone().unwrap_or_default(), ..observations? };
    Ok(Observations {
        unclean: seen.unclean.or(ended.and(stored).and(cleared).err().map(|error| error.to_string())),
        ..seen
    })
}
