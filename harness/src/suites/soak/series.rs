//! The soak over time, as intervals that are joined in pairs whenever there would be too many.

use std::time::Duration;

use sandproof_reports::{Incidents, Levels, SoakSample};

use super::latency::Times;

/// Even, so that all intervals stay equally long.
const MOST_INTERVALS: usize = 240;

#[derive(Default)]
pub(super) struct Interval {
    /// Its end on the soak's clock, and the time for which slots had been in use by then, summed over the slots.
    pub(super) end: Duration,
    pub(super) occupied: Duration,
    pub(super) calls: u64,
    pub(super) incidents: Incidents,
    pub(super) times: Times,
    pub(super) levels: Levels,
    ticks: u64,
}

#[derive(Default)]
pub(super) struct Series {
    closed: Vec<Interval>,
    /// Whatever happens is entered here.
    pub(super) open: Interval,
    halvings: u32,
}

impl Series {
    /// The clock has reached `now`. The last interval stays open, for the calls that return after it.
    pub(super) fn tick(&mut self, now: Duration, occupied: Duration, levels: Levels, is_last: bool) {
        let open = &mut self.open;
        (open.end, open.occupied, open.levels) = (now, occupied, latest(open.levels, levels));
        open.ticks += 1;
        if is_last || open.ticks < 1 << self.halvings {
            return;
        }
        self.closed.push(std::mem::take(&mut self.open));
        if self.closed.len() == MOST_INTERVALS {
            let mut intervals = std::mem::take(&mut self.closed).into_iter();
            self.closed = std::iter::from_fn(|| Some(intervals.next()?.join(intervals.next()?))).collect();
            self.halvings += 1;
        }
    }

    fn intervals(&self) -> impl Iterator<Item = &Interval> {
        self.closed.iter().chain([&self.open]).filter(|interval| interval.ticks > 0)
    }

    /// The time of the last tick.
    pub(super) fn now(&self) -> Duration {
        self.open.end.max(self.closed.last().map_or(Duration::ZERO, |last| last.end))
    }

    /// The time on the clock, and the mean number of calls in flight up to then.
    pub(super) fn held(&self) -> (Duration, f64) {
        self.intervals().last().map(|last| (last.end, mean(last.occupied, last.end))).unwrap_or_default()
    }

    pub(super) fn samples(&self) -> Vec<SoakSample> {
        let mut before = (Duration::ZERO, Duration::ZERO);
        let sample = |interval: &Interval| {
            let (began, occupied) = std::mem::replace(&mut before, (interval.end, interval.occupied));
            SoakSample {
                at_ms: interval.end.as_millis() as u64,
                in_flight: mean(interval.occupied - occupied, interval.end - began),
                calls: interval.calls,
                incidents: Some(interval.incidents).filter(|some| *some != Incidents::default()),
                latency: interval.times.percentiles(),
                levels: interval.levels,
            }
        };
        self.intervals().map(sample).collect()
    }
}

impl Interval {
    fn join(mut self, next: Self) -> Self {
        self.incidents += next.incidents;
        Self {
            calls: self.calls + next.calls,
            incidents: self.incidents,
            times: self.times.join(next.times),
            levels: latest(self.levels, next.levels),
            ticks: self.ticks + next.ticks,
            ..next
        }
    }
}

fn mean(occupied: Duration, over: Duration) -> f64 {
    (occupied.as_secs_f64() / over.as_secs_f64().max(f64::EPSILON) * 100.0).round() / 100.0
}

fn latest(old: Levels, new: Levels) -> Levels {
    Levels {
        scratch_bytes: new.scratch_bytes.or(old.scratch_bytes),
        scratch_inodes: new.scratch_inodes.or(old.scratch_inodes),
        session_descriptors: new.session_descriptors.or(old.session_descriptors),
        session_memory: new.session_memory.or(old.session_memory),
        daemon_descriptors: new.daemon_descriptors.or(old.daemon_descriptors),
        daemon_memory: new.daemon_memory.or(old.daemon_memory),
        harness_descriptors: new.harness_descriptors.or(old.harness_descriptors),
        harness_memory: new.harness_memory.or(old.harness_memory),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_of_ticks_stays_bounded_and_loses_no_call_or_incident() {
        let (mut series, day) = (Series::default(), 86_400);
        for second in 1..=day {
            series.open.calls += 3;
            series.open.incidents.zombies += u64::from(second == 1000);
            series.open.times.record(Duration::from_millis(if second == 1000 { 900 } else { 10 }));
            let now = Duration::from_secs(second);
            series.tick(now, 8 * now, Levels { scratch_bytes: Some(second), ..Levels::default() }, second == day);
        }
        let samples = series.samples();
        assert!((MOST_INTERVALS / 2..=MOST_INTERVALS).contains(&samples.len()), "{}", samples.len());
        assert_eq!(samples.iter().map(|sample| sample.calls).sum::<u64>(), 3 * day);
        assert!(samples.iter().all(|it| it.in_flight == 8.0 && it.levels.scratch_bytes == Some(it.at_ms / 1000)));
        let eventful: Vec<_> = samples.iter().filter(|sample| sample.incidents.is_some()).collect();
        assert!(matches!(eventful[..], [only] if only.latency.is_some_and(|it| it.p50_ms < 11.0 && it.max_ms > 899.0)));
    }
}
