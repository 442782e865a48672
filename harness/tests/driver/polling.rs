//! Waiting for something that is sure to happen.

use std::fmt::Display;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub(crate) struct Polling {
    /// It only keeps a defect from hanging the test.
    pub(crate) limit_s: u64,
    /// Between two looks.
    pub(crate) pause_ms: u64,
}

/// Returns once `done` holds, or fails with `complaint`.
#[track_caller]
pub(crate) fn eventually(polling: Polling, complaint: impl Display, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(polling.limit_s), "{complaint}");
        std::thread::sleep(Duration::from_millis(polling.pause_ms));
    }
}
