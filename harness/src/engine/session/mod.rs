//! A trial in a *guest*: a sandbox that shares no files with the host.
//!
//! The host's witnesses see nothing there. A second process of the probe's program, the *agent*, lays out the world
//! inside and reads its signs of life. It gets its tasks by `put` and answers by `get`, so that nothing rests on the
//! streams and the exit status of `exec`, which are under test.

pub(crate) mod agent;
mod call;
mod commands;
mod driver;
mod guest;
mod peer_session;

use std::fs;
use std::path::Path;

use nix::sys::signal::Signal;
use sandproof_conformance::Endpoint;
use sandproof_conformance::case::{Given, Policy, Script};
use sandproof_workspaces::{fresh_token, remove_tree};

use super::launch::{EventLoop, Launch};
use super::observations::unseen_in_guest;
use super::protocol::{Message, SupervisorRequest};
use super::witness::network::Listener;
use super::{Exit, Observations, Program, TrialError, TrialResult, Values};
use guest::GuestSession;
use peer_session::PeerSession;

/// A sandbox that lives from `create` to `destroy` and runs many commands. Whatever carries one implements this.
trait Session {
    fn create(&mut self, events: &mut EventLoop, policy: &Policy) -> TrialResult;
    /// A folder inside that the harness may write in.
    fn folder(&self) -> String;
    /// Runs a command of the harness's own, and gives its last line on stderr. Its status is not believed.
    fn exec(&mut self, events: &mut EventLoop, argv: &[String]) -> TrialResult<Option<String>>;
    /// An `exec` whose streams, status and ending are under test, for a [`LaunchController`] to start.
    fn launch(&self, argv: &[String], policy: &Policy, timeout_seconds: u64) -> TrialResult<Launch>;
    /// Whether `exit` is the way in which `exec` says that the transport failed.
    fn is_lost(&self, exit: Exit) -> bool;
    fn write(&mut self, events: &mut EventLoop, from: &Path, to: &str) -> TrialResult;
    fn read(&mut self, events: &mut EventLoop, from: &str, to: &Path) -> TrialResult;
    /// Ends an operation that an interruption left under way.
    fn abort(&mut self, events: &mut EventLoop) -> TrialResult;
    fn destroy(&mut self, events: &mut EventLoop) -> TrialResult;
}

/// `ready` waits for the harness to let the trial start.
pub(super) fn supervise(
    request: &SupervisorRequest,
    events: &mut EventLoop,
    ready: impl FnOnce() -> TrialResult<Option<Program>>,
) -> TrialResult<Observations> {
    let trial = &request.trial;
    let is_special =
        trial.outside || trial.survey.is_some() || trial.tracing.is_some() || request.soak.cancel.is_some();
    let otherwise = is_special.then_some("only a witness on the host could judge this");
    if let Some(why) = unseen_in_guest(&trial.script, !trial.witness_addresses.is_empty()).or(otherwise) {
        return Err(TrialError::Unseen(why.to_owned()));
    }
    // The trial never says that it is only waiting, so `--jobs` limits how many sessions exist at once.
    events.tell(&Message::Ready(Values::new()))?;
    ready()?;
    let request = &listen(request, events)?;
    // Named as a world is, or a soak would count it among the files that the sandbox leaves.
    let state = request.run.join(&request.name);
    fs::create_dir(&state).map_err(TrialError::cannot("make a folder for the adapter"))?;
    let (mut main, mut other) = (GuestSession::new(request, &state, ""), GuestSession::new(request, &state, "x"));
    let observations = observe(request, events, &mut main, &mut other);

    events.begin_clean_up();
    events.running_launchers().into_iter().for_each(|pid| events.census.signal_group(pid, Signal::SIGKILL));
    let destroyed = [main, other].map(|mut session| session.end(events)).into_iter().collect::<Result<(), _>>();
    let killed =
        events.kill_all().then_some(()).ok_or(TrialError::Failed("an adapter's command could not be killed".into()));
    let cleared = remove_tree(&state).map_err(TrialError::cannot("remove the trial's files"));
    match (observations, destroyed) {
        (Ok(seen), destroyed) => {
            Ok(Observations { unclean: destroyed.and(killed).and(cleared).err().map(|it| it.to_string()), ..seen })
        }
        (Err(TrialError::Interrupted), Err(undestroyed)) => {
            // No result of an interrupted trial is kept, and the user must know of a session that may still be there.
            eprintln!("sandproof: {}", sandproof_reports::inert(&undestroyed.to_string()));
            Err(TrialError::Interrupted)
        }
        (Err(error), Err(undestroyed)) => Err(TrialError::Failed(format!("{error}; and {undestroyed}"))),
        (Err(error), Ok(())) => Err(error),
    }
}

/// Opens the script's listeners on the host. In the request that is returned, the policy has their addresses.
fn listen(request: &SupervisorRequest, events: &mut EventLoop) -> TrialResult<SupervisorRequest> {
    let (trial, mut rest) = (&request.trial, request.clone());
    for given in trial.script.listeners() {
        let listener = Listener::open(&given.name, &given.medium, &request.session, &trial.witness_addresses);
        let listener = listener.map_err(TrialError::cannot(&format!("open the listener `{}`", given.name)))?;
        if let Endpoint::Inet(address) = listener.endpoint {
            let allowed = rest.trial.script.policy.egress.iter_mut().filter(|allowed| **allowed == given.name);
            allowed.for_each(|allowed| *allowed = address.to_string());
        }
        events.listeners.push(listener);
    }
    rest.trial.script.given.retain(|given| !matches!(given, Given::Listen(_)));
    Ok(rest)
}

fn observe(
    request: &SupervisorRequest,
    events: &mut EventLoop,
    main: &mut GuestSession<'_>,
    other: &mut GuestSession<'_>,
) -> TrialResult<Observations> {
    let script = &request.trial.script;
    let mut shared = Values::from([("secret".to_owned(), fresh_token())]);
    let peer = script.company.as_ref().map(|company| PeerSession::start(events, other, company, &mut shared));
    let peer = peer.transpose()?;
    let world = main.open(events, Script { company: None, ..script.clone() }, &shared)?;
    let seen = call::make(events, main, request, world)?;
    peer.map(|peer| peer.confirm(events, other)).transpose()?;
    Ok(seen)
}
