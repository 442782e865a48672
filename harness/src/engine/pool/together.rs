//! Calls that start at the same moment, and calls that never do.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::debugging::{subject, with_subject};
use super::{Runner, on_threads};
use crate::engine::{Observations, TrialRequest, TrialResult};

/// How long a call waits for the worlds of the others, one of which may have failed.
const PATIENCE: Duration = Duration::from_secs(5);

impl Runner {
    /// Makes `count` calls of `trial` at once, each in a world of its own, whatever the number of jobs.
    pub(crate) fn probe_together(&self, trial: &TrialRequest, count: usize) -> Vec<TrialResult<Observations>> {
        let (missing, arrived, results) = (Mutex::new(count), Condvar::new(), Mutex::new(Vec::new()));
        let await_others = || {
            let mut missing = missing.lock().unwrap_or_else(PoisonError::into_inner);
            *missing -= 1;
            arrived.notify_all();
            drop(arrived.wait_timeout_while(missing, PATIENCE, |missing| *missing > 0));
        };
        let subject = subject();
        on_threads(count, || {
            let result =
                with_subject(subject.clone(), || self.hold(trial, None, None, None, &await_others, &mut |_| ()));
            results.lock().unwrap_or_else(PoisonError::into_inner).push(result);
        });
        results.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// From here on, a call starts only when every other has ended or is waiting, as with one job.
    pub(crate) fn keep_starts_apart(&self) {
        self.jobs.shrink_to_one();
    }
}
