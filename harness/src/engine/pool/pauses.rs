//! Notices time in which the harness did not run, because it was stopped or the machine slept.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use crate::engine::{End, Observations};

const TICK: Duration = Duration::from_millis(100);
/// A tick that is this late shows a pause.
const SHORTEST: Duration = Duration::from_millis(500);
/// A pause this long spoils any trial: the sandbox's own deadline, or the probe's, may have passed in it.
const LONG: Duration = Duration::from_secs(2);

/// The last tick, and all pauses up to it. It is the wall clock's, since the monotonic one stands still in a sleep.
#[derive(Clone)]
pub(crate) struct PauseClock(Arc<Mutex<(SystemTime, Duration)>>);

impl PauseClock {
    /// Its thread ends soon after the clock is dropped.
    pub(crate) fn start() -> std::io::Result<Self> {
        let clock = Self(Arc::new(Mutex::new((SystemTime::now(), Duration::ZERO))));
        let ticking = Arc::downgrade(&clock.0);
        std::thread::Builder::new().spawn(move || {
            while ticking.upgrade().map(|clock| Self(clock).total()).is_some() {
                std::thread::sleep(TICK);
            }
        })?;
        Ok(clock)
    }

    /// How long the harness has been paused so far.
    pub(crate) fn total(&self) -> Duration {
        let (last, total) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = SystemTime::now();
        *total += now.duration_since(*last).ok().filter(|since| *since >= SHORTEST).unwrap_or_default();
        *last = now;
        *total
    }
}

/// Whether a pause of this length during a trial may explain what was seen.
pub(crate) fn spoils(pause: Duration, seen: &Observations) -> bool {
    let is_timed =
        seen.late.is_some() || seen.end == End::Overran || !seen.survivors.is_empty() || !seen.zombies.is_empty();
    let overran = seen.life.span.is_some_and(|span| span.overrun(seen.timeout) >= SHORTEST);
    pause >= LONG || (!pause.is_zero() && (is_timed || overran))
}
