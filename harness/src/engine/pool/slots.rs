//! A counting semaphore that also measures how many of its slots were in use.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub(crate) struct Slots {
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    size: usize,
    used: usize,
    waiting: usize,
    filled: bool,
    /// The number in use, summed over the time up to `accounted`.
    occupied: Duration,
    accounted: Instant,
}

/// How the slots have been used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    /// Whether they have all been in use at once.
    pub(crate) filled: bool,
    pub(crate) at: Instant,
    /// The number in use, summed over the time up to `at`.
    pub(crate) occupied: Duration,
    /// How many are in use or waited for now.
    pub(crate) wanted: usize,
}

thread_local! {
    /// How long this thread has waited for slots.
    static QUEUED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Times the trials that one thread runs, without the time for which they waited their turn.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch {
    start: Instant,
    queued: Duration,
}

impl Stopwatch {
    pub(crate) fn start() -> Self {
        Self { start: Instant::now(), queued: QUEUED.get() }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.start.elapsed().saturating_sub(QUEUED.get() - self.queued)
    }
}

/// Gives its slot back when dropped.
pub(crate) struct Slot<'a>(&'a Slots);

impl Slots {
    pub(crate) fn new(size: usize) -> Self {
        let now = Instant::now();
        let state = State { size, used: 0, waiting: 0, filled: false, occupied: Duration::ZERO, accounted: now };
        Self { state: Mutex::new(state), freed: Condvar::new() }
    }

    pub(crate) fn take(&self) -> Slot<'_> {
        let (asked, mut state) = (Instant::now(), self.lock());
        state.waiting += 1;
        state = self.freed.wait_while(state, |state| state.used >= state.size).unwrap_or_else(PoisonError::into_inner);
        state.waiting -= 1;
        QUEUED.set(QUEUED.get() + asked.elapsed());
        state.account().used += 1;
        state.filled |= state.used == state.size;
        Slot(self)
    }

    pub(super) fn size(&self) -> usize {
        self.lock().size
    }

    pub(super) fn shrink_to_one(&self) {
        self.lock().size = 1;
    }

    pub(crate) fn load(&self) -> Load {
        let mut state = self.lock();
        let state = state.account();
        Load { filled: state.filled, at: state.accounted, occupied: state.occupied, wanted: state.used + state.waiting }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn account(&mut self) -> &mut Self {
        let now = Instant::now();
        self.occupied += (now - self.accounted) * self.used as u32;
        self.accounted = now;
        self
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.lock().account().used -= 1;
        self.0.freed.notify_one();
    }
}
