//! The soak: calls without pause at twice the expected concurrency, each one watched like any other trial.
//!
//! `callers` make the calls that `mix` draws, and enter what the judge finds in the `stats`. The `monitor` keeps the
//! clock and reads the levels, and `progress` reports the statistics while the soak runs. Beside them, each MCP server is
//! started once and kept alive.

mod callers;
mod latency;
mod mix;
mod monitor;
mod progress;
mod series;
mod slot_filler;
mod stats;
mod workload;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sandproof_reports::{Soak, Suite, TestResult, Verdict};

use super::tools::{ToolSet, ToolSuite, TracedTool};
use super::{Context, Testbed};
use crate::engine::Slots;
use crate::engine::os::Process;
use crate::judge::soak::shortfall;
use crate::record::{Event, Recorder};
use stats::SoakStats;
use workload::Workload;

/// What a soak is asked to do.
pub(crate) struct SoakConfig {
    pub(crate) expected: usize,
    pub(crate) duration: Duration,
    pub(crate) seed: u64,
    /// Where else the sandbox keeps files.
    pub(crate) folders: Vec<PathBuf>,
    /// The sandbox's processes that no call starts.
    pub(crate) daemons: Vec<Process>,
}

/// What the threads of a soak share.
struct SoakState<'a> {
    testbed: &'a Testbed<'a>,
    recorder: &'a Recorder<'a>,
    config: &'a SoakConfig,
    /// The probe's come first.
    workloads: Vec<Workload<'a>>,
    rerun: String,
    slots: Slots,
    stats: Mutex<SoakStats>,
    time_is_up: AtomicBool,
}

/// Keeps twice the expected number of calls in flight: the probe's workloads, and the examples of the tools that are
/// `traced` already and of the `others`.
pub(crate) fn run(
    context: Context<'_>,
    tools: &ToolSuite<'_>,
    traced: &[TracedTool<'_>],
    others: &ToolSet<'_>,
    config: &SoakConfig,
) -> Soak {
    let Context { testbed, recorder } = context;
    let (rerun, others) =
        (config.rerun(recorder), tools.trace(others, |tool, it| workload::is_short(tool, it, testbed)));
    let (workloads, unrepeatable) = workload::all(testbed, &tools.calls, traced.iter().chain(&others));
    for workload in unrepeatable.iter().filter(|_| !testbed.is_interrupted()) {
        for (promise, judgement) in workload.run(None) {
            recorder.add(TestResult {
                suite: Some(Suite::Soak),
                rerun: rerun.clone(),
                ..workload.result(promise, judgement)
            });
        }
    }
    let (duration, target, seed) = (humantime::format_duration(config.duration), config.target(), config.seed);
    let what = format!("a soak of {duration} at {target} concurrent calls, with seed {seed},");
    (recorder.notify)(Event::Starting { what, steps: config.duration.as_secs() });
    let stats = Mutex::new(SoakStats::new(workloads.len()));
    // A sandbox that starts nothing gives every workload its error at once.
    let time_is_up = AtomicBool::new(testbed.facts.failure.is_some());
    let state = SoakState { testbed, recorder, config, workloads, rerun, slots: Slots::new(target), stats, time_is_up };
    let served: Vec<_> = traced.iter().chain(&others).filter(|tool| tool.server().is_some()).collect();
    let kept_alive = |server| {
        let results = tools.calls.keep_alive(server, config.duration, &|| state.is_over());
        // What a witness saw stands. The rest of an interrupted session is the interruption's doing.
        for result in results.into_iter().filter(|it| it.verdict == Verdict::Fail || !testbed.is_interrupted()) {
            recorder.add(TestResult { suite: Some(Suite::Soak), rerun: state.rerun.clone(), ..result });
        }
    };
    std::thread::scope(|scope| {
        for server in served.chunk_by(|one, other| one.server() == other.server()) {
            if std::thread::Builder::new().spawn_scoped(scope, move || kept_alive(server)).is_err() {
                state.time_is_up.store(true, Ordering::Relaxed);
            }
        }
        let _ = std::thread::Builder::new().spawn_scoped(scope, || progress::keep(&state));
        // With no thread for the callers no call is made, and the soak falls short of its concurrency.
        let _ = std::thread::Builder::new().spawn_scoped(scope, || callers::keep_busy(&state));
        monitor::watch(&state);
        state.time_is_up.store(true, Ordering::Relaxed);
    });
    let (soak, results) = state.summary(!testbed.is_interrupted());
    results.into_iter().for_each(|result| recorder.add(result));
    soak
}

impl SoakConfig {
    /// With a seed of its own, and nothing more to watch.
    pub(crate) fn new(expected: usize, duration: Duration) -> Self {
        let seed = getrandom::u32().unwrap_or_default().into();
        Self { expected, duration, seed, folders: Vec::new(), daemons: Vec::new() }
    }

    fn target(&self) -> usize {
        2 * self.expected
    }

    fn rerun(&self, recorder: &Recorder<'_>) -> String {
        let duration = humantime::format_duration(self.duration).to_string().replace(' ', "");
        let load =
            [("--concurrency", self.expected.to_string()), ("--duration", duration), ("--seed", self.seed.to_string())];
        let folders = self.folders.iter().map(|folder| ("--watch-folder", folder.display().to_string()));
        let daemons = self.daemons.iter().map(|daemon| ("--watch-process", daemon.pid.to_string()));
        let flags: Vec<_> = load.into_iter().chain(folders).chain(daemons).collect();
        let words = flags.iter().flat_map(|(flag, value)| [*flag, value]);
        recorder.rerun(&["soak"].into_iter().chain(words).collect::<Vec<_>>())
    }
}

impl SoakState<'_> {
    fn stats(&self) -> MutexGuard<'_, SoakStats> {
        self.stats.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_over(&self) -> bool {
        self.time_is_up.load(Ordering::Relaxed) || self.testbed.is_interrupted()
    }

    /// The figures and the results so far. Only a soak that ran to its end is held to its concurrency.
    fn summary(&self, is_whole: bool) -> (Soak, Vec<TestResult>) {
        let stats = self.stats();
        let soak = stats.figures(self.config, &self.workloads);
        let results = (stats.results(&self.workloads).into_iter())
            .chain(stats.growth.results(&soak, !self.config.daemons.is_empty()))
            .chain(shortfall(&soak, self.config.duration).filter(|_| is_whole));
        let results = results
            .map(|result| TestResult { suite: Some(Suite::Soak), rerun: self.rerun.clone(), ..result })
            .collect();
        (soak, results)
    }
}
