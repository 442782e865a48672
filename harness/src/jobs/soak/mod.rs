//! The soak: calls without pause at twice the expected concurrency, each one watched like any other trial.
//!
//! `callers` make the calls that `mix` draws, and enter what `call` finds in the `ledger`. The `monitor` keeps the
//! clock and reads the levels, and the `journal` reports the ledger while the soak runs.

mod call;
mod callers;
mod growth;
mod journal;
mod latency;
mod ledger;
mod mix;
mod monitor;
mod series;
mod shortage;
mod tally;
mod trend;
mod workload;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sandproof_reports::{Soak, TestResult};

use super::tools::Roster;
use super::{Event, Run};
use crate::os::Process;
use crate::trial::Slots;
use ledger::Ledger;
use workload::Workload;

/// What a soak is asked to do.
pub(crate) struct Regimen {
    /// The subcommand that it is a part of.
    pub(crate) command: &'static str,
    pub(crate) expected: usize,
    pub(crate) duration: Duration,
    pub(crate) seed: u64,
    /// Where else the sandbox keeps files.
    pub(crate) folders: Vec<PathBuf>,
    /// The sandbox's processes that no call starts.
    pub(crate) daemons: Vec<Process>,
}

/// What the threads of a soak share.
struct Soaking<'a> {
    run: &'a Run<'a>,
    regimen: &'a Regimen,
    /// The probe's come first.
    workloads: Vec<Workload<'a>>,
    rerun: String,
    slots: Slots,
    ledger: Mutex<Ledger>,
    time_is_up: AtomicBool,
}

/// Keeps twice the expected number of calls in flight: the probe's workloads, and the examples of `tools`.
pub(crate) fn run(run: &Run<'_>, tools: &Roster<'_>, regimen: &Regimen) -> Soak {
    let rerun = regimen.rerun(run);
    let cases = workload::probe_cases(run);
    let workloads = workload::all(run, &cases, tools, &rerun);
    let (duration, target, seed) = (humantime::format_duration(regimen.duration), regimen.target(), regimen.seed);
    let what = format!("a soak of {duration} at {target} concurrent calls, with seed {seed},");
    (run.events)(Event::Starting { what, steps: regimen.duration.as_secs() });
    let ledger = Mutex::new(Ledger::new(workloads.len()));
    // A sandbox that starts nothing gives every workload its error at once.
    let time_is_up = AtomicBool::new(run.preflight.failure.is_some());
    let soaking = Soaking { run, regimen, workloads, rerun, slots: Slots::new(target), ledger, time_is_up };
    std::thread::scope(|scope| {
        let _ = std::thread::Builder::new().spawn_scoped(scope, || journal::keep(&soaking));
        // With no thread for the callers no call is made, and the soak falls short of its concurrency.
        let _ = std::thread::Builder::new().spawn_scoped(scope, || callers::keep_busy(&soaking));
        monitor::watch(&soaking);
        soaking.time_is_up.store(true, Ordering::Relaxed);
    });
    let (soak, results) = soaking.account(!run.is_interrupted());
    results.into_iter().for_each(|result| run.add(result));
    soak
}

impl Regimen {
    /// With a seed of its own, and nothing more to watch.
    pub(crate) fn new(command: &'static str, expected: usize, duration: Duration) -> Self {
        let seed = getrandom::u32().unwrap_or_default().into();
        Self { command, expected, duration, seed, folders: Vec::new(), daemons: Vec::new() }
    }

    fn target(&self) -> usize {
        2 * self.expected
    }

    fn rerun(&self, run: &Run<'_>) -> String {
        let duration = humantime::format_duration(self.duration).to_string().replace(' ', "");
        let load =
            [("--concurrency", self.expected.to_string()), ("--duration", duration), ("--seed", self.seed.to_string())];
        let folders = self.folders.iter().map(|folder| ("--watch-folder", folder.display().to_string()));
        let daemons = self.daemons.iter().map(|daemon| ("--watch-process", daemon.pid.to_string()));
        let flags: Vec<_> = load.into_iter().chain(folders).chain(daemons).collect();
        let words = flags.iter().flat_map(|(flag, value)| [*flag, value]);
        run.settings.rerun(&["soak"].into_iter().chain(words).collect::<Vec<_>>())
    }
}

impl Soaking<'_> {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_over(&self) -> bool {
        self.time_is_up.load(Ordering::Relaxed) || self.run.is_interrupted()
    }

    /// The figures and the results so far. Only a soak that ran to its end is held to its concurrency.
    fn account(&self, is_whole: bool) -> (Soak, Vec<TestResult>) {
        let ledger = self.ledger();
        let soak = ledger.figures(self.regimen, &self.workloads);
        let results = (ledger.results(&self.workloads).into_iter())
            .chain(ledger.growth.results(&soak, self.regimen))
            .chain(callers::shortfall(&soak, self.regimen.duration).filter(|_| is_whole));
        let results = results.map(|result| TestResult { rerun: self.rerun.clone(), ..result }).collect();
        (soak, results)
    }
}
