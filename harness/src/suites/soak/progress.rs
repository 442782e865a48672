//! Reports the soak while it runs: its figures for the progress display, and records that outlive a SIGKILL.

use std::time::{Duration, Instant};

use super::SoakState;
use crate::record::{Event, RunMeta};

const POLL: Duration = Duration::from_millis(50);
const FIGURES_EVERY: Duration = Duration::from_secs(1);
/// A record is at most a tenth of the run behind, or this much.
const LONGEST_LAG: Duration = Duration::from_secs(10);

pub(super) fn keep(state: &SoakState<'_>) {
    let (recorder, start) = (state.recorder, Instant::now());
    let (mut figures_due, mut record_due) = (start, start);
    while !state.is_over() {
        let now = Instant::now();
        if now >= figures_due {
            figures_due = now + FIGURES_EVERY;
            let (soak, results) = state.summary(false);
            (recorder.notify)(Event::Soaking(&soak));
            if now >= record_due {
                record_due = now + ((now - start) / 10).min(LONGEST_LAG);
                (recorder.notify)(Event::Logged(
                    &recorder.partial(RunMeta { soak: Some(soak), ..RunMeta::default() }, results),
                ));
            }
        }
        std::thread::sleep(POLL);
    }
}
