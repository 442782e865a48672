//! Jobs plan trials and collect results. They never print: what happens is sent out as events.

pub(crate) mod check;
pub(crate) mod doctor;
mod guest;
mod image;
mod interim;
pub(crate) mod lint;
pub(crate) mod merge;
mod pool;
mod preflight;
pub(crate) mod provenance;
pub(crate) mod record;
mod secrecy;
pub(crate) mod soak;
mod subprocess;
pub(crate) mod tools;
mod version;

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use sandproof_conformance::case::Script;
use sandproof_reports::{RunRecord, SkipKind, Soak, TestResult};
use sandproof_workspaces::Workspace;

use crate::gap::Gap;
use crate::sandbox::Launcher;
use crate::settings::Settings;
use crate::trial::{Runner, Trial, Trouble};
use crate::verdict::Judgement;
use preflight::Preflight;
use secrecy::Secrecy;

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
    /// The figures of a soak so far.
    Soaking(&'a Soak),
    /// A soak's first failure or error of a kind. Its result comes at the end.
    Sighted(&'a TestResult),
    /// The record of the run so far.
    Logged(&'a RunRecord),
}

/// What all the jobs of one run share.
pub(crate) struct Run<'a> {
    pub(crate) settings: &'a Settings,
    runner: &'a Runner,
    events: &'a (dyn Fn(Event<'_>) + Sync),
    started: SystemTime,
    /// The sandbox's.
    version: String,
    preflight: Preflight,
    secrecy: Secrecy,
    image: image::Image,
    canary: tools::Canary,
    audits: tools::Audits,
    results: Mutex<Vec<TestResult>>,
}

impl<'a> Run<'a> {
    /// Finds out how the sandbox behaves on this host, which every job needs to know.
    pub(crate) fn begin(
        settings: &'a Settings,
        runner: &'a Runner,
        events: &'a (dyn Fn(Event<'_>) + Sync),
        started: SystemTime,
    ) -> Self {
        // First, so that a helper which the sandbox keeps between calls starts now, and is charged to no trial.
        let version = version::ask(&settings.adapter.version, &runner.lifeline);
        let preflight = runner.without_pause(|| Preflight::take(runner, &settings.adapter.launcher));
        Self {
            settings,
            runner,
            events,
            started,
            version,
            preflight,
            secrecy: Secrecy::new(settings.registry.as_ref(), Some(&settings.adapter), &settings.rerun_flags),
            image: image::Image::default(),
            canary: tools::Canary::default(),
            audits: tools::Audits::default(),
            results: Mutex::default(),
        }
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.runner.lifeline.is_cut()
    }

    pub(crate) fn add(&self, result: TestResult) {
        let result = self.finished(result);
        (self.events)(Event::Finished(&result));
        self.results.lock().unwrap_or_else(PoisonError::into_inner).push(result);
    }

    /// The result as it may be shown: without secrets, and marked if it is a known failure.
    fn finished(&self, mut result: TestResult) -> TestResult {
        self.settings.known.mark(&mut result, &self.settings.adapter.name);
        self.secrecy.clear_result(&mut result);
        result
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

/// "1 case" or "2 cases".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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
            Trouble::NoLaunch(_) | Trouble::Failed(_) | Trouble::Paused(_) | Trouble::Interrupted => {
                Self::error(reason)
            }
        }
    }
}
