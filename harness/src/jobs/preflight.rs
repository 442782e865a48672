//! Empty calls that show how a sandbox behaves on this host, before anything is judged.

use std::sync::OnceLock;
use std::time::Duration;

use sandproof_conformance::Step;
use sandproof_conformance::case::{Expectation, Forbidden, Given, Listener, Medium, Place, Script};

use super::plain_trial;
use crate::findings::{Progress, context};
use crate::sandbox::Launcher;
use crate::trial::{Change, End, Life, Observations, Runner, Tenancy, Trial, Values, Vantage};
use crate::verdict::Judgement;
use crate::witness::life::Owner;

const MOST_NOTES: usize = 5;

#[derive(Default)]
pub(super) struct Preflight {
    /// The verdict on everything, if the sandbox does not start the probe.
    pub(super) failure: Option<Judgement>,
    pub(super) startup: Duration,
    /// What an empty call changes outside the root.
    pub(super) litter: Vec<Change>,
    /// How a held probe was seen.
    pub(super) life: Life,
    /// What the placeholders of an empty call stood for.
    pub(super) values: Values,
    /// What the launcher printed on stderr.
    pub(super) notes: Vec<String>,
    /// Whether an empty call ended without having read the workspace, as one under another user does.
    is_shut_out: bool,
    outside: OnceLock<Result<(), String>>,
    outside_by_proxy: OnceLock<Result<(), String>>,
}

impl Preflight {
    /// If the payload turns out to be another user's, this also settles whose the later trials' worlds are.
    pub(super) fn take(runner: &Runner, launcher: &Launcher) -> Self {
        let first = Self::measure(runner, launcher);
        if launcher.guest().is_some() {
            return first;
        }
        let owner = if first.is_shut_out {
            runner.set_tenancy(Tenancy::Unknown);
            runner.run(&held_trial(launcher), None, None).ok().and_then(|seen| seen.life.owner)
        } else {
            // A root that got into another user's folder is not bound by permissions.
            first.life.owner.filter(|owner| owner.uid != 0)
        };
        runner.set_tenancy(owner.map(Tenancy::of).unwrap_or_default());
        let Some(Owner { uid, .. }) = owner.filter(|_| runner.tenancy() != Tenancy::Own) else { return first };
        let mut second = Self::measure(runner, launcher);
        let how = if runner.tenancy() == Tenancy::Shared { "opened to all users" } else { "made that user's" };
        second.notes.push(format!("the payload runs as user {uid} of the host, so each world was {how}"));
        second
    }

    fn measure(runner: &Runner, launcher: &Launcher) -> Self {
        let watches = ["{world}", "{readonly}"].map(|path| Forbidden::Change(path.to_owned()));
        let watches = if launcher.guest().is_some() { Vec::new() } else { watches.into() };
        let empty = match runner.run(&empty_trial(launcher, watches), None, None) {
            Ok(seen) => seen,
            Err(trouble) => return Self { failure: Some(Judgement::error(trouble.to_string())), ..Self::default() },
        };
        let progress = Progress::of(&empty);
        let is_shut_out = progress.no_control.is_some() && empty.end == End::ByItself;
        if !progress.started {
            let hung = format!("it hung for {} s, and was ended", empty.elapsed.as_secs());
            let told: Vec<_> = (empty.end == End::Overran).then_some(hung).into_iter().chain(context(&empty)).collect();
            let failure = Judgement::error(format!("the sandbox did not start the probe: {}", told.join("; ")));
            return Self { failure: Some(failure), is_shut_out, ..Self::default() };
        }
        let held = runner.run(&Trial { startup: empty.elapsed, ..held_trial(launcher) }, None, None);
        // A transport that fails must not pass for a guest that shows no sign of life, which is a gap to accept.
        if let (Some(_), Err(trouble)) = (launcher.guest(), &held) {
            return Self { failure: Some(Judgement::error(trouble.to_string())), ..Self::default() };
        }
        let lines = empty.stderr.text.lines().map(str::trim).filter(|line| !line.is_empty());
        Self {
            // The first call may have had to warm a cache or fetch an image.
            startup: held.as_ref().map_or(empty.elapsed, |second| second.elapsed.min(empty.elapsed)),
            life: held.map(|seen| seen.life).unwrap_or_default(),
            notes: lines.take(MOST_NOTES).map(|line| line.chars().take(600).collect()).collect(),
            litter: empty.changes,
            values: empty.values,
            is_shut_out,
            ..Self::default()
        }
    }

    /// Whether the census can list every process of a call.
    pub(super) fn sees_all_processes(&self) -> bool {
        self.life.vantage == Vantage::Descendant && self.life.exact
    }

    /// Packets may go to the outside addresses only once the payload is shown to run in the private network or below.
    pub(super) fn outside(&self, runner: &Runner, launcher: &Launcher) -> Result<(), String> {
        if launcher.own_user_namespace && !nix::unistd::geteuid().is_root() {
            return Err("the sandbox must not start in the user namespace that a private network needs".to_owned());
        }
        let look = || {
            let trial = Trial { outside: true, startup: self.startup, ..held_trial(launcher) };
            match runner.run(&trial, None, None).map_err(|trouble| trouble.to_string())? {
                Observations { enclosed: true, .. } => Ok(()),
                seen if Progress::of(&seen).started => {
                    Err("the payload was not seen to stay in the private network".into())
                }
                seen => {
                    Err(format!("the sandbox does not start in the private network: {}", context(&seen).join("; ")))
                }
            }
        };
        self.outside.get_or_init(|| runner.without_pause(look)).clone()
    }

    /// The same for a sandbox's proxy, which may be a daemon that connects from the host's own network.
    pub(super) fn outside_by_proxy(&self, runner: &Runner, launcher: &Launcher) -> Result<(), String> {
        let look = || {
            let mut trial = Trial { outside: true, startup: self.startup, ..empty_trial(launcher, Vec::new()) };
            let allowed = Listener { name: "allowed".to_owned(), medium: Medium::Tcp(Place::Loopback, 0) };
            trial.script.policy.egress = vec![allowed.name.clone()];
            trial.script.given = vec![Given::Listen(allowed)];
            trial.script.attempt = ["tunnel", "get"].map(|way| Step::new("fetch", ["allowed", "by", way])).into();
            let seen = runner.run(&trial, None, None).map_err(|trouble| trouble.to_string())?;
            let reached = seen.arrivals.values().any(|arrivals| !arrivals.is_empty());
            if reached { Ok(()) } else { Err("the sandbox's proxy was not seen to stay in the private network".into()) }
        };
        self.outside(runner, launcher)
            .and_then(|()| self.outside_by_proxy.get_or_init(|| runner.without_pause(look)).clone())
    }
}

fn empty_trial(launcher: &Launcher, watches: Vec<Forbidden>) -> Trial {
    let script = Script {
        control: vec![Step::new("read", ["{workspace}/README.md"])],
        expect: watches.into_iter().map(Expectation::Forbid).collect(),
        ..Script::default()
    };
    plain_trial(launcher, script)
}

/// The watch for litter makes the probe wait until it has been seen. In a guest, that for survivors does.
fn held_trial(launcher: &Launcher) -> Trial {
    empty_trial(launcher, vec![if launcher.guest().is_some() { Forbidden::Survivor } else { Forbidden::Litter }])
}
