//! The threads that keep the soak's slots full.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use sandproof_conformance::{Promise, Step};
use sandproof_reports::{Soak, TestResult, Verdict};

use super::Soaking;
use super::call::Call;
use super::mix::{Draw, Mix};
use super::shortage::Shortage;
use super::workload::{EXIT, Role, SESSION, Workload};
use crate::jobs::Event;
use crate::jobs::pool::on_threads;
use crate::trial::{Cancel, Extras, Observations, Stopwatch, Trouble, Turn, Vantage, ZOMBIE_WINDOW};
use crate::verdict::Judgement;

/// A soak that holds less than this share of its target has not tested what it was asked to.
const ENOUGH: f64 = 0.9;
/// In less than this, a slot need not have been taken twice.
const SHORTEST_SOAK: Duration = Duration::from_secs(1);
/// A session lasts for up to a sixth of the soak, within these limits. The probe's own life is the upper one's reason.
const SHORTEST_SESSION: Duration = Duration::from_millis(500);
const LONGEST_SESSION: Duration = Duration::from_secs(8);
/// A session that fills an empty slot stays this many times as long as a call spends outside one.
const FILLER_TO_OVERHEAD: u32 = 5;
/// The time between two orphans of a session.
const ORPHAN_EVERY: Duration = Duration::from_millis(250);
/// A session at least this long is read for growth, this many times.
const GAUGED_SESSION: Duration = Duration::from_secs(1);
const READINGS: u32 = 20;
/// After a call that could not even be launched, so that a lasting trouble does not become a busy loop.
const RESPITE: Duration = Duration::from_millis(50);

struct Callers<'a> {
    soaking: &'a Soaking<'a>,
    mix: Mix,
    threads: usize,
    turns: AtomicU64,
    /// The long sessions that are under way, and those out of turn that fill empty slots.
    sessions: AtomicUsize,
    fillers: AtomicUsize,
    shortage: Mutex<Shortage>,
    /// What the last call took outside its slot, to be laid out, watched and cleared up.
    overhead_ms: AtomicU64,
    /// By workload: whether it has turned out that it cannot be called here.
    retired: Vec<AtomicBool>,
}

/// Makes calls until the soak is over.
pub(super) fn keep_busy(soaking: &Soaking<'_>) {
    let callers = Callers {
        soaking,
        mix: Mix::new(soaking.regimen.seed, soaking.workloads.len()),
        // Some threads make calls while the others lay out the next worlds, or wait for what the last calls left.
        threads: 2 * soaking.regimen.target() + 8,
        turns: AtomicU64::new(0),
        sessions: AtomicUsize::new(0),
        fillers: AtomicUsize::new(0),
        shortage: Shortage::new(soaking.regimen.target(), soaking.regimen.duration, soaking.slots.load()).into(),
        overhead_ms: AtomicU64::new(0),
        retired: soaking.workloads.iter().map(|_| AtomicBool::new(false)).collect(),
    };
    let lanes = AtomicUsize::new(0);
    on_threads(callers.threads, || {
        let lane = lanes.fetch_add(1, Relaxed);
        // Every session waits for this baseline when it ends, and would leave its slot empty meanwhile.
        if let (0, Workload::Probe(check, _), false) = (lane, &soaking.workloads[SESSION], soaking.is_over()) {
            let _ = check.baseline();
        }
        while callers.take_turn(lane) {}
    });
}

/// Holding the load proves no promise, so only falling short of it is a result. `planned` is the soak's duration.
pub(super) fn shortfall(soak: &Soak, planned: Duration) -> Option<TestResult> {
    let (held, target) = (soak.held_concurrency, soak.target_concurrency);
    let reason = if planned < SHORTEST_SOAK {
        let [planned, least] = [planned, SHORTEST_SOAK].map(humantime::format_duration);
        format!("a soak of {planned} is too short to show anything; it must hold its load for at least {least}")
    } else if held < ENOUGH * target as f64 {
        format!("the soak held {held:.1} concurrent calls, short of {target}")
    } else {
        return None;
    };
    Some(TestResult {
        title: "The soak holds twice the expected concurrency".to_owned(),
        always_gates: true,
        fix: "Soak for longer or on a machine with more processors, or lower the expected concurrency.".to_owned(),
        ..Judgement::error(reason).into_result("soak/concurrency".to_owned(), Promise::NoZombies)
    })
}

impl Callers<'_> {
    /// False once there is nothing more to do.
    fn take_turn(&self, lane: usize) -> bool {
        let Soaking { run, regimen, slots, workloads, .. } = self.soaking;
        let target = regimen.target();
        // Short calls can take longer to lay out than to make, and then by themselves they leave slots empty.
        let most_fillers = self.shortage.lock().map_or(target, |mut shortage| shortage.most_sessions(slots.load()));
        if self.turns.load(Relaxed) >= self.mix.opening().max(self.threads as u64)
            && !self.soaking.is_over()
            && let Some(workload) = [SESSION, EXIT].into_iter().find(|workload| !self.is_retired(*workload))
            && claim(&self.fillers, most_fillers)
        {
            let draw = Draw { workload, fraction: 0.0 };
            let length = FILLER_TO_OVERHEAD * Duration::from_millis(self.overhead_ms.load(Relaxed));
            self.call(lane, draw, Some(length.min(regimen.duration).clamp(SHORTEST_SESSION, LONGEST_SESSION)), false);
            self.fillers.fetch_sub(1, Relaxed);
            return true;
        }
        let turn = self.turns.fetch_add(1, Relaxed);
        let (draw, is_opening) = (self.mix.draw(turn), turn < self.mix.opening());
        if run.is_interrupted() || (self.soaking.is_over() && !is_opening) {
            return false;
        }
        if self.is_retired(draw.workload) {
            return !(0..workloads.len()).all(|workload| self.is_retired(workload));
        }
        if draw.workload != SESSION {
            self.call(lane, draw, None, is_opening);
        // The slots are for the registry's tools, if there are any.
        } else if claim(&self.sessions, self.mix.example(0).map_or(usize::MAX, |_| target.div_ceil(4))) {
            let longest = (regimen.duration / 6).min(LONGEST_SESSION);
            let length = longest.mul_f64(0.5 + draw.fraction / 2.0).max(SHORTEST_SESSION);
            self.call(lane, draw, Some(length), is_opening);
            self.sessions.fetch_sub(1, Relaxed);
        }
        true
    }

    fn is_retired(&self, workload: usize) -> bool {
        self.retired[workload].load(Relaxed)
    }

    /// Makes one call and enters it in the ledger. With a `length`, the probe stays that long and makes orphans.
    fn call(&self, lane: usize, draw: Draw, length: Option<Duration>, is_opening: bool) {
        let Soaking { run, slots, workloads, .. } = self.soaking;
        let (workload, clock) = (&workloads[draw.workload], Stopwatch::start());
        let role = workload.role();
        // Squared, because a launcher makes its first child early, and that is where the races are.
        let delay = run.preflight.startup.mul_f64(draw.fraction * draw.fraction);
        // Otherwise the census holds only a daemon's client, whose levels say nothing about the session.
        let descends = run.preflight.life.vantage == Vantage::Descendant;
        let late_start = run.preflight.startup * if descends { 0 } else { 2 };
        let extras = Extras {
            cancel: (role == Some(Role::Cancel)).then_some(Cancel { after: delay, late_start }),
            // What a killed launcher leaves is no steady leak, and an attempt needs decoys that nothing has touched.
            lane: matches!(role, Some(Role::Session | Role::Exit | Role::Tree)).then_some(lane),
            repeats: role.is_none(),
            gauge_every: length.filter(|length| descends && *length >= GAUGED_SESSION).map(|length| length / READINGS),
        };
        let is_wanted = || is_opening || !self.soaking.is_over();
        // The zombie witness holds a session for a while after its last orphan, and that wait is its last pause.
        let held = if role == Some(Role::Session) { ZOMBIE_WINDOW } else { Duration::ZERO };
        let steps = length.map(|length| stay(length.saturating_sub(held))).unwrap_or_default();
        let turn = Turn::new(slots, extras, steps, &is_wanted);
        let judgements = workload.judge(run, &turn);
        let Some(launches) = turn.into_launches() else { return };
        if let [Ok(seen)] = &launches[..]
            && seen.survivors.is_empty()
        {
            self.overhead_ms.store(clock.elapsed().saturating_sub(seen.elapsed).as_millis() as u64, Relaxed);
        }
        let is_obstructed =
            run.preflight.failure.is_some() || judgements.iter().all(|it| it.1.verdict == Verdict::Skip);
        self.retired[draw.workload].fetch_or(is_obstructed && launches.iter().all(is_lasting), Relaxed);
        let is_troubled = !is_obstructed && !launches.iter().any(Result::is_ok);
        let is_timed = length.is_none() && matches!(role, None | Some(Role::Exit));
        let mut call = Call::of(workload, judgements, &launches, is_timed, delay);
        // What a witness saw stands. The rest of an interrupted call is the interruption's doing.
        if run.is_interrupted() {
            call.judgements.retain(|(_, judgement)| judgement.verdict == Verdict::Fail);
            if call.judgements.is_empty() {
                return;
            }
        }
        let news = self.soaking.ledger().enter(draw.workload, lane, call, clock.elapsed());
        for (promise, judgement) in news {
            (run.events)(Event::Sighted(&run.finished(workload.result(promise, judgement))));
        }
        if is_troubled {
            std::thread::sleep(RESPITE);
        }
    }
}

/// Whether the next launch of the same workload would meet the same trouble.
fn is_lasting(launch: &Result<Observations, Trouble>) -> bool {
    matches!(launch, Err(Trouble::Missing(_) | Trouble::OtherUser(_) | Trouble::Unseen(_)))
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
