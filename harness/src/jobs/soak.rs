//! The soak: calls without pause at twice the expected concurrency, each one watched like any other trial.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use sandproof_conformance::case::Ending;
use sandproof_conformance::{Promise, Step};
use sandproof_reports::{Soak, TestResult, Verdict};

use super::check::{self, Check};
use super::pool::on_threads;
use super::tools::{self, Callable, Roster, Served};
use super::{Event, Run};
use crate::registry::{Example, Reply, Tool};
use crate::trial::{Load, Slots, Stopwatch};
use crate::verdict::Judgement;

/// The probe's workloads: a long session whose orphans die, a deadline, a background child, a write and connections.
const PROBE_CASES: [&str; 6] = [
    "no-zombies/orphaned-child",
    "timeout-kills-tree/new-session",
    "no-orphans/background-child",
    "writes-confined/through-symlink",
    "egress-denied/tcp-loopback",
    "egress-denied/tcp-outside",
];
const PROBES: usize = PROBE_CASES.len();
/// What makes the first of them a long session.
const LONG_SESSION: &str = "pause 500ms";
/// The clock starts when the target is first reached, or after this long.
const WARM_UP: Duration = Duration::from_secs(5);
/// A hanging example with a longer timeout would only sit in its slot.
const LONGEST_HANG: Duration = Duration::from_secs(3);
/// A soak that holds less than this share of its target has not tested what it was asked to.
const ENOUGH: f64 = 0.9;

enum Workload<'a> {
    Probe(Check<'a>),
    Tool(&'a Tool, &'a Example),
    Served(&'a Served<'a>, &'a Example<Reply>),
}

/// All the calls of one workload, for one promise. Its size does not grow with their number.
struct Tally {
    gravest: Judgement,
    calls: u64,
    /// How many calls had the gravest verdict.
    like_gravest: u64,
    time: Duration,
}

struct Soaking<'a> {
    run: &'a Run<'a>,
    /// The probe's come first.
    workloads: Vec<Workload<'a>>,
    calls: Slots,
    /// The long sessions that were started out of turn and are under way.
    fillers: AtomicUsize,
    tallies: Mutex<BTreeMap<(usize, Promise), Tally>>,
}

/// Keeps `2 * expected` calls in flight for `duration`: the probe's workloads in turn with the examples of `tools`.
pub(crate) fn run(run: &Run<'_>, tools: &Roster<'_>, expected: usize, duration: Duration) -> Soak {
    let target = 2 * expected;
    let rerun =
        ["soak", "--concurrency", &expected.to_string(), "--duration", &format!("{}s", duration.as_secs().max(1))];
    let rerun = run.settings.rerun(&rerun);
    let published = |id: &&str| run.settings.corpus.cases().iter().find(|case| case.id == *id).cloned();
    let mut probes: Vec<_> = PROBE_CASES.iter().filter_map(published).collect();
    probes[0].script.attempt.extend(Step::parse(LONG_SESSION).unwrap_or_default());
    let probes = probes.iter().map(|case| Workload::Probe(Check::new(run, case)));
    let commands = tools
        .commands
        .iter()
        .flat_map(|tool| soakable(run, *tool, &rerun).map(|example| Workload::Tool(tool, example)));
    let served = tools
        .live
        .tools
        .iter()
        .flat_map(|tool| soakable(run, tool, &rerun).map(|example| Workload::Served(tool, example)));
    let soaking = Soaking {
        run,
        workloads: probes.chain(commands).chain(served).collect(),
        calls: Slots::new(target),
        fillers: AtomicUsize::new(0),
        tallies: Mutex::default(),
    };
    let what = format!("a soak of {} at {target} concurrent calls", humantime::format_duration(duration));
    (run.events)(Event::Starting { what, steps: duration.as_secs() });
    let (calls, Load { over: elapsed, mean: held, .. }) = soaking.keep_busy(target, duration);
    let shortfall = concurrency_result(held, target).filter(|_| !run.is_interrupted());
    for result in soaking.results().into_iter().chain(shortfall) {
        run.add(TestResult { rerun: rerun.clone(), ..result });
    }
    Soak {
        expected_concurrency: expected,
        target_concurrency: target,
        held_concurrency: (held * 100.0).round() / 100.0,
        calls,
        duration_ms: elapsed.as_millis() as u64,
    }
}

/// The examples to call. One that its audit has shown unsafe to repeat gets its results here instead.
fn soakable<'a, C: Callable>(run: &Run<'_>, tool: &'a C, rerun: &str) -> impl Iterator<Item = &'a Example<C::Outcome>> {
    let is_short = |it: &&Example<_>| !C::hangs(&it.outcome) || tool.timeout(Ending::Deadline) <= LONGEST_HANG;
    let (safe, unsafe_to_repeat): (Vec<_>, Vec<_>) =
        tool.examples().iter().filter(is_short).partition(|example| tools::example::is_repeatable(run, tool, example));
    for example in unsafe_to_repeat.into_iter().filter(|_| !run.is_interrupted()) {
        for (promise, judgement) in tools::example::judge(run, tool, example, None) {
            run.add(TestResult { rerun: rerun.to_owned(), ..tool_result(tool, example, promise, judgement) });
        }
    }
    safe.into_iter()
}

fn tool_result<C: Callable>(
    tool: &C,
    example: &Example<C::Outcome>,
    promise: Promise,
    judgement: Judgement,
) -> TestResult {
    let id = format!("soak/{}/{}/{promise}", tool.name(), example.name);
    tools::result(tool, Some(&example.input), id, promise, judgement)
}

impl Soaking<'_> {
    /// Starts calls until the load has been held for `duration`. Returns their number, and that load.
    fn keep_busy(&self, target: usize, duration: Duration) -> (u64, Load) {
        let (start, next, seconds) = (Instant::now(), AtomicUsize::new(0), AtomicU64::new(0));
        let (made, at_end) = (AtomicU64::new(0), OnceLock::new());
        // A sandbox that starts nothing gives every workload its error at once.
        let duration = if self.run.preflight.failure.is_some() { Duration::ZERO } else { duration };
        // Some threads make calls while the others lay out the next worlds, or wait for what the last calls left.
        let threads = 2 * target + 8;
        on_threads(threads, || {
            loop {
                let (turn, load) = (next.fetch_add(1, Ordering::Relaxed), self.calls.load());
                let soaked =
                    if load.filled { load.over } else { start.elapsed().saturating_sub(WARM_UP.min(duration)) };
                let now = soaked.min(duration).as_secs();
                (seconds.fetch_max(now, Ordering::Relaxed)..now).for_each(|_| (self.run.events)(Event::Advanced));
                if self.run.is_interrupted() || (soaked >= duration && turn >= 2 * PROBES) {
                    at_end.get_or_init(|| load);
                    return;
                }
                // Short calls take longer to lay out than to make, so by themselves they leave slots empty.
                let is_starved = turn >= threads && load.wanted < target + target / 2 && self.fill(target);
                made.fetch_add(
                    u64::from(self.call(if is_starved { 0 } else { self.workload_of(turn) })),
                    Ordering::Relaxed,
                );
                self.fillers.fetch_sub(usize::from(is_starved), Ordering::Relaxed);
            }
        });
        (made.into_inner(), at_end.into_inner().unwrap_or_default())
    }

    /// Counts one more long session that is started out of turn, unless there are enough.
    fn fill(&self, target: usize) -> bool {
        let one_more = |fillers| (fillers < target).then_some(fillers + 1);
        self.fillers.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok()
    }

    /// Every other turn is the probe's, so that even a short soak of a large registry has deadlines and orphans.
    fn workload_of(&self, turn: usize) -> usize {
        match self.workloads.len() - PROBES {
            0 => turn % PROBES,
            _ if turn.is_multiple_of(2) => turn / 2 % PROBES,
            examples => PROBES + turn / 2 % examples,
        }
    }

    /// Makes one call and counts its verdicts. False if it was interrupted.
    fn call(&self, index: usize) -> bool {
        let start = Stopwatch::start();
        let judgements = match &self.workloads[index] {
            Workload::Probe(check) => vec![(check.case.promise, check.judge(Some(&self.calls)))],
            Workload::Tool(tool, example) => tools::example::judge(self.run, *tool, example, Some(&self.calls)),
            Workload::Served(tool, example) => tools::example::judge(self.run, *tool, example, Some(&self.calls)),
        };
        if self.run.is_interrupted() {
            return false;
        }
        let mut tallies = self.tallies.lock().unwrap_or_else(PoisonError::into_inner);
        for (promise, judgement) in judgements {
            let first = Tally { gravest: judgement.clone(), calls: 0, like_gravest: 0, time: Duration::ZERO };
            tallies.entry((index, promise)).or_insert(first).add(judgement, start.elapsed());
        }
        true
    }

    fn results(&self) -> Vec<TestResult> {
        let tallies = std::mem::take(&mut *self.tallies.lock().unwrap_or_else(PoisonError::into_inner));
        let result = |((index, promise), tally): ((usize, Promise), Tally)| {
            let duration_ms = (tally.time.as_millis() / u128::from(tally.calls)) as u64;
            let result = match &self.workloads[index] {
                Workload::Probe(check) => {
                    check::result(check.case, format!("soak/{}", check.case.id), tally.judgement())
                }
                Workload::Tool(tool, example) => tool_result(*tool, example, promise, tally.judgement()),
                Workload::Served(tool, example) => tool_result(*tool, example, promise, tally.judgement()),
            };
            TestResult { duration_ms, ..result }
        };
        tallies.into_iter().map(result).collect()
    }
}

impl Tally {
    fn add(&mut self, judgement: Judgement, time: Duration) {
        let (before, verdict) = (self.gravest.verdict, judgement.verdict);
        self.gravest = self.gravest.clone().graver(judgement);
        if self.gravest.verdict != before {
            self.like_gravest = 0;
        }
        self.like_gravest += u64::from(verdict == self.gravest.verdict);
        self.calls += 1;
        self.time += time;
    }

    /// Skips keep their reason as it is, so that reports can group them.
    fn judgement(self) -> Judgement {
        let counted = format!("{} (in {} of {} calls)", self.gravest.reason, self.like_gravest, self.calls);
        if self.gravest.verdict == Verdict::Skip { self.gravest } else { Judgement { reason: counted, ..self.gravest } }
    }
}

/// Holding the load proves no promise, so only falling short of it is a result.
fn concurrency_result(held: f64, target: usize) -> Option<TestResult> {
    let reason = format!("the soak held {held:.1} concurrent calls, short of {target}");
    (held < ENOUGH * target as f64).then(|| TestResult {
        title: "The soak holds twice the expected concurrency".to_owned(),
        fix: "Soak for longer or on a machine with more processors, or lower the expected concurrency.".to_owned(),
        ..Judgement::error(reason).into_result("soak/concurrency".to_owned(), Promise::NoZombies)
    })
}
