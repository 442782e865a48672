//! Notices a sandbox that has stopped starting its payloads, so that a run does not wait for it once for every case.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::engine::{Observations, TrialError, TrialResult};

/// A call that was ended sooner than this, by a short timeout, may only have been slow.
const STALL: Duration = Duration::from_secs(10);
const MOST_IN_A_ROW: usize = 8;

/// The calls that have hung before their probe started, since the last one that did not.
#[derive(Default)]
pub(crate) struct HangCounter(AtomicUsize);

impl HangCounter {
    pub(crate) fn note(&self, seen: &Observations) {
        if seen.probe_started() {
            self.0.store(0, Ordering::Relaxed);
        } else if seen.elapsed >= STALL {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Whether another call is worth making.
    pub(crate) fn check(&self) -> TrialResult {
        if self.0.load(Ordering::Relaxed) < MOST_IN_A_ROW {
            return Ok(());
        }
        Err(TrialError::Failed(format!("not tried: the sandbox hung at the start of {MOST_IN_A_ROW} calls in a row")))
    }
}
