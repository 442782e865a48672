//! The harness's side of a trial: takes a supervisor and talks to it.

mod conversation;
mod debugging;
mod hangs;
mod pauses;
mod slots;
mod soak_permit;
mod supervisors;
mod threads;
mod together;
pub(crate) mod version;

use std::io::{self, BufRead, BufReader};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

pub(crate) use conversation::Conversation;
pub(crate) use debugging::{Debugging, FinishedTrial, Subject};
pub(crate) use slots::{Load, Slots, Stopwatch};
pub(crate) use soak_permit::SoakPermit;
pub(crate) use supervisors::CancelPipe;
pub(crate) use threads::on_threads;

use super::launch::CLEAN_UP;
use super::protocol::{Message, Next, SupervisorRequest, send};
use super::witness::mark;
use super::witness::processes::{Census, kill_process};
use super::{
    Observations, Ownership, ProbePlace, Program, Scratch, SoakOptions, TrialError, TrialRequest, TrialResult, Values,
    os,
};
use hangs::HangCounter;
use pauses::PauseClock;
use slots::Slot;
use supervisors::SupervisorPool;

/// `portable` has the census poll and do no more, and `marked` adds the mark. With these, Linux runs macOS's code.
const CENSUS_VARIABLE: &str = "SANDPROOF_CENSUS";

/// Makes the program of a trial from the values of its placeholders.
pub(crate) type MakeProgram<'a> = &'a dyn Fn(&Values) -> Result<Program, String>;

/// Runs trials, from any number of threads.
pub(crate) struct Runner {
    pub(crate) scratch: Scratch,
    pub(crate) cancel_pipe: CancelPipe,
    pub(crate) debugging: Debugging,
    /// A trial takes one of these until it is only waiting.
    jobs: Slots,
    free_threads: AtomicUsize,
    supervisors: SupervisorPool,
    hangs: HangCounter,
    pauses: Option<PauseClock>,
    count: AtomicU64,
    ownership: Mutex<Ownership>,
    probe_place: Mutex<ProbePlace>,
    /// Whether this process is the parent of whatever a killed supervisor leaves.
    adopts: bool,
}

/// A supervisor clears up after its trial, unless it is killed itself, which an unconfined tool can do.
impl Drop for Runner {
    fn drop(&mut self) {
        self.supervisors.dismiss();
        let (mut census, start) = (Census::new(self.adopts), Instant::now());
        while self.adopts && start.elapsed() < CLEAN_UP {
            census.reap();
            if census.is_empty() {
                break;
            }
            census.members().iter().for_each(kill_process);
            std::thread::yield_now();
        }
    }
}

impl Runner {
    pub(crate) fn new(scratch: Scratch, cancel_pipe: CancelPipe, jobs: usize) -> Self {
        // A process that came with children, through `exec`, could not tell their orphans from its own.
        let adopts = os::children(std::process::id() as i32).is_some_and(|children| children.is_empty());
        let adopts = adopts && census_adopts() && os::adopt_orphans();
        Self {
            supervisors: SupervisorPool::new(census_marks(&scratch)),
            scratch,
            cancel_pipe,
            debugging: Debugging::default(),
            jobs: Slots::new(jobs),
            free_threads: threads::for_jobs(jobs),
            hangs: HangCounter::default(),
            pauses: None,
            count: AtomicU64::new(0),
            ownership: Mutex::default(),
            probe_place: Mutex::default(),
            adopts,
        }
    }

    /// From here on, a trial during which the harness was stopped ends in [`TrialError::Paused`].
    pub(crate) fn watch_for_pauses(&mut self) -> io::Result<()> {
        PauseClock::start().map(|clock| self.pauses = Some(clock))
    }

    /// For a measurement that the rest of the run relies on: takes it again if the harness was paused during it.
    pub(crate) fn without_pause<T>(&self, measure: impl Fn() -> T) -> T {
        const MOST_REPEATS: usize = 3;
        for _ in 0..MOST_REPEATS {
            let (before, measured) = (self.paused(), measure());
            if self.paused() == before {
                return measured;
            }
        }
        measure()
    }

    fn paused(&self) -> Duration {
        self.pauses.as_ref().map_or(Duration::ZERO, PauseClock::total)
    }

    pub(crate) fn ownership(&self) -> Ownership {
        *self.ownership.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies to every sandboxed trial from here on.
    pub(crate) fn set_ownership(&self, ownership: Ownership) {
        *self.ownership.lock().unwrap_or_else(PoisonError::into_inner) = ownership;
    }

    pub(crate) fn probe_place(&self) -> ProbePlace {
        *self.probe_place.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies to every trial from here on.
    pub(crate) fn set_probe_place(&self, place: ProbePlace) {
        *self.probe_place.lock().unwrap_or_else(PoisonError::into_inner) = place;
    }

    /// A trial of the probe alone.
    pub(crate) fn probe(&self, trial: &TrialRequest) -> TrialResult<Observations> {
        self.run(trial, None, None)
    }

    /// With a `permit`, the trial is not held to the number of jobs, and instead takes one of the soak's slots from its
    /// launch to its return.
    pub(crate) fn run(
        &self,
        trial: &TrialRequest,
        program: Option<MakeProgram<'_>>,
        permit: Option<&SoakPermit<'_>>,
    ) -> TrialResult<Observations> {
        if program.is_some() && trial.launcher.guest().is_some() {
            return Err(TrialError::Unseen("a tool cannot be watched there".to_owned()));
        }
        self.hold(trial, program, permit, permit.is_none().then(|| self.jobs.take()), &|| (), &mut |_| ())
    }

    /// A trial of a server whose calls `talk` chooses. That is not run unless the server's session opens.
    pub(crate) fn converse(
        &self,
        trial: &TrialRequest,
        program: MakeProgram<'_>,
        talk: &mut dyn FnMut(&mut Conversation<'_>),
    ) -> TrialResult<Observations> {
        self.hold(trial, Some(program), None, Some(self.jobs.take()), &|| (), talk)
    }

    /// `job` is given back once the trial only waits. The call starts when `ready` has returned.
    fn hold(
        &self,
        trial: &TrialRequest,
        program: Option<MakeProgram<'_>>,
        permit: Option<&SoakPermit<'_>>,
        mut job: Option<Slot<'_>>,
        ready: &dyn Fn(),
        talk: &mut dyn FnMut(&mut Conversation<'_>),
    ) -> TrialResult<Observations> {
        if self.cancel_pipe.is_cancelled() {
            return Err(TrialError::Interrupted);
        }
        // A soak has an end of its own, and is there to see whether the sandbox recovers.
        let hangs = Some(&self.hangs).filter(|_| trial.sandboxed && permit.is_none());
        hangs.map(HangCounter::check).transpose()?;
        // A trial in the private network ends its supervisor, and one of a soak would take a cached world with it.
        let supervisor = if permit.is_some() && trial.is_in_private_network() {
            self.supervisors.start(&self.cancel_pipe.watched)
        } else {
            self.supervisors.take(&self.cancel_pipe.watched)
        };
        let supervisor = supervisor.map_err(TrialError::cannot("start a supervisor"))?;
        let (line, mut is_reusable) = (&supervisor.line, false);
        let mut converse = || {
            let request = self.request(trial);
            send(line, &if let Some(permit) = permit { permit.adapt(request) } else { self.debugged(request) })?;
            let (mut call, mut world, mut unread) = (None, Values::new(), None);
            let mut messages = BufReader::new(line).lines().map_while(Result::ok).map(|it| serde_json::from_str(&it));
            while let Some(message) = unread.take().or_else(|| messages.next()) {
                match message.map_err(TrialError::cannot("read the supervisor's report"))? {
                    Message::Ready(values) => {
                        let program = program.map(|make| make(&values)).transpose().map_err(TrialError::Failed)?;
                        call = permit.map(SoakPermit::admit).transpose()?;
                        ready();
                        if self.cancel_pipe.is_cancelled() {
                            return Err(TrialError::Interrupted);
                        }
                        send(line, &program)?;
                        world = values;
                    }
                    Message::Opened => {
                        // A supervisor that is interrupted gives its result in place of a reply.
                        let exchange = &mut |next: &Next| {
                            (unread.is_none() && send(line, next).is_ok()).then_some(())?;
                            loop {
                                match messages.next()? {
                                    Ok(Message::Replied(reply)) => return reply,
                                    Ok(Message::Waiting) => drop(job.take()),
                                    other => unread = Some(other),
                                }
                                unread.is_none().then_some(())?;
                            }
                        };
                        talk(&mut Conversation { values: &world, exchange });
                        unread.is_none().then(|| send(line, &Next::End)).transpose()?;
                    }
                    Message::Replied(_) => {}
                    Message::Waiting => drop(job.take()),
                    Message::Returned => drop(call.take()),
                    Message::Done { result, is_reusable: takes_another } => {
                        is_reusable = takes_another;
                        return *result;
                    }
                }
            }
            Err(TrialError::Failed("the trial's supervisor died".to_owned()))
        };
        let (before, result) = (self.paused(), converse());
        let result = match (self.paused() - before, result) {
            (pause, Ok(seen)) if pauses::spoils(pause, &seen) => Err(TrialError::Paused(pause)),
            (pause, Err(TrialError::Failed(_))) if !pause.is_zero() => Err(TrialError::Paused(pause)),
            (_, result) => result,
        };
        if is_reusable && result.is_ok() {
            self.supervisors.keep(supervisor);
        } else {
            drop(supervisor);
        }
        if let (Some(hangs), Ok(seen)) = (hangs, &result) {
            hangs.note(seen);
        }
        permit.inspect(|permit| permit.note(&result));
        if let (Some(watcher), None) = (&self.debugging.watcher, permit) {
            watcher(FinishedTrial { subject: debugging::subject(), sandboxed: trial.sandboxed, result: &result });
        }
        if result.is_err() && self.cancel_pipe.is_cancelled() { Err(TrialError::Interrupted) } else { result }
    }

    fn request(&self, trial: &TrialRequest) -> SupervisorRequest {
        let name = format!("{:x}", self.count.fetch_add(1, Ordering::Relaxed));
        SupervisorRequest {
            trial: trial.clone(),
            run: self.scratch.folder.clone(),
            session: format!("s{}{name}", self.scratch.id),
            name,
            probe: self.scratch.probe.clone(),
            adopt: census_adopts(),
            soak: SoakOptions::default(),
            ownership: if trial.sandboxed { self.ownership() } else { Ownership::Own },
            probe_place: self.probe_place(),
            keeps_world: false,
            overlaps: self.jobs.size() > 1,
            reports_command: false,
        }
    }

    fn debugged(&self, request: SupervisorRequest) -> SupervisorRequest {
        let keeps_world = request.trial.sandboxed && self.debugging.keeps(request.run.join(&request.name));
        SupervisorRequest { keeps_world, reports_command: self.debugging.watcher.is_some(), ..request }
    }
}

fn census_adopts() -> bool {
    std::env::var_os(CENSUS_VARIABLE).is_none_or(|census| census != "portable" && census != "marked")
}

fn census_marks(scratch: &Scratch) -> bool {
    match std::env::var_os(CENSUS_VARIABLE) {
        Some(census) => census == "marked",
        None => cfg!(target_os = "macos") && mark::guarded_path(&scratch.folder).is_none(),
    }
}
