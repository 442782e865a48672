//! Decides how many of the soak's slots may be filled with sessions out of turn.
//!
//! Such a session keeps calls from its slot for half a second or more, so a passing dip gets only a few. Once the calls
//! have really fallen short, every gap is filled before it opens, and for a good while, because filling takes time.

use std::time::{Duration, Instant};

use crate::engine::Load;

/// Below this share of the slots, held lately, a quarter of them may be filled.
const DIP: f64 = 0.94;
/// Below either of these, held lately or since the start, all may be.
const SLUMP: f64 = 0.8;
const ARREARS: f64 = 0.94;
/// "Lately" is a moving mean over a third of the soak, or over this long if that is less.
const LONGEST_MEMORY: Duration = Duration::from_secs(2);
/// A soak shorter than this could not make up for a dip, so its slots are filled from the start.
const SHORT_SOAK: Duration = Duration::from_secs(5);
/// Otherwise filling them all is spread over this long. After a stall of the disk, the calls are back by then.
const RAMP: Duration = Duration::from_millis(250);
/// How long the filling goes on after its cause.
const FILLING: Duration = Duration::from_secs(60);

pub(super) struct SlotFiller {
    target: usize,
    memory: Duration,
    /// When the slots were first seen filled, and the last look at them.
    first: Load,
    last: Load,
    lately: f64,
    few_until: Instant,
    all_until: Instant,
    spacing: Duration,
    next_at: Instant,
}

impl SlotFiller {
    pub(super) fn new(target: usize, duration: Duration, first: Load) -> Self {
        let memory = (duration / 3).min(LONGEST_MEMORY);
        let (now, is_short) = (first.at, duration < SHORT_SOAK);
        let (all_until, spacing) = if is_short { (now + FILLING, Duration::ZERO) } else { (now, RAMP / target as u32) };
        Self { target, memory, first, last: first, lately: 1.0, few_until: now, all_until, spacing, next_at: now }
    }

    /// The most sessions out of turn that may be under way once another has started. Loads must come in their order.
    pub(super) fn most_sessions(&mut self, load: Load) -> usize {
        if self.first.filled {
            self.weigh(load);
        } else {
            self.first = load;
        }
        self.last = load;
        let most = match load {
            Load { at, filled: true, .. } if at < self.next_at => 0,
            Load { wanted, .. } if wanted >= self.target + self.target / 2 => 0,
            Load { filled, at, .. } if !filled || at < self.all_until => self.target,
            Load { at, .. } if at < self.few_until => self.target.div_ceil(4),
            _ => 0,
        };
        if most > 0 {
            self.next_at = load.at + self.spacing;
        }
        most
    }

    fn weigh(&mut self, load: Load) {
        // The seconds for which all the slots would have to stand empty, to lose as much.
        let lost = |since: Load| {
            (load.at - since.at).as_secs_f64() - (load.occupied - since.occupied).as_secs_f64() / self.target as f64
        };
        let (passed, elapsed) = (load.at - self.last.at, (load.at - self.first.at).max(self.memory));
        if !passed.is_zero() {
            let share = 1.0 - lost(self.last) / passed.as_secs_f64();
            self.lately += (share - self.lately) * (1.0 - (-passed.div_duration_f64(self.memory)).exp());
        }
        if self.lately < SLUMP || 1.0 - lost(self.first) / elapsed.as_secs_f64() < ARREARS {
            self.all_until = load.at + FILLING;
        } else if self.lately < DIP {
            self.few_until = load.at + FILLING;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answer after each phase of a soak of eight slots. A phase is its milliseconds and the slots in use.
    fn answers(seconds: u64, phases: &[(u64, usize)]) -> Vec<usize> {
        let mut load = Load { filled: true, at: Instant::now(), occupied: Duration::ZERO, wanted: 8 };
        let mut filler = SlotFiller::new(8, Duration::from_secs(seconds), load);
        let answer = |&(millis, used): &(u64, usize)| {
            let passed = Duration::from_millis(millis);
            load = Load { at: load.at + passed, occupied: load.occupied + passed * used as u32, wanted: used, ..load };
            filler.most_sessions(load)
        };
        phases.iter().map(answer).collect()
    }

    #[test]
    fn a_brief_dip_is_left_alone_and_a_longer_one_gets_a_few_sessions_for_a_minute() {
        assert_eq!(answers(3600, &[(20_000, 8), (100, 4), (2000, 7), (50_000, 8), (20_000, 8)]), [0, 0, 2, 2, 0]);
    }

    #[test]
    fn a_slump_is_filled_however_well_the_soak_has_gone() {
        assert_eq!(answers(3600, &[(600_000, 8), (2000, 4), (50_000, 8)]), [0, 8, 8]);
    }

    #[test]
    fn a_slight_shortage_is_filled_if_it_would_add_up_to_a_shortfall() {
        assert_eq!(answers(3600, &[(2000, 7)]), [8]);
    }

    #[test]
    fn sessions_do_not_all_start_at_once_after_a_stall() {
        assert_eq!(answers(3600, &[(2000, 0), (1, 0), (40, 0)]), [8, 0, 8]);
    }

    #[test]
    fn a_short_soak_is_filled_from_the_start_and_at_once() {
        assert_eq!(answers(2, &[(10, 8), (1, 8)]), [8, 8]);
    }
}
