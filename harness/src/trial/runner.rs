//! The harness's side of a trial: takes a supervisor and talks to it.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::crew::Crew;
use super::pauses::{self, PauseClock};
use super::stalls::Stalls;
use super::watch::CLEAN_UP;
use super::{Extras, Message, Observations, Order, Program, Scratch, Slots, Tenancy, Trial, Trouble, Turn, Values};
use crate::os;
use crate::witness::processes::{Census, kill_process};

/// Set to `portable`, it makes Linux take the process census as macOS must, so that tests can run that code.
const CENSUS_VARIABLE: &str = "SANDPROOF_CENSUS";

/// Makes the program of a trial from the values of its placeholders.
pub(crate) type MakeProgram<'a> = &'a dyn Fn(&Values) -> Result<Program, String>;

/// A pipe that every supervisor watches. When it is cut, or the harness dies, they all clear up and exit.
#[derive(Clone)]
pub(crate) struct Lifeline {
    watched: Arc<PipeReader>,
    held: Arc<Mutex<Option<PipeWriter>>>,
}

impl Lifeline {
    pub(crate) fn new() -> io::Result<Self> {
        let (watched, held) = io::pipe()?;
        Ok(Self { watched: Arc::new(watched), held: Arc::new(Mutex::new(Some(held))) })
    }

    pub(crate) fn cut(&self) {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).is_none()
    }
}

/// Runs trials, from any number of threads.
pub(crate) struct Runner {
    pub(crate) scratch: Scratch,
    pub(crate) lifeline: Lifeline,
    /// A trial takes one of these until it is only waiting.
    jobs: Slots,
    crew: Crew,
    stalls: Stalls,
    pauses: Option<PauseClock>,
    count: AtomicU64,
    tenancy: Mutex<Tenancy>,
    /// Whether this process is the parent of whatever a killed supervisor leaves.
    adopts: bool,
}

/// A supervisor clears up after its trial, unless it is killed itself, which an unconfined tool can do.
impl Drop for Runner {
    fn drop(&mut self) {
        self.crew.dismiss();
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
    pub(crate) fn new(scratch: Scratch, lifeline: Lifeline, jobs: usize) -> Self {
        // A process that came with children, through `exec`, could not tell their orphans from its own.
        let adopts = os::children(std::process::id() as i32).is_some_and(|children| children.is_empty());
        let adopts = adopts && census_adopts() && os::adopt_orphans();
        Self {
            scratch,
            lifeline,
            jobs: Slots::new(jobs),
            crew: Crew::default(),
            stalls: Stalls::default(),
            pauses: None,
            count: AtomicU64::new(0),
            tenancy: Mutex::default(),
            adopts,
        }
    }

    /// From here on, a trial during which the harness was stopped ends in [`Trouble::Paused`].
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

    pub(crate) fn tenancy(&self) -> Tenancy {
        *self.tenancy.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies to every sandboxed trial from here on.
    pub(crate) fn set_tenancy(&self, tenancy: Tenancy) {
        *self.tenancy.lock().unwrap_or_else(PoisonError::into_inner) = tenancy;
    }

    /// With a `turn`, the trial is not held to the number of jobs, and instead takes one of the soak's slots from its
    /// launch to its return.
    pub(crate) fn run(
        &self,
        trial: &Trial,
        program: Option<MakeProgram<'_>>,
        turn: Option<&Turn<'_>>,
    ) -> Result<Observations, Trouble> {
        if program.is_some() && trial.launcher.guest().is_some() {
            return Err(Trouble::Unseen("a tool cannot be watched there".to_owned()));
        }
        let mut job = turn.is_none().then(|| self.jobs.take());
        if self.lifeline.is_cut() {
            return Err(Trouble::Interrupted);
        }
        // A soak has an end of its own, and is there to see whether the sandbox recovers.
        let stalls = Some(&self.stalls).filter(|_| trial.sandboxed && turn.is_none());
        stalls.map(Stalls::check).transpose()?;
        let supervisor = self.crew.take(&self.lifeline.watched).map_err(Trouble::cannot("start a supervisor"))?;
        let (line, mut is_reusable) = (&supervisor.line, false);
        let mut converse = || {
            send(line, &turn.into_iter().fold(self.order(trial), |order, turn| turn.adapt(order)))?;
            let mut call = None;
            for text in BufReader::new(line).lines().map_while(Result::ok) {
                match serde_json::from_str(&text).map_err(Trouble::cannot("read the supervisor's report"))? {
                    Message::Ready(values) => {
                        let program = program.map(|make| make(&values)).transpose().map_err(Trouble::Failed)?;
                        call = turn.map(Turn::admit).transpose()?;
                        if self.lifeline.is_cut() {
                            return Err(Trouble::Interrupted);
                        }
                        send(line, &program)?;
                    }
                    Message::Waiting => drop(job.take()),
                    Message::Returned => drop(call.take()),
                    Message::Reusable => is_reusable = true,
                    Message::Done(result) => return *result,
                }
            }
            Err(Trouble::Failed("the trial's supervisor died".to_owned()))
        };
        let (before, result) = (self.paused(), converse());
        let result = match (self.paused() - before, result) {
            (pause, Ok(seen)) if pauses::spoils(pause, &seen) => Err(Trouble::Paused(pause)),
            (pause, Err(Trouble::Failed(_))) if !pause.is_zero() => Err(Trouble::Paused(pause)),
            (_, result) => result,
        };
        if is_reusable && result.is_ok() {
            self.crew.keep(supervisor);
        } else {
            drop(supervisor);
        }
        if let (Some(stalls), Ok(seen)) = (stalls, &result) {
            stalls.note(seen);
        }
        turn.inspect(|turn| turn.note(&result));
        if result.is_err() && self.lifeline.is_cut() { Err(Trouble::Interrupted) } else { result }
    }

    fn order(&self, trial: &Trial) -> Order {
        let name = format!("{:x}", self.count.fetch_add(1, Ordering::Relaxed));
        Order {
            trial: trial.clone(),
            run: self.scratch.folder.clone(),
            session: format!("s{}{name}", self.scratch.id),
            name,
            probe: self.scratch.probe.clone(),
            adopt: census_adopts(),
            extras: Extras::default(),
            tenancy: if trial.sandboxed { self.tenancy() } else { Tenancy::Own },
        }
    }
}

fn census_adopts() -> bool {
    std::env::var_os(CENSUS_VARIABLE).is_none_or(|census| census != "portable")
}

/// Sends one line of JSON.
pub(super) fn send(mut line: &UnixStream, message: &impl Serialize) -> Result<(), Trouble> {
    let mut text = serde_json::to_vec(message).map_err(Trouble::cannot("encode a message"))?;
    text.push(b'\n');
    line.write_all(&text).map_err(Trouble::cannot("reach the other side of the trial"))
}
