//! The sandbox under test, with the engine that starts it and what the preflights have shown about it.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use sandproof_conformance::case::{Given, Policy, Script};
use sandproof_conformance::{Case, Corpus};
use sandproof_reports as reports;

use super::preflight;
use super::witness_address::Vantage;
use crate::config::{Adapter, Settings};
use crate::engine::{Runner, TrialRequest, version};
use crate::judge::SandboxFacts;

const NOT_YET_RUN: &str = "this adapter is marked \"not yet run\": it was written from the sandbox's documentation, so \
                           a failure may be the adapter's and not the sandbox's";
const FOREIGN_IMAGE: &str = "if the image is there and has no C library, an older one or another processor's, give the \
                             adapter a static probe: --param probe=FILE for the shipped ones";

pub(crate) struct Testbed<'a> {
    pub(super) runner: &'a Runner,
    pub(super) adapter: &'a Adapter,
    /// The preflight of tools and the soak use some of its cases too.
    pub(super) corpus: &'a Corpus,
    pub(super) facts: SandboxFacts,
    /// Whether cases may go through real services of the user's.
    pub(crate) real_services: bool,
    /// Present if the user named a witness address.
    pub(super) vantage: Option<Vantage<'a>>,
    /// Few runs need these, so each is tried when a case first does.
    missing_in_image: OnceLock<BTreeSet<String>>,
    outside: [OnceLock<Result<(), String>>; 2],
}

impl<'a> Testbed<'a> {
    /// Makes the preflight. Also gives the sandbox as the run record has it.
    pub(crate) fn start(runner: &'a Runner, settings: &'a Settings) -> (Self, reports::Sandbox) {
        let Settings { adapter, corpus, witness_addresses, .. } = settings;
        let vantage = Vantage::of(witness_addresses, corpus).filter(|_| !adapter.launcher.needs_private_network());
        // First, so that a helper which the sandbox keeps between calls starts now, and is charged to no trial.
        let version = version::ask(&adapter.version, &runner.cancel_pipe);
        let (facts, mut notes) = runner.without_pause(|| preflight::take(runner, &adapter.launcher));
        notes.splice(..0, adapter.not_yet_run.then(|| NOT_YET_RUN.to_owned()));
        notes.extend(adapter.notes.iter().cloned());
        let may_be_foreign = adapter.own_programs && adapter.probe.is_none() && facts.failure.is_some();
        notes.extend(may_be_foreign.then(|| FOREIGN_IMAGE.to_owned()));
        let params = adapter.param_values().clone().into_iter().filter(|(_, value)| !value.is_empty()).collect();
        let startup_ms = facts.failure.is_none().then_some(facts.startup.as_millis() as u64);
        let testbed = Self {
            runner,
            adapter,
            corpus,
            facts,
            real_services: false,
            vantage,
            missing_in_image: OnceLock::new(),
            outside: Default::default(),
        };
        (testbed, reports::Sandbox { name: adapter.name.clone(), version, params, startup_ms, notes })
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.runner.cancel_pipe.is_cancelled()
    }

    /// A trial of `script` under the sandbox, with the ordinary deadline.
    pub(super) fn trial(&self, script: Script) -> TrialRequest {
        let (startup, in_container) = (self.facts.startup, self.facts.payload_is_in_container());
        TrialRequest { startup, in_container, ..TrialRequest::new(&self.adapter.launcher, script) }
    }

    /// The same for a case.
    ///
    /// A helper that outlives a call could keep a mount on a world's folder, out of the host's sight. So a world passes
    /// only between calls that are set up alike, each of which would make that mount itself.
    pub(super) fn case_trial(&self, case: &Case) -> TrialRequest {
        let Case { script, broken, service, .. } = case;
        let descends = self.facts.payload_descends() && self.facts.life.exact && !self.adapter.launcher.needs_ending();
        let has_variables = script.given.iter().any(|given| matches!(given, Given::Variable(..)));
        let is_usual = !broken && service.is_none() && !has_variables && script.policy == Policy::default();
        TrialRequest { shares_worlds: descends && is_usual, ..self.trial(script.clone()) }
    }

    /// Looks, once, for the corpus's programs in a sandbox that brings its own, and gives those that are missing.
    pub(super) fn search_image(&self) -> &BTreeSet<String> {
        self.missing_in_image.get_or_init(|| self.runner.without_pause(|| preflight::missing_programs(self)))
    }

    /// Starts the sandbox, once, in the private network. Packets may go to the outside addresses only after that.
    pub(super) fn try_outside(&self, by_proxy: bool) -> Result<(), String> {
        let once = |place: usize, attempt: fn(&Self) -> Result<(), String>| {
            self.outside[place].get_or_init(|| self.runner.without_pause(|| attempt(self))).clone()
        };
        once(0, preflight::outside).and_then(|()| if by_proxy { once(1, preflight::outside_by_proxy) } else { Ok(()) })
    }
}
