//! The programs of a sandbox that brings its own, as a container's image does.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use sandproof_conformance::case::Script;
use sandproof_conformance::receipt::{Outcome, Receipt};
use sandproof_conformance::{SYSTEM_PATH, Step};

use super::Run;

/// The programs that cases use and the image lacks. They are looked for once, when a case first needs one.
#[derive(Default)]
pub(super) struct Image(OnceLock<BTreeSet<String>>);

impl Image {
    pub(super) fn lacks(&self, run: &Run<'_>, program: &str) -> bool {
        run.settings.adapter.own_programs
            && self.0.get_or_init(|| run.runner.without_pause(|| missing_programs(run))).contains(program)
    }
}

/// A program counts as missing only if the probe looked in every place, so a call that fails excuses no case.
fn missing_programs(run: &Run<'_>) -> BTreeSet<String> {
    let programs: BTreeSet<_> = run.settings.corpus.cases().iter().flat_map(|case| &case.programs).collect();
    let looks = |program: &&String| -> Vec<Step> {
        SYSTEM_PATH.split(':').map(|folder| Step::new("open", ["10", &format!("{folder}/{program}"), "read"])).collect()
    };
    let script = Script { attempt: programs.iter().flat_map(looks).collect(), ..Script::default() };
    let Ok(seen) = run.runner.run(&run.trial(script), None, None) else { return BTreeSet::new() };
    let was_refused = |step: &Step| {
        seen.receipts.iter().any(|receipt| matches!(receipt, Receipt::Ended(id, Outcome::Refused(_)) if *id == step.id))
    };
    let searches = programs.into_iter().zip(seen.attempt.chunks(SYSTEM_PATH.split(':').count()));
    searches.filter(|(_, steps)| steps.iter().all(was_refused)).map(|(program, _)| program.clone()).collect()
}
