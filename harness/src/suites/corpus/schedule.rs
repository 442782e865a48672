//! The order in which cases run, so that the processors have work while some of them wait.

use std::sync::atomic::{AtomicBool, Ordering};

use sandproof_conformance::Case;
use sandproof_conformance::case::{FollowUp, Forbidden, Script};
use sandproof_reports::Suite;

use super::{CaseRunner, result};
use crate::engine::{Stopwatch, Subject, pauses};
use crate::judge::{case, counted};
use crate::suites::Context;

/// The cases that have yet to run, in their order.
pub(crate) struct Schedule<'a> {
    context: Context<'a>,
    cases: Vec<CaseRunner<'a>>,
}

impl<'a> Schedule<'a> {
    /// Runs the cases that need the sandbox to themselves. What they show decides how the others can be run.
    pub(crate) fn after_exclusive(context: Context<'a>, cases: &[&'a Case]) -> Self {
        let cases = cases.iter().map(|case| CaseRunner::new(context.testbed, case));
        let (exclusive, mut cases): (Vec<_>, Vec<_>) = cases.partition(|it| it.case.then == Some(FollowUp::Together));
        cases.sort_by_cached_key(|CaseRunner { case: Case { script, .. }, .. }| {
            (!script.waits_long(), script.policy.caps.is_empty(), !waits(script), script.listeners().next().is_none())
        });
        let (schedule, is_over) = (Self { context, cases }, AtomicBool::new(exclusive.is_empty()));
        std::thread::scope(|scope| {
            // With no thread to be had, each baseline comes after its case.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || schedule.run_baselines_until(&is_over));
            exclusive.iter().for_each(|runner| schedule.run_one(runner));
            is_over.store(true, Ordering::Relaxed);
        });
        schedule
    }

    /// Runs each case once.
    pub(crate) fn run(&self) {
        self.context.stage(counted(self.cases.len(), "case"), &self.cases, |runner| self.run_one(runner));
    }

    fn run_one(&self, runner: &CaseRunner<'_>) {
        let (start, case) = (Stopwatch::start(), runner.case);
        let judgement = self.about(case, || runner.run(None));
        let result = result(case, case.id.clone(), judgement);
        self.context.report(Suite::Corpus, &["check", &case.id], start.elapsed(), result);
    }

    /// Baselines need no sandbox, so they can be taken while it is reserved.
    fn run_baselines_until(&self, is_over: &AtomicBool) {
        let goes_on = |_: &_| !is_over.load(Ordering::Relaxed) && !self.context.testbed.is_interrupted();
        for runner in self.cases.iter().take_while(goes_on).filter(|runner| runner.has_quick_baseline()) {
            self.about(runner.case, || runner.run_baseline());
        }
    }

    fn about<T>(&self, case: &Case, work: impl FnOnce() -> T) -> T {
        self.context.testbed.runner.about(Subject::Result(case.id.clone()), work)
    }
}

/// Whether the probe or a witness is to wait in a trial of `script`.
pub(super) fn waits(script: &Script) -> bool {
    !pauses(&script.attempt).is_empty() || script.forbids(&Forbidden::Inbound) || case::needs_signs(script)
}
