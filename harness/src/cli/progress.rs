//! Shows a run as it goes: a line for each result, and on a terminal a progress bar below them.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sandproof_reports::{Verdict, inert, terminal};

use super::print;
use crate::jobs::Event;

const BAR: &str = "     Running [{elapsed_precise}] [{bar:28}] {pos}/{len}: {wide_msg}";

pub(super) struct Progress {
    sandbox: String,
    bar: ProgressBar,
    /// Passed, failed, errors and skipped.
    counts: [AtomicUsize; 4],
}

impl Progress {
    pub(super) fn new(sandbox: &str) -> Self {
        let on_terminal = std::io::stdout().is_terminal() && std::io::stderr().is_terminal();
        let bar = if on_terminal { ProgressBar::new(0) } else { ProgressBar::hidden() };
        if let Ok(style) = ProgressStyle::with_template(BAR) {
            bar.set_style(style.progress_chars("=> "));
        }
        bar.enable_steady_tick(Duration::from_millis(250));
        Self { sandbox: inert(sandbox), bar, counts: Default::default() }
    }

    pub(super) fn show(&self, event: &Event<'_>) {
        match event {
            Event::Starting { what, steps } => {
                let style = anstyle::AnsiColor::Green.on_default().bold();
                self.line(&format!("{style}{:>12}{style:#} {what} under {}", "Starting", self.sandbox));
                self.bar.set_position(0);
                self.bar.set_length(*steps);
            }
            Event::Advanced => self.bar.inc(1),
            Event::Finished(result) => {
                let order = [Verdict::Pass, Verdict::Fail, Verdict::Error, Verdict::Skip];
                for (verdict, count) in order.iter().zip(&self.counts) {
                    count.fetch_add(usize::from(*verdict == result.verdict), Ordering::Relaxed);
                }
                let [passed, failed, errors, skipped] =
                    self.counts.each_ref().map(|count| count.load(Ordering::Relaxed));
                self.bar.set_message(format!("{passed} passed, {failed} failed, {errors} errors, {skipped} skipped"));
                self.line(&terminal::result_line(result));
            }
        }
    }

    pub(super) fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn line(&self, text: &str) {
        self.bar.suspend(|| print(&format!("{text}\n")));
    }
}
