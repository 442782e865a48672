//! A counting semaphore that also measures how many of its slots were in use.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub(crate) struct Slots {
    size: usize,
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    used: usize,
    since: Instant,
    /// The number in use, summed over time up to `since`.
    occupied: Duration,
}

/// Gives its slot back when dropped.
pub(super) struct Slot<'a>(&'a Slots);

impl Slots {
    pub(crate) fn new(size: usize) -> Self {
        let state = State { used: 0, since: Instant::now(), occupied: Duration::ZERO };
        Self { size, state: Mutex::new(state), freed: Condvar::new() }
    }

    pub(super) fn take(&self) -> Slot<'_> {
        let waited = self.freed.wait_while(self.lock(), |state| state.used >= self.size);
        waited.unwrap_or_else(PoisonError::into_inner).account().used += 1;
        Slot(self)
    }

    /// The time for which slots have been in use, all added up.
    pub(crate) fn occupied(&self) -> Duration {
        self.lock().account().occupied
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn account(&mut self) -> &mut Self {
        let now = Instant::now();
        self.occupied += (now - self.since) * self.used as u32;
        self.since = now;
        self
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.lock().account().used -= 1;
        self.0.freed.notify_one();
    }
}
