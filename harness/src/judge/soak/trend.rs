//! The rule that tells steady growth from warming up, a single step and noise.

/// Fewer readings than this show no trend.
pub(crate) const FEWEST_READINGS: usize = 12;

/// The medians of the second, the fourth and the last sixth of some readings. The first sixth is for warming up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Trend(pub(crate) [u64; 3]);

impl Trend {
    pub(crate) fn of(samples: impl Iterator<Item = Option<u64>>) -> Option<Self> {
        let mut samples: Vec<u64> = samples.flatten().collect();
        let count = samples.len();
        let mut median = |sixth: usize| {
            let part = &mut samples[sixth * count / 6..(sixth + 1) * count / 6];
            part.sort_unstable();
            part[(part.len() - 1) / 2]
        };
        (count >= FEWEST_READINGS).then(|| Self([1, 3, 5].map(&mut median)))
    }

    /// Whether it rose by at least `step` twice in a row.
    pub(crate) fn grows(self, step: u64) -> bool {
        self.0.windows(2).all(|pair| pair[1].saturating_sub(pair[0]) >= step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grows(level: impl Fn(u64) -> u64) -> bool {
        Trend::of((0..60).map(|moment| Some(level(moment)))).unwrap().grows(2)
    }

    #[test]
    fn a_slow_leak_shows_through_spikes() {
        assert!(grows(|moment| moment / 10));
        assert!(grows(|moment| moment + if moment % 7 == 0 { 1000 } else { 0 }));
    }

    #[test]
    fn warming_up_a_single_step_and_a_sawtooth_are_no_growth() {
        assert!(!grows(|moment| 100 * moment.min(25)));
        assert!(!grows(|moment| if moment > 45 { 1000 } else { 0 }));
        assert!(!grows(|moment| 100 * (moment % 5)));
    }

    #[test]
    fn too_few_readings_show_nothing() {
        assert_eq!(Trend::of((0..60).map(|moment| (moment < 11).then_some(moment))), None);
    }
}
