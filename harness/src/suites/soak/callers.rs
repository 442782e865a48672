//! The threads that keep the soak's slots full.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use sandproof_conformance::Step;
use sandproof_reports::Verdict;

use super::SoakState;
use super::mix::{Draw, Mix};
use super::slot_filler::SlotFiller;
use super::workload::{EXIT, SESSION, Workload};
use crate::engine::{
    Cancel, Observations, SoakOptions, SoakPermit, Stopwatch, TrialError, TrialResult, ZOMBIE_WINDOW, on_threads,
};
use crate::judge::soak::{Role, SoakCall};
use crate::record::Event;

/// A session lasts for up to a sixth of the soak, within these limits. The probe's own life is the upper one's reason.
const SHORTEST_SESSION: Duration = Duration::from_millis(500);
const LONGEST_SESSION: Duration = Duration::from_secs(8);
/// A session that fills an empty slot stays this many times as long as a call spends outside one.
const FILLER_TO_OVERHEAD: u32 = 5;
/// The time between two orphans of a session.
const ORPHAN_EVERY: Duration = Duration::from_millis(250);
/// A session at least this long is read for growth, this many times.
const SAMPLED_SESSION: Duration = Duration::from_secs(1);
const SAMPLES: u32 = 20;
/// After a call that could not even be launched, so that a lasting error does not become a busy loop.
const RETRY_DELAY: Duration = Duration::from_millis(50);

struct Callers<'a> {
    state: &'a SoakState<'a>,
    mix: Mix,
    threads: usize,
    turns: AtomicU64,
    /// The long sessions that are under way, and those out of turn that fill empty slots.
    sessions: AtomicUsize,
    fillers: AtomicUsize,
    filler: Mutex<SlotFiller>,
    /// What the last call took outside its slot, to be laid out, watched and cleared up.
    overhead_ms: AtomicU64,
    /// By workload: whether it has turned out that it cannot be called here.
    retired: Vec<AtomicBool>,
}

/// Makes calls until the soak is over.
pub(super) fn keep_busy(state: &SoakState<'_>) {
    let callers = Callers {
        state,
        mix: Mix::new(state.config.seed, state.workloads.len()),
        // Some threads make calls while the others lay out the next worlds, or wait for what the last calls left.
        threads: 2 * state.config.target() + 8,
        turns: AtomicU64::new(0),
        sessions: AtomicUsize::new(0),
        fillers: AtomicUsize::new(0),
        filler: SlotFiller::new(state.config.target(), state.config.duration, state.slots.load()).into(),
        overhead_ms: AtomicU64::new(0),
        retired: state.workloads.iter().map(|_| AtomicBool::new(false)).collect(),
    };
    let workers = AtomicUsize::new(0);
    on_threads(callers.threads, || {
        let worker = workers.fetch_add(1, Relaxed);
        // Every session waits for this baseline when it ends, and would leave its slot empty meanwhile.
        if let (0, Workload::Probe(runner, _), false) = (worker, &state.workloads[SESSION], state.is_over()) {
            runner.run_baseline();
        }
        while callers.take_turn(worker) {}
    });
}

impl Callers<'_> {
    /// False once there is nothing more to do.
    fn take_turn(&self, worker: usize) -> bool {
        let SoakState { testbed, config, slots, workloads, .. } = self.state;
        let target = config.target();
        // Short calls can take longer to lay out than to make, and then by themselves they leave slots empty.
        let most_fillers = self.filler.lock().map_or(target, |mut filler| filler.most_sessions(slots.load()));
        if self.turns.load(Relaxed) >= self.mix.opening().max(self.threads as u64)
            && !self.state.is_over()
            && let Some(workload) = [SESSION, EXIT].into_iter().find(|workload| !self.is_retired(*workload))
            && claim(&self.fillers, most_fillers)
        {
            let draw = Draw { workload, fraction: 0.0 };
            let length = FILLER_TO_OVERHEAD * Duration::from_millis(self.overhead_ms.load(Relaxed));
            self.call(worker, draw, Some(length.min(config.duration).clamp(SHORTEST_SESSION, LONGEST_SESSION)), false);
            self.fillers.fetch_sub(1, Relaxed);
            return true;
        }
        let turn = self.turns.fetch_add(1, Relaxed);
        let (draw, is_opening) = (self.mix.draw(turn), turn < self.mix.opening());
        if testbed.is_interrupted() || (self.state.is_over() && !is_opening) {
            return false;
        }
        if self.is_retired(draw.workload) {
            return !(0..workloads.len()).all(|workload| self.is_retired(workload));
        }
        if draw.workload != SESSION {
            self.call(worker, draw, None, is_opening);
        // The slots are for the registry's tools, if there are any.
        } else if claim(&self.sessions, self.mix.example(0).map_or(usize::MAX, |_| target.div_ceil(4))) {
            let longest = (config.duration / 6).min(LONGEST_SESSION);
            let length = longest.mul_f64(0.5 + draw.fraction / 2.0).max(SHORTEST_SESSION);
            self.call(worker, draw, Some(length), is_opening);
            self.sessions.fetch_sub(1, Relaxed);
        }
        true
    }

    fn is_retired(&self, workload: usize) -> bool {
        self.retired[workload].load(Relaxed)
    }

    /// Makes one call and enters it in the statistics. With a `length`, the probe stays that long and makes orphans.
    fn call(&self, worker: usize, draw: Draw, length: Option<Duration>, is_opening: bool) {
        let SoakState { testbed, recorder, slots, workloads, .. } = self.state;
        let (workload, clock) = (&workloads[draw.workload], Stopwatch::start());
        let role = workload.role();
        // Squared, because a launcher makes its first child early, and that is where the races are.
        let delay = testbed.facts.startup.mul_f64(draw.fraction * draw.fraction);
        // Otherwise the census holds only a daemon's client, whose levels say nothing about the session.
        let descends = testbed.facts.payload_descends();
        let late_start = testbed.facts.startup * if descends { 0 } else { 2 };
        let soak = SoakOptions {
            cancel: (role == Some(Role::Cancel)).then_some(Cancel { after: delay, late_start }),
            // What a killed launcher leaves is no steady leak, and an attempt needs decoys that nothing has touched.
            worker: matches!(role, Some(Role::Session | Role::Exit | Role::Tree)).then_some(worker),
            repeats: role.is_none(),
            sample_every: length.filter(|length| descends && *length >= SAMPLED_SESSION).map(|length| length / SAMPLES),
        };
        let is_wanted = || is_opening || !self.state.is_over();
        // The zombie witness holds a session for a while after its last orphan, and that wait is its last pause.
        let held = if role == Some(Role::Session) { ZOMBIE_WINDOW } else { Duration::ZERO };
        let steps = length.map(|length| stay(length.saturating_sub(held))).unwrap_or_default();
        let permit = SoakPermit::new(slots, soak, steps, &is_wanted);
        let judgements = workload.run(Some(&permit));
        let Some(launches) = permit.into_launches() else { return };
        if let [Ok(seen)] = &launches[..]
            && seen.survivors.is_empty()
        {
            self.overhead_ms.store(clock.elapsed().saturating_sub(seen.elapsed).as_millis() as u64, Relaxed);
        }
        let is_obstructed =
            testbed.facts.failure.is_some() || judgements.iter().all(|it| it.1.verdict == Verdict::Skip);
        self.retired[draw.workload].fetch_or(is_obstructed && launches.iter().all(is_lasting), Relaxed);
        let is_unlaunched = !is_obstructed && !launches.iter().any(Result::is_ok);
        let is_timed = length.is_none() && matches!(role, None | Some(Role::Exit));
        let mut call = SoakCall::of(role, judgements, &launches, is_timed, delay);
        // What a witness saw stands. The rest of an interrupted call is the interruption's doing.
        if testbed.is_interrupted() {
            call.judgements.retain(|(_, judgement)| judgement.verdict == Verdict::Fail);
            if call.judgements.is_empty() {
                return;
            }
        }
        let news = self.state.stats().enter(draw.workload, worker, call, clock.elapsed());
        for (promise, judgement) in news {
            (recorder.notify)(Event::FirstFailure(&recorder.as_shown(workload.result(promise, judgement))));
        }
        if is_unlaunched {
            std::thread::sleep(RETRY_DELAY);
        }
    }
}

/// Whether the next launch of the same workload would meet the same error.
fn is_lasting(launch: &TrialResult<Observations>) -> bool {
    matches!(launch, Err(TrialError::Missing(_) | TrialError::OtherUser(_) | TrialError::Unseen(_)))
}

/// Counts one more, unless there are `most` already.
fn claim(count: &AtomicUsize, most: usize) -> bool {
    count.fetch_update(Relaxed, Relaxed, |count| (count < most).then(|| count + 1)).is_ok()
}

/// The steps by which a probe stays for `length`, making one short-lived orphan after another.
fn stay(length: Duration) -> Vec<Step> {
    let orphans = (length.div_duration_f64(ORPHAN_EVERY).round() as u32).max(1);
    let pause = (length / orphans).as_millis();
    Step::parse(&format!("repeat {orphans} (pause {pause}ms; fork (fork (exit 0)); wait)")).expect("these are steps")
}
