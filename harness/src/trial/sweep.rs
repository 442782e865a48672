//! Cancels a call again and again, at moments spread over its start-up.

use std::time::{Duration, Instant};

use super::ending::{COMMAND_LIMIT, Conductor};
use super::{Trouble, Vantage};

/// A sweep makes this many launches, or fewer if they take longer than the limit.
const SWEEP_LAUNCHES: u32 = 48;
const SWEEP_LIMIT: Duration = Duration::from_secs(15);

impl Conductor<'_> {
    /// The first launch ran until it was alive, which measured the start-up. The others are cancelled within that
    /// time, at moments that halve the untried stretches, so that a sweep cut short is still evenly spread.
    pub(super) fn sweep(&mut self, signal: i32) -> Result<(), Trouble> {
        let begun = Instant::now();
        let startup = self.watch.call().ended.map_or(self.trial.startup, |(_, elapsed)| elapsed);
        let first = self.watch.calls.len();
        for launch in 0..SWEEP_LAUNCHES {
            if !self.aftermath.survivors.is_empty() || (launch >= 8 && begun.elapsed() > SWEEP_LIMIT) {
                break;
            }
            let fraction = f64::from(launch.reverse_bits()) / f64::from(u32::MAX);
            // Squared, because a launcher makes its first child early, and that is where the races are.
            let delay = startup.mul_f64(fraction * fraction);
            // Every launch has the session's name, and one that found it still taken would test nothing.
            self.watch.run_command(self.launch, &self.launch.teardown, COMMAND_LIMIT)?;
            self.watch.calls.truncate(first);
            self.watch.launch(self.launch)?;
            self.watch.until(delay, |_| false)?;
            self.cancel(signal)?;
            if self.aftermath.life.vantage != Vantage::Descendant {
                // A daemon that was asked in time starts the payload although its client is gone.
                self.watch.soon(2 * startup, |watch| {
                    watch.call().signs.look();
                    watch.call().signs.alive() > 0
                })?;
            }
            self.settle()?;
            for survivor in &mut self.aftermath.survivors {
                survivor.push_str(&format!(", from a call cancelled after {:.1} ms", delay.as_secs_f64() * 1000.0));
            }
        }
        // The first launch is the one whose receipts count.
        let last = self.watch.calls.len() - 1;
        self.watch.calls.swap(first - 1, last);
        Ok(())
    }
}
