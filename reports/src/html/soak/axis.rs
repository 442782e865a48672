//! An axis from zero, with round ticks.

/// An axis has at most this many steps.
const MOST_STEPS: f64 = 4.0;
const SIZES: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
/// In seconds. Beyond the last, steps double.
const CLOCK_STEPS: [f64; 13] = [0.25, 0.5, 1.0, 2.0, 5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 900.0, 1800.0, 3600.0];

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Count,
    Millis,
    Bytes,
}

pub(super) struct Axis {
    /// The value at its far end.
    pub(super) top: f64,
    pub(super) ticks: Vec<(f64, String)>,
}

impl Axis {
    /// Reaches a round value at or above `most`.
    pub(super) fn of_values(most: f64, unit: Unit) -> Self {
        // A record is a file that anyone may have written.
        let most = most.clamp(1.0, 1e18);
        let (scale, suffix) = match unit {
            Unit::Count => (1.0, ""),
            Unit::Millis if most >= 4000.0 => (1000.0, "s"),
            Unit::Millis => (1.0, "ms"),
            Unit::Bytes => {
                let power = ((most / MOST_STEPS).max(1.0).log(1024.0) as usize).min(SIZES.len() - 1);
                (1024_f64.powi(power as i32), SIZES[power])
            }
        };
        let least = (most / scale / MOST_STEPS).max(1.0);
        let decade = 10_f64.powi(least.log10() as i32);
        let step = [1.0, 2.0, 5.0].map(|digit| digit * decade).into_iter().find(|step| *step >= least);
        let step = step.unwrap_or(10.0 * decade);
        let steps = (most / scale / step).ceil();
        let tick =
            |n: u32| (f64::from(n) * step * scale, format!("{} {suffix}", f64::from(n) * step).trim().to_owned());
        Self { top: steps * step * scale, ticks: (0..=steps as u32).map(tick).collect() }
    }

    /// Ends at `end` milliseconds.
    pub(super) fn of_time(end: f64) -> Self {
        let top = end.max(1.0);
        let longer = std::iter::successors(Some(7200.0), |step| Some(2.0 * step));
        let fits = |step: &f64| top / 1000.0 / step < MOST_STEPS + 2.0;
        let step = CLOCK_STEPS.into_iter().chain(longer).find(fits).unwrap_or(top);
        let (scale, suffix) = [(3600.0, "h"), (60.0, "min")].into_iter().find(|it| step >= it.0).unwrap_or((1.0, "s"));
        let tick = |n: u32| (f64::from(n) * step * 1000.0, format!("{} {suffix}", f64::from(n) * step / scale));
        Self { top, ticks: (0..=(top / 1000.0 / step) as u32).map(tick).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> String {
        axis.ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        assert_eq!(labels(Axis::of_values(0.0, Unit::Count)), "0, 1");
        assert_eq!(labels(Axis::of_values(7.9, Unit::Count)), "0, 2, 4, 6, 8");
        assert_eq!(labels(Axis::of_values(23e6, Unit::Bytes)), "0 MiB, 10 MiB, 20 MiB, 30 MiB");
        assert_eq!(labels(Axis::of_time(3_600_020.0)), "0 min, 15 min, 30 min, 45 min, 60 min");
    }

    #[test]
    fn absurd_values_still_give_a_few_ticks() {
        for axis in [Axis::of_values(f64::MAX, Unit::Millis), Axis::of_values(-1.0, Unit::Bytes), Axis::of_time(2e19)] {
            assert!((1..=7).contains(&axis.ticks.len()) && axis.top > 0.0);
        }
    }
}
