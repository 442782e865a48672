//! Shows a run as it goes: a line for each stage, or with `--verbose` for each result, and on a terminal a progress bar.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sandproof_reports::{Soak, Verdict, inert, terminal};

use super::print;
use crate::record::Event;

const BAR: &str = "     Running [{elapsed_precise}] [{bar:28}] {pos}/{len}: {wide_msg}";
const SOAK_BAR: &str =
    "     Soaking [{elapsed_precise}] [{bar:28}] {pos}/{len} s\n             {prefix}\n             {wide_msg}";

/// A soak says how it stands this often, for a log that has no progress bar.
const LOG_EVERY_MS: u64 = 60_000;

pub(super) struct Progress {
    sandbox: String,
    is_verbose: bool,
    bar: ProgressBar,
    /// Passed, failed, errors and skipped.
    counts: [AtomicUsize; 4],
    /// How often the soak has said how it stands.
    logged: AtomicU64,
}

impl Progress {
    pub(super) fn new(sandbox: &str, is_verbose: bool) -> Self {
        let on_terminal = std::io::stdout().is_terminal() && std::io::stderr().is_terminal();
        let bar = if on_terminal { ProgressBar::new(0) } else { ProgressBar::hidden() };
        if let Ok(style) = ProgressStyle::with_template(BAR) {
            bar.set_style(style.progress_chars("=> "));
        }
        if on_terminal {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self { sandbox: inert(sandbox), is_verbose, bar, counts: Default::default(), logged: AtomicU64::new(0) }
    }

    pub(super) fn show(&self, event: &Event<'_>) {
        match event {
            Event::Starting { what, steps } => {
                self.status("Starting", &format!("{what} under {}", self.sandbox));
                self.bar.set_position(0);
                self.bar.set_length(*steps);
            }
            Event::Advanced => self.bar.inc(1),
            Event::Soaking(soak) => self.show_soak(soak),
            Event::FirstFailure(result) => self.status("Sighted", &inert(&format!("{}: {}", result.id, result.reason))),
            Event::Logged(_) => {}
            Event::Launched(lines) => {
                let lines: Vec<_> = lines.iter().map(|(label, text)| inert(&format!("{label:>12} {text}"))).collect();
                self.line(&lines.join("\n"));
            }
            Event::Finished(result) => {
                let order = [Verdict::Pass, Verdict::Fail, Verdict::Error, Verdict::Skip];
                for (verdict, count) in order.iter().zip(&self.counts) {
                    count.fetch_add(usize::from(*verdict == result.verdict), Ordering::Relaxed);
                }
                let [passed, failed, errors, skipped] =
                    self.counts.each_ref().map(|count| count.load(Ordering::Relaxed));
                self.bar.set_message(format!("{passed} passed, {failed} failed, {errors} errors, {skipped} skipped"));
                if self.is_verbose {
                    self.line(&terminal::result_line(result));
                }
            }
        }
    }

    pub(super) fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn show_soak(&self, soak: &Soak) {
        let incidents = soak.incidents.unwrap_or_default().named().into_iter().filter(|(_, count)| *count > 0);
        let incidents: Vec<_> = incidents.map(|(name, count)| format!("{name}: {count}")).collect();
        let incidents = if incidents.is_empty() { "no incident".to_owned() } else { incidents.join(", ") };
        let in_flight = soak.samples.last().map_or(0.0, |now| now.in_flight);
        let mut standing = format!("{} calls, {in_flight:.1} of {} in flight", soak.calls, soak.target_concurrency);
        standing.extend(soak.latency.map(|it| format!(", median {:.0} ms, p99 {:.0} ms", it.p50_ms, it.p99_ms)));
        let due = soak.duration_ms / LOG_EVERY_MS;
        if self.logged.fetch_max(due, Ordering::Relaxed) < due && self.bar.is_hidden() {
            self.status("Soaking", &format!("{due} min: {standing}; {incidents}"));
        }
        if let Ok(style) = ProgressStyle::with_template(SOAK_BAR) {
            self.bar.set_style(style.progress_chars("=> "));
        }
        self.bar.set_position(soak.duration_ms / 1000);
        self.bar.set_prefix(standing);
        self.bar.set_message(incidents);
    }

    fn status(&self, word: &str, text: &str) {
        let colour = if word == "Sighted" { anstyle::AnsiColor::Yellow } else { anstyle::AnsiColor::Green };
        let style = colour.on_default().bold();
        self.line(&format!("{style}{word:>12}{style:#} {text}"));
    }

    fn line(&self, text: &str) {
        self.bar.suspend(|| print(&format!("{text}\n")));
    }
}
