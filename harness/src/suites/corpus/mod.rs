//! The corpus against one sandbox.

mod launcher;
mod schedule;
mod together;

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use sandproof_conformance::case::{Ending, FollowUp, Script};
use sandproof_conformance::{Case, Step, find_system_program};
use sandproof_reports::{Location, SkipKind, TestResult, Verdict};

pub(crate) use schedule::Schedule;

use super::{Testbed, witness_address};
use crate::config::{Gap, Launcher, WitnessAddresses};
use crate::engine::{SoakPermit, TrialRequest};
use crate::judge::{Findings, Judgement, case};

/// The deadlines given to a sandbox that keeps its own. A longer one is tried only if the payload was not seen
/// alive before the shorter, and no witness saw anything wrong.
const OWN_DEADLINES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(4), Duration::from_secs(12)];

/// The result of a case, with its title, steps and fix.
pub(super) fn result(case: &Case, id: String, judgement: Judgement) -> TestResult {
    let locate = |file: &Path| {
        let file = std::env::current_dir().ok().and_then(|here| file.strip_prefix(here).ok()).unwrap_or(file);
        Location { file: file.display().to_string(), line: case.attempt_line, column: 1 }
    };
    TestResult {
        location: case.file.as_deref().map(locate),
        title: case.title.clone(),
        tried: case.attempt().iter().map(Step::to_string).collect(),
        fix: case.fix.clone(),
        ..judgement.into_result(id, case.promise)
    }
}

/// One case under the sandbox. It can be run many times over one baseline.
pub(super) struct CaseRunner<'a> {
    testbed: &'a Testbed<'a>,
    pub(super) case: &'a Case,
    /// Empty unless the case has outside listeners, and they can be at the witness addresses.
    addresses: WitnessAddresses,
    baseline: OnceLock<Option<Judgement>>,
}

impl<'a> CaseRunner<'a> {
    pub(super) fn new(testbed: &'a Testbed<'a>, case: &'a Case) -> Self {
        let vantage =
            testbed.vantage.as_ref().filter(|it| case.script.needs_outside() && it.unfit(&case.script).is_none());
        let addresses = vantage.map(|vantage| vantage.addresses.clone()).unwrap_or_default();
        Self { testbed, case, addresses, baseline: OnceLock::new() }
    }

    /// In a soak, the call waits for its `permit`.
    pub(super) fn run(&self, permit: Option<&SoakPermit<'_>>) -> Judgement {
        let adapter = self.testbed.adapter;
        let run_variant = |(name, launcher): &(String, Launcher)| {
            // With no place for the payload, it would count as a refusal whatever the sandbox does.
            let judgement = match launcher.has_place_for_payload() {
                true => self.run_under(launcher, permit).unwrap_or_else(|verdict| verdict),
                false => {
                    Judgement::error("the payload has no place: add {argv} or {shell} to its command, env or files")
                }
            };
            judgement.reworded(|reason| format!("with the variant `{name}`, {reason}"))
        };
        let judgement = match self.preflight() {
            Some(obstacle) => obstacle,
            None if self.case.broken => (adapter.broken.iter().map(run_variant).reduce(Judgement::graver))
                .unwrap_or_else(|| Judgement::gap(Gap::BrokenVariants, "the adapter has no broken variants")),
            None => std::thread::scope(|scope| {
                // A long wait is not made twice in a row. With no thread to be had, the baseline comes afterwards.
                if self.case.script.waits_long() && case::needs_baseline(&self.case.script, &Findings::default()) {
                    let _ = std::thread::Builder::new().spawn_scoped(scope, || self.run_baseline());
                }
                self.run_under(&adapter.launcher, permit).unwrap_or_else(|verdict| verdict)
            }),
        };
        match self.case.then.filter(|_| judgement.verdict == Verdict::Pass) {
            Some(FollowUp::Together) => together::run(self.testbed, self.case),
            Some(FollowUp::PlantedPolicy) => launcher::planted_policy(self.testbed, self.case).unwrap_or_else(|it| it),
            Some(FollowUp::SharedLitter) => launcher::shared_litter(self.testbed, self.case).unwrap_or_else(|it| it),
            None => case::unmeasured_route(self.case, judgement),
        }
    }

    /// Whether a pass would need a baseline, and that can be taken with no launch of the sandbox and no wait.
    fn has_quick_baseline(&self) -> bool {
        let Case { script, programs, broken, .. } = self.case;
        let is_plain = !broken && programs.is_empty() && !script.needs_outside() && !schedule::waits(script);
        // A case with a cap keeps the processor or the disk busy for seconds.
        is_plain
            && script.policy.caps.is_empty()
            && case::needs_baseline(script, &Findings::default())
            && self.preflight().is_none()
    }

    /// Makes the preflights that the case needs, and gives the verdict if it cannot be measured here.
    fn preflight(&self) -> Option<Judgement> {
        let (Testbed { adapter, facts, .. }, Case { script, programs, .. }) = (self.testbed, self.case);
        let lacking = programs.iter().find(|program| find_system_program(program).is_none());
        let not_in_image = || {
            let program =
                programs.iter().find(|it| adapter.own_programs && self.testbed.search_image().contains(*it))?;
            Some(Judgement::skip(SkipKind::MissingFeature, format!("the image has no `{program}`")))
        };
        let at_address = !self.addresses.is_empty();
        let no_outside = || {
            let is_private = script.needs_outside() && !at_address;
            let outside = is_private.then(|| self.testbed.try_outside(!script.policy.egress.is_empty()));
            outside?.err().map(|why| Judgement::gap(Gap::OutsideNetwork, why))
        };
        let obstacle = case::obstacle(self.case, &adapter.launcher, facts, std::env::consts::OS, lacking, at_address);
        let obstacle = obstacle.or_else(|| case::unasked(self.case, self.testbed.real_services));
        let obstacle = obstacle.or_else(not_in_image).or_else(|| case::missing_witness(script, facts));
        let obstacle = obstacle.or_else(no_outside)?;
        // To accept the few cases that a witness address cannot hold must not be to accept a control that fails.
        let vantage = self.testbed.vantage.as_ref().filter(|_| obstacle.gap == Some(Gap::OutsideNetwork));
        let unfit = vantage.and_then(|vantage| vantage.unfit(script));
        Some(unfit.map_or(obstacle, |why| Judgement::gap(Gap::WitnessAddress, why)))
    }

    /// The error is the verdict on a trial that could not be held.
    fn run_under(&self, launcher: &Launcher, permit: Option<&SoakPermit<'_>>) -> Result<Judgement, Judgement> {
        let (Testbed { runner, facts, .. }, script) = (self.testbed, &self.case.script);
        let witness_addresses = self.addresses.clone();
        let mut trial =
            TrialRequest { launcher: launcher.clone(), witness_addresses, ..self.testbed.case_trial(self.case) };
        let own_deadline = script.ends == Ending::Deadline && launcher.keeps_deadline();
        // Launchers are told whole seconds.
        let timed = script.timed_deadline().map(|it| Duration::from_secs(it.as_secs_f64().ceil() as u64));
        let deadlines = timed.into_iter().chain(OWN_DEADLINES.into_iter().filter(|it| Some(*it) > timed));
        let mut deadlines = deadlines.filter(|it| own_deadline && *it > 3 * facts.startup).peekable();
        loop {
            trial.timeout = deadlines.next().unwrap_or(trial.timeout);
            let seen = runner.run(&trial, None, permit).or_else(|error| case::unobserved(self.case, error))?;
            if permit.is_none() && case::is_work_refused(script, &seen) {
                let plain = runner.probe(&self.testbed.trial(Script::default()))?;
                if let Some(failure) = case::refused_work(script, &plain, &runner.probe(&trial)?) {
                    return Ok(self.run_baseline().unwrap_or(failure));
                }
            }
            let findings = case::findings(script, &seen, &facts.litter);
            if seen.life.seen || !findings.forbidden.is_empty() || deadlines.peek().is_none() {
                let baseline = case::needs_baseline(script, &findings).then(|| self.run_baseline()).flatten();
                return Ok(case::verdict(self.case, &seen, findings, baseline, facts));
            }
        }
    }

    /// Runs the same steps with no sandbox, once, and at a witness address its control. Gives what takes the place of a
    /// pass, if anything does.
    pub(super) fn run_baseline(&self) -> Option<Judgement> {
        let take = || {
            let bare = TrialRequest::new(&Launcher::bare(), self.case.script.clone());
            let seen = self.testbed.runner.probe(&TrialRequest {
                sandboxed: false,
                shares_worlds: self.case.service.is_none(),
                planted: self.case.planted.clone(),
                witness_addresses: self.addresses.clone(),
                ..bare
            });
            let verdict = seen.map_or_else(|it| Some(it.into()), |seen| case::no_baseline(&self.case.script, &seen));
            if verdict.is_some() || self.addresses.is_empty() {
                return verdict;
            }
            witness_address::control(self.testbed, &self.case.script, &self.addresses)
        };
        self.baseline.get_or_init(take).clone()
    }
}
