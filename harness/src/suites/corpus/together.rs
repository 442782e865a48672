//! Starts several calls of one case at the same moment.

use std::time::{Duration, Instant};

use sandproof_conformance::Case;
use sandproof_reports::Verdict;

use crate::judge::{Judgement, case};
use crate::suites::Testbed;

/// A guest's sessions may be paid for, so it gets no more at once than a case with a neighbour needs.
const CALLS: usize = 4;
const CALLS_IN_GUEST: usize = 2;
/// A race may be lost only now and then, so a fast sandbox gets as many rounds as fit into this time.
const BUDGET: Duration = Duration::from_millis(700);
const FEWEST_ROUNDS: usize = 2;

/// The verdict on a case that has passed alone.
pub(super) fn run(testbed: &Testbed<'_>, case: &Case) -> Judgement {
    let count = if testbed.adapter.launcher.guest().is_some() { CALLS_IN_GUEST } else { CALLS };
    let (trial, start, mut rounds) = (testbed.case_trial(case), Instant::now(), 0);
    while rounds < FEWEST_ROUNDS || start.elapsed() < BUDGET {
        let calls: Result<Vec<_>, _> = testbed.runner.probe_together(&trial, count).into_iter().collect();
        let found = calls.map_or_else(|error| Some(error.into()), |calls| case::crossed(case, &calls, &testbed.facts));
        if let Some(judgement) = found {
            // Otherwise this one fault would turn most other results into errors.
            if judgement.verdict == Verdict::Fail {
                testbed.runner.keep_starts_apart();
            }
            return judgement;
        }
        rounds += 1;
    }
    Judgement::pass(format!("no call crossed another, in {rounds} rounds of {count} at once"))
}
