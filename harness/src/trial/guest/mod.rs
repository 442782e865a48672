//! A trial in a *guest*: a sandbox that shares no files with the host.
//!
//! The host's witnesses see nothing there. A second process of the probe's program, the *agent*, lays out the world
//! inside and reads its signs of life. It gets its orders by `put` and answers by `get`, so that nothing rests on the
//! streams and the exit status of `exec`, which are under test.

pub(crate) mod agent;
mod call;
mod company;
mod scope;
mod session;

use std::fs;

use nix::sys::signal::Signal;
use sandproof_conformance::case::Script;
use sandproof_workspaces::{fresh_token, remove_tree};

pub(crate) use scope::unseen;

use super::watch::Watch;
use super::{Message, Observations, Order, Program, Trouble, Values};
use company::Companion;
use session::Session;

/// The name of a further value of such a trial: the guest's operating system.
pub(crate) const OS: &str = "guest.os";

/// `ready` waits for the harness to let the trial start.
pub(super) fn supervise(
    order: &Order,
    watch: &mut Watch,
    ready: impl FnOnce() -> Result<Option<Program>, Trouble>,
) -> Result<Observations, Trouble> {
    let trial = &order.trial;
    let is_special = trial.outside || trial.tracing.is_some() || order.extras.cancel.is_some();
    let otherwise = is_special.then_some("only a witness on the host could judge this");
    if let Some(why) = unseen(&trial.script).or(otherwise) {
        return Err(Trouble::Unseen(why.to_owned()));
    }
    // The trial never says that it is only waiting, so `--jobs` limits how many sessions exist at once.
    watch.tell(&Message::Ready(Values::new()))?;
    ready()?;
    // Named as a world is, or a soak would count it among the files that the sandbox leaves.
    let state = order.run.join(&order.name);
    fs::create_dir(&state).map_err(Trouble::cannot("make a folder for the adapter"))?;
    let (mut main, mut other) = (Session::new(order, &state, ""), Session::new(order, &state, "x"));
    let observations = observe(order, watch, &mut main, &mut other);

    watch.begin_clean_up();
    let running: Vec<i32> = watch.calls.iter().filter(|call| !call.has_exited()).map(|call| call.pid).collect();
    running.into_iter().for_each(|pid| watch.census.signal_group(pid, Signal::SIGKILL));
    let destroyed = [main, other].map(|mut session| session.end(watch)).into_iter().collect::<Result<(), _>>();
    let killed =
        watch.kill_all().then_some(()).ok_or(Trouble::Failed("an adapter's command could not be killed".into()));
    let cleared = remove_tree(&state).map_err(Trouble::cannot("remove the trial's files"));
    match (observations, destroyed) {
        (Ok(seen), destroyed) => {
            Ok(Observations { unclean: destroyed.and(killed).and(cleared).err().map(|it| it.to_string()), ..seen })
        }
        (Err(Trouble::Interrupted), Err(undestroyed)) => {
            // No result of an interrupted trial is kept, and the user must know of a session that may still be there.
            eprintln!("sandproof: {}", sandproof_reports::inert(&undestroyed.to_string()));
            Err(Trouble::Interrupted)
        }
        (Err(trouble), Err(undestroyed)) => Err(Trouble::Failed(format!("{trouble}; and {undestroyed}"))),
        (Err(trouble), Ok(())) => Err(trouble),
    }
}

fn observe(
    order: &Order,
    watch: &mut Watch,
    main: &mut Session<'_>,
    other: &mut Session<'_>,
) -> Result<Observations, Trouble> {
    let script = &order.trial.script;
    let mut shared = Values::from([("secret".to_owned(), fresh_token())]);
    let companion = script.company.as_ref().map(|company| Companion::start(watch, other, company, &mut shared));
    let companion = companion.transpose()?;
    let laid = main.open(watch, Script { company: None, ..script.clone() }, &shared)?;
    let seen = call::make(watch, main, order, laid)?;
    companion.map(|companion| companion.confirm(watch, other)).transpose()?;
    Ok(seen)
}
