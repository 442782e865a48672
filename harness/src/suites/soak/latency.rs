//! Percentiles of any number of call times, in a few kilobytes.

use std::time::Duration;

use hdrhistogram::Histogram;
use sandproof_reports::Latency;

const UNITS_PER_MS: f64 = 100.0;

/// Empty until its first time, since most workloads are not timed.
#[derive(Default)]
pub(super) struct Times(Option<Histogram<u32>>);

impl Times {
    pub(super) fn record(&mut self, time: Duration) {
        if self.0.is_none() {
            self.0 = Histogram::new(2).ok();
        }
        // The histogram grows to hold any value.
        let _ = self.0.as_mut().map(|it| it.record((time.as_secs_f64() * 1000.0 * UNITS_PER_MS) as u64));
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self(self.0.into_iter().chain(other.0).reduce(|one, other| one + other))
    }

    pub(super) fn percentiles(&self) -> Option<Latency> {
        let histogram = self.0.as_ref()?;
        let [p50_ms, p90_ms, p99_ms, max_ms] =
            [0.5, 0.9, 0.99, 1.0].map(|quantile| histogram.value_at_quantile(quantile) as f64 / UNITS_PER_MS);
        Some(Latency { p50_ms, p90_ms, p99_ms, max_ms })
    }
}
