//! Cancels a call again and again, at moments spread over its start-up.

use std::time::{Duration, Instant};

use super::{COMMAND_LIMIT, EventLoop, LaunchController};
use crate::engine::{Cancel, TrialResult, Visibility};

/// A sweep makes this many launches, or fewer if they take longer than the limit.
const SWEEP_LAUNCHES: u32 = 48;
const SWEEP_LIMIT: Duration = Duration::from_secs(15);

impl LaunchController<'_> {
    /// In a soak, a sweep is this single launch.
    pub(crate) fn cancel_early(&mut self, signal: i32, Cancel { after, late_start }: Cancel) -> TrialResult {
        self.events.until(after, |_| false)?;
        self.still_runs();
        self.cancel(signal)?;
        self.events.until(late_start, shows_life).map(drop)
    }

    /// The first launch ran until it was alive, which measured the start-up. The others are cancelled within that
    /// time, at moments that halve the untried stretches, so that a sweep cut short is still evenly spread.
    pub(crate) fn sweep(&mut self, signal: i32) -> TrialResult {
        let begun = Instant::now();
        let startup = self.events.call().ended.map_or(self.trial.startup, |(_, elapsed)| elapsed);
        let first = self.events.calls.len();
        for launch in 0..SWEEP_LAUNCHES {
            if !self.report.survivors.is_empty() || (launch >= 8 && begun.elapsed() > SWEEP_LIMIT) {
                break;
            }
            let fraction = f64::from(launch.reverse_bits()) / f64::from(u32::MAX);
            // Squared, because a launcher makes its first child early, and that is where the races are.
            let delay = startup.mul_f64(fraction * fraction);
            // Every launch has the session's name, and one that found it still taken would test nothing.
            self.events.run_command(self.launch, &self.launch.teardown, COMMAND_LIMIT)?;
            self.events.calls.truncate(first);
            self.events.launch(self.launch)?;
            self.events.until(delay, |_| false)?;
            self.cancel(signal)?;
            if self.report.life.visibility != Visibility::Descendant {
                // A daemon that was asked in time starts the payload although its client is gone.
                self.events.soon(2 * startup, shows_life)?;
            }
            self.settle()?;
            for survivor in &mut self.report.survivors {
                survivor.push_str(&format!(", from a call cancelled after {:.1} ms", delay.as_secs_f64() * 1000.0));
            }
        }
        // The first launch is the one whose receipts count.
        let last = self.events.calls.len() - 1;
        self.events.calls.swap(first - 1, last);
        Ok(())
    }
}

fn shows_life(events: &mut EventLoop) -> bool {
    events.call().signs.look();
    events.call().signs.alive() > 0
}
