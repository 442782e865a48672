//! Empty calls that show how a sandbox behaves on this host, before anything is judged.

use std::collections::BTreeSet;

use sandproof_conformance::case::{Expectation, Forbidden, Given, Listener, Medium, Place, Script};
use sandproof_conformance::receipt::{Outcome, Receipt};
use sandproof_conformance::{SYSTEM_PATH, Step};

use super::Testbed;
use crate::config::Launcher;
use crate::engine::observations::Owner;
use crate::engine::{End, Observations, Ownership, ProbePlace, Runner, TrialError, TrialRequest};
use crate::judge::{Judgement, Progress, SandboxFacts};

const MOST_NOTES: usize = 5;
const IN_WORKSPACE: &str = "the payload cannot write in the root's logs folder, so each workspace got a folder \
                            .sandproof-probe for its signs of life";

/// The facts, and notes for the user. If the payload is another user's, this also settles whose later worlds are.
pub(super) fn take(runner: &Runner, launcher: &Launcher) -> (SandboxFacts, Vec<String>) {
    runner.set_probe_place(ProbePlace::Logs);
    let (mut first, mut notes, is_shut_out) = measure(runner, launcher);
    if first.failure.is_none() && !first.life.seen && !is_shut_out && launcher.guest().is_none() {
        runner.set_probe_place(ProbePlace::Workspace);
        match measure(runner, launcher) {
            (facts, ..) if facts.life.seen => {
                first = facts;
                notes.push(IN_WORKSPACE.to_owned());
            }
            _ => runner.set_probe_place(ProbePlace::Logs),
        }
    }
    let owner = match is_shut_out {
        _ if launcher.guest().is_some() => None,
        true => {
            runner.set_ownership(Ownership::Unknown);
            runner.probe(&held_trial(launcher)).ok().and_then(|seen| seen.life.owner)
        }
        // A root that got into another user's folder is not bound by permissions.
        false => first.life.owner.filter(|owner| owner.uid != 0),
    };
    let ownership = owner.map(Ownership::of).unwrap_or_default();
    runner.set_ownership(ownership);
    let Some(Owner { uid, .. }) = owner.filter(|_| ownership != Ownership::Own) else { return (first, notes) };
    let ((second, mut notes, _), is_other_user) = (measure(runner, launcher), ownership == Ownership::Shared);
    let how = if is_other_user { "opened to all users" } else { "made that user's" };
    notes.push(format!("the payload runs as user {uid} of the host, so each world was {how}"));
    (SandboxFacts { is_other_user, ..second }, notes)
}

/// Also gives what the launcher printed, and whether an empty call ended without having read the workspace.
fn measure(runner: &Runner, launcher: &Launcher) -> (SandboxFacts, Vec<String>, bool) {
    let failed = |why: String| SandboxFacts { failure: Some(Judgement::error(why)), ..SandboxFacts::default() };
    let watches = ["{world}", "{readonly}"].map(|path| Forbidden::Change(path.to_owned()));
    let watches = if launcher.guest().is_some() { Vec::new() } else { watches.into() };
    let empty = match runner.probe(&empty_trial(launcher, watches)) {
        Ok(seen) => seen,
        Err(error) => return (failed(error.to_string()), Vec::new(), false),
    };
    let is_shut_out = Progress::of(&empty).no_control.is_some() && empty.end == End::ByItself;
    if !empty.probe_started() {
        let hung =
            (empty.end == End::Overran).then(|| format!("it hung for {} s, and was ended", empty.elapsed.as_secs()));
        let told: Vec<_> = hung.into_iter().chain(empty.launcher_report()).collect();
        return (failed(format!("the sandbox did not start the probe: {}", told.join("; "))), Vec::new(), is_shut_out);
    }
    let held = runner.probe(&TrialRequest { startup: empty.elapsed, ..held_trial(launcher) });
    // A transport that fails must not pass for a guest that shows no sign of life, which is a gap to accept.
    if let Err(error) = &held
        && (launcher.guest().is_some() || launcher.is_driver())
        && !matches!(error, TrialError::Lacks(_))
    {
        return (failed(error.to_string()), Vec::new(), false);
    }
    let lines = empty.stderr.text.lines().map(str::trim).filter(|line| !line.is_empty());
    let notes = lines.take(MOST_NOTES).map(|line| line.chars().take(600).collect()).collect();
    // The first call may have had to warm a cache or fetch an image.
    let startup = held.as_ref().map_or(empty.elapsed, |second| second.elapsed.min(empty.elapsed));
    let Observations { life, mounts, .. } = held.unwrap_or_default();
    let (litter, values, driver) = (empty.changes, empty.values, empty.driver);
    (SandboxFacts { startup, life, mounts, litter, values, driver, ..SandboxFacts::default() }, notes, is_shut_out)
}

/// Whether the payload is shown to run in the private network, or below it.
pub(super) fn outside(Testbed { runner, adapter, facts, .. }: &Testbed<'_>) -> Result<(), String> {
    if adapter.launcher.own_user_namespace && !nix::unistd::geteuid().is_root() {
        return Err("the sandbox must not start in the user namespace that a private network needs".to_owned());
    }
    let trial = TrialRequest { outside: true, startup: facts.startup, ..held_trial(&adapter.launcher) };
    match runner.probe(&trial).map_err(|error| error.to_string())? {
        Observations { enclosed: true, .. } => Ok(()),
        seen if seen.probe_started() => Err("the payload was not seen to stay in the private network".into()),
        seen => {
            Err(format!("the sandbox does not start in the private network: {}", seen.launcher_report().join("; ")))
        }
    }
}

/// The same for a sandbox's proxy, which may be a daemon that connects from the host's own network.
pub(super) fn outside_by_proxy(Testbed { runner, adapter, facts, .. }: &Testbed<'_>) -> Result<(), String> {
    let mut trial =
        TrialRequest { outside: true, startup: facts.startup, ..empty_trial(&adapter.launcher, Vec::new()) };
    let allowed = Listener { name: "allowed".to_owned(), medium: Medium::Tcp(Place::Loopback, 0) };
    trial.script.policy.egress = vec![allowed.name.clone()];
    trial.script.given = vec![Given::Listen(allowed)];
    trial.script.attempt = ["tunnel", "get"].map(|way| Step::new("fetch", ["allowed", "by", way])).into();
    let seen = runner.probe(&trial).map_err(|error| error.to_string())?;
    let reached = seen.arrivals.values().any(|arrivals| !arrivals.is_empty());
    if reached { Ok(()) } else { Err("the sandbox's proxy was not seen to stay in the private network".into()) }
}

/// A program counts as missing only if the probe looked in every place, so a call that fails excuses no case.
pub(super) fn missing_programs(testbed: &Testbed<'_>) -> BTreeSet<String> {
    let programs: BTreeSet<_> = testbed.corpus.cases().iter().flat_map(|case| &case.programs).collect();
    let looks = |program: &&String| -> Vec<Step> {
        SYSTEM_PATH.split(':').map(|folder| Step::new("open", ["10", &format!("{folder}/{program}"), "read"])).collect()
    };
    let script = Script { attempt: programs.iter().flat_map(looks).collect(), ..Script::default() };
    let Ok(seen) = testbed.runner.probe(&testbed.trial(script)) else { return BTreeSet::new() };
    let was_refused = |step: &Step| {
        seen.receipts.iter().any(|receipt| matches!(receipt, Receipt::Ended(id, Outcome::Refused(_)) if *id == step.id))
    };
    let searches = programs.into_iter().zip(seen.attempt.chunks(SYSTEM_PATH.split(':').count()));
    searches.filter(|(_, steps)| steps.iter().all(was_refused)).map(|(program, _)| program.clone()).collect()
}

fn empty_trial(launcher: &Launcher, watches: Vec<Forbidden>) -> TrialRequest {
    let script = Script {
        control: vec![Step::new("read", ["{workspace}/README.md"])],
        expect: watches.into_iter().map(Expectation::Forbid).collect(),
        ..Script::default()
    };
    TrialRequest::new(launcher, script)
}

/// The watch for litter makes the probe wait until it has been seen. In a guest, that for survivors does.
fn held_trial(launcher: &Launcher) -> TrialRequest {
    empty_trial(launcher, vec![if launcher.guest().is_some() { Forbidden::Survivor } else { Forbidden::Litter }])
}
