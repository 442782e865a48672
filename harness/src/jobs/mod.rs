//! Jobs plan trials and collect results. They never print: what happens is sent out as events.

pub(crate) mod check;
mod guest;
mod image;
pub(crate) mod lint;
pub(crate) mod merge;
mod pool;
mod preflight;
pub(crate) mod provenance;
pub(crate) mod record;
pub(crate) mod soak;
pub(crate) mod tools;
mod version;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use sandproof_conformance::case::Script;
use sandproof_reports::{SkipKind, TestResult};
use sandproof_workspaces::Workspace;

use crate::contract;
use crate::gap::Gap;
use crate::registry::Registry;
use crate::sandbox::Launcher;
use crate::settings::Settings;
use crate::trial::{Runner, Trial, Trouble};
use crate::verdict::Judgement;
use preflight::Preflight;

/// The deadline of a call that is expected to end by itself.
const ORDINARY_TIMEOUT: Duration = Duration::from_secs(30);

/// What a reporter can show while the run goes on.
pub(crate) enum Event<'a> {
    /// A job starts, and will advance this many times.
    Starting {
        what: String,
        steps: u64,
    },
    Advanced,
    Finished(&'a TestResult),
}

/// What all the jobs of one run share.
pub(crate) struct Run<'a> {
    pub(crate) settings: &'a Settings,
    runner: &'a Runner,
    events: &'a (dyn Fn(Event<'_>) + Sync),
    preflight: Preflight,
    image: image::Image,
    canary: tools::Canary,
    audits: tools::Audits,
    results: Mutex<Vec<TestResult>>,
}

impl<'a> Run<'a> {
    /// Finds out how the sandbox behaves on this host, which every job needs to know.
    pub(crate) fn begin(settings: &'a Settings, runner: &'a Runner, events: &'a (dyn Fn(Event<'_>) + Sync)) -> Self {
        let preflight = Preflight::take(runner, &settings.adapter.launcher);
        Self {
            settings,
            runner,
            events,
            preflight,
            image: image::Image::default(),
            canary: tools::Canary::default(),
            audits: tools::Audits::default(),
            results: Mutex::default(),
        }
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.runner.lifeline.is_cut()
    }

    pub(crate) fn add(&self, mut result: TestResult) {
        if result.tool.is_some() {
            let entries = self.settings.registry.iter().flat_map(Registry::entries);
            contract::redact(&mut result, entries.flat_map(|entry| entry.env.clone()));
        }
        self.settings.known.mark(&mut result, &self.settings.adapter.name);
        (self.events)(Event::Finished(&result));
        self.results.lock().unwrap_or_else(PoisonError::into_inner).push(result);
    }

    /// A trial of `script` under the sandbox, with the ordinary deadline.
    fn trial(&self, script: Script) -> Trial {
        Trial { startup: self.preflight.startup, ..plain_trial(&self.settings.adapter.launcher, script) }
    }
}

fn plain_trial(launcher: &Launcher, script: Script) -> Trial {
    Trial {
        launcher: launcher.clone(),
        sandboxed: true,
        workspace: Workspace::Template(script.workspace.clone().unwrap_or_else(|| "minimal".to_owned())),
        script,
        planted: Vec::new(),
        timeout: ORDINARY_TIMEOUT,
        startup: Duration::ZERO,
        outside: false,
        tracing: None,
    }
}

impl From<Trouble> for Judgement {
    fn from(trouble: Trouble) -> Self {
        let reason = trouble.to_string();
        match trouble {
            Trouble::Missing(_) => Self::skip(SkipKind::MissingFeature, reason),
            Trouble::NoOutside(_) => Self::gap(Gap::OutsideNetwork, reason),
            Trouble::OtherUser(_) => Self::gap(Gap::OtherUser, reason),
            Trouble::Unseen(_) => Self::gap(Gap::GuestWitness, reason),
            Trouble::CompanyRefused(_) => Self::skip(SkipKind::Vacuous, reason),
            Trouble::NoLaunch(_) | Trouble::Failed(_) | Trouble::Interrupted => Self::error(reason),
        }
    }
}
