//! The seeded mix: what each turn of a soak calls is a function of the seed and the turn's number alone.

use super::workload::PROBES;

/// With a registry, one turn in this many is the probe's.
const PROBE_EVERY: u64 = 8;

pub(super) struct Mix {
    seed: u64,
    /// The places of the registry's examples among the workloads, in the order in which they take turns.
    examples: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Draw {
    /// A place among the workloads.
    pub(super) workload: usize,
    /// From 0 to 1: how long a session lasts, or how late a cancel comes.
    pub(super) fraction: f64,
}

impl Mix {
    pub(super) fn new(seed: u64, workloads: usize) -> Self {
        let mut examples: Vec<_> = (PROBES.len()..workloads).collect();
        examples.sort_by_key(|place| scramble(!seed, *place as u64));
        Self { seed, examples }
    }

    /// The first turns, which are made however short the soak is: each of the probe's workloads, and as many examples.
    pub(super) fn opening(&self) -> u64 {
        (PROBES.len() + self.examples.len().min(PROBES.len())) as u64
    }

    pub(super) fn draw(&self, turn: u64) -> Draw {
        let random = scramble(self.seed, turn);
        let workload = match turn.checked_sub(self.opening()) {
            None if turn < PROBES.len() as u64 => turn as usize,
            None => self.examples[turn as usize - PROBES.len()],
            Some(later) if self.examples.is_empty() || later.is_multiple_of(PROBE_EVERY) => probe(random % 100),
            Some(later) => self.example(turn - PROBES.len() as u64 - later.div_ceil(PROBE_EVERY)).unwrap_or_default(),
        };
        Draw { workload, fraction: f64::from((random >> 32) as u32) / f64::from(u32::MAX) }
    }

    /// The examples take turns, so that none is called twice before all have been called.
    pub(super) fn example(&self, count: u64) -> Option<usize> {
        Some(self.examples[count.checked_rem(self.examples.len() as u64)? as usize])
    }
}

fn probe(percentile: u64) -> usize {
    let mut shares = 0;
    let reaches = |(.., share): &(_, _, u64)| {
        shares += share;
        percentile < shares
    };
    PROBES.iter().position(reaches).unwrap_or_default()
}

/// SplitMix64's output number `count`. It is written out so that a seed means the same in every version.
fn scramble(seed: u64, count: u64) -> u64 {
    let state = seed.wrapping_add(count.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(seed: u64, examples: usize, turns: u64) -> Vec<usize> {
        let mix = Mix::new(seed, PROBES.len() + examples);
        (0..turns).map(|turn| mix.draw(turn).workload).collect()
    }

    #[test]
    fn the_seed_alone_decides_the_calls() {
        assert_eq!(calls(7, 3, 500), calls(7, 3, 500));
        assert_ne!(calls(7, 0, 500), calls(8, 0, 500));
    }

    #[test]
    fn each_of_the_probe_s_workloads_gets_its_share() {
        let calls = calls(1, 0, 20_000);
        for (place, (id, _, share)) in PROBES.iter().enumerate() {
            let made = calls.iter().filter(|it| **it == place).count() as u64;
            assert!(made.abs_diff(200 * share) < 150, "{id}: {made}");
        }
    }

    #[test]
    fn no_example_is_called_twice_before_all_have_been_called() {
        for examples in [1, 7, 8, 100] {
            let mut called: Vec<_> = calls(1, examples, 200).into_iter().filter(|it| *it >= PROBES.len()).collect();
            called[..examples].sort_unstable();
            assert!(called[..examples].iter().copied().eq(PROBES.len()..PROBES.len() + examples), "{examples}");
        }
    }
}
