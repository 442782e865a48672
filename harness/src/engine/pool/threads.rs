//! Works through lists on several threads, which all lists of a run share.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::debugging::{subject, with_subject};
use crate::engine::Runner;

/// Most trials spend their time waiting, so this many may be under way for each that is busy.
const WAITING_PER_JOB: usize = 12;
/// Each trial under way takes a descriptor, and macOS allows 256 by default.
const MOST_THREADS: usize = 128;

pub(super) fn for_jobs(jobs: usize) -> AtomicUsize {
    AtomicUsize::new(jobs.saturating_mul(WAITING_PER_JOB).min(MOST_THREADS) - 1)
}

impl Runner {
    /// Does `work` for each item, beginning in order, until the run is cancelled. `work` may call this too.
    pub(crate) fn map<'a, T: Sync, R: Send>(&self, items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
        let wanted = items.len().saturating_sub(1);
        let free = self.free_threads.fetch_update(Relaxed, Relaxed, |free| Some(free.saturating_sub(wanted)));
        let more = free.unwrap_or_default().min(wanted);
        let (next, lent, done) = (AtomicUsize::new(0), AtomicUsize::new(more), Mutex::new(BTreeMap::new()));
        let subject = subject();
        on_threads(1 + more, || {
            let places = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            for place in places.take_while(|place| *place < items.len() && !self.cancel_pipe.is_cancelled()) {
                let outcome = with_subject(subject.clone(), || work(&items[place]));
                done.lock().unwrap_or_else(PoisonError::into_inner).insert(place, outcome);
            }
            if lent.fetch_update(Relaxed, Relaxed, |lent| lent.checked_sub(1)).is_ok() {
                self.free_threads.fetch_add(1, Relaxed);
            }
        });
        self.free_threads.fetch_add(lent.into_inner(), Relaxed);
        done.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().collect()
    }
}

/// Runs `work` on up to `count` threads. The caller's is one of them, so it runs even if no other can be started.
pub(crate) fn on_threads(count: usize, work: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        for _ in 1..count {
            let _ = std::thread::Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}
