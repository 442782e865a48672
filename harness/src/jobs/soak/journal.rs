//! Reports the soak while it runs: its figures for the progress display, and records that outlive a SIGKILL.

use std::time::{Duration, Instant};

use super::Soaking;
use crate::jobs::Event;
use crate::jobs::interim::Interim;

const GLANCE: Duration = Duration::from_millis(50);
const FIGURES_EVERY: Duration = Duration::from_secs(1);
/// A record is at most a tenth of the run behind, or this much.
const LONGEST_LAG: Duration = Duration::from_secs(10);

pub(super) fn keep(soaking: &Soaking<'_>) {
    let (run, start) = (soaking.run, Instant::now());
    let interim = Interim::of(run, soaking.regimen.command);
    let (mut figures_due, mut record_due) = (start, start);
    while !soaking.is_over() {
        let now = Instant::now();
        if now >= figures_due {
            figures_due = now + FIGURES_EVERY;
            let (soak, results) = soaking.account(false);
            (run.events)(Event::Soaking(&soak));
            if now >= record_due {
                record_due = now + ((now - start) / 10).min(LONGEST_LAG);
                (run.events)(Event::Logged(&interim.with(soak, results)));
            }
        }
        std::thread::sleep(GLANCE);
    }
}
