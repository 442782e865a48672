//! The supervisor's one loop. Whatever it is waiting for, it keeps pipes, listeners and the census served.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::rc::Rc;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;
use sandproof_conformance::receipt::Receipt;

use super::driver::Driver;
use super::{Launch, RunningCall, SignalPipes, UsageSampler};
use crate::engine::mcp::Client;
use crate::engine::os::State;
use crate::engine::protocol::{Message, Next, receive, send};
use crate::engine::witness::container::Container;
use crate::engine::witness::network::Listener;
use crate::engine::witness::processes::{Census, kill_process};
use crate::engine::witness::zombies::ZombieWatch;
use crate::engine::{TrialError, TrialRequest, TrialResult};

/// Signs of life and the process table give no event, so they are polled: often at first, then less so.
const SHORTEST_TICK: Duration = Duration::from_millis(1);
const LONGEST_TICK: Duration = Duration::from_millis(40);
/// The least time between two samples of the process table.
const SAMPLE_EVERY: Duration = Duration::from_millis(20);
/// A trial that has run this long is taken to be waiting for something, whether or not it has said so.
const BUSY_FOR: Duration = Duration::from_millis(400);
/// How long the clean-up keeps trying to end a process that is stuck in the kernel.
pub(crate) const CLEAN_UP: Duration = Duration::from_secs(5);

pub(crate) struct EventLoop {
    line: UnixStream,
    signals: Rc<SignalPipes>,
    /// Until the clean-up, which nothing interrupts.
    interruptible: bool,
    /// When to tell the harness that the trial is waiting, unless it has been told.
    busy_until: Option<Instant>,
    /// The steps at whose beginning to tell it so.
    pub(crate) pauses: Vec<u32>,
    pub(crate) census: Census,
    /// The container of the call under test, once it has been found.
    pub(crate) container: Option<Container>,
    /// The last one is the call under test.
    pub(crate) calls: Vec<RunningCall>,
    /// By session.
    pub(crate) drivers: BTreeMap<String, Driver>,
    pub(crate) listeners: Vec<Listener>,
    /// Sampled on every tick while it is present.
    pub(crate) zombies: Option<ZombieWatch>,
    pub(crate) sampler: Option<UsageSampler>,
    last_sample: Instant,
}

impl EventLoop {
    pub(crate) fn new(line: UnixStream, signals: Rc<SignalPipes>, adopt: bool) -> Self {
        Self {
            line,
            signals,
            interruptible: true,
            busy_until: None,
            pauses: Vec::new(),
            census: Census::new(adopt),
            container: None,
            calls: Vec::new(),
            drivers: BTreeMap::new(),
            listeners: Vec::new(),
            zombies: None,
            sampler: None,
            last_sample: Instant::now(),
        }
    }

    pub(crate) fn tell(&self, message: &Message) -> TrialResult {
        send(&self.line, message)
    }

    /// Nothing is served meanwhile, so the harness must answer at once.
    pub(super) fn ask_harness(&self, message: &Message) -> TrialResult<Next> {
        self.tell(message).and_then(|()| receive(&self.line))
    }

    /// The trial's work begins. One that is known to wait is busy only until its probe has started.
    pub(crate) fn begin(&mut self, trial: &TrialRequest) {
        let work = if trial.script.waits_long() { Duration::ZERO } else { BUSY_FOR + trial.startup };
        self.last_sample = Instant::now();
        self.busy_until = Some(self.last_sample + work);
    }

    /// Lets another trial have the processor, but not before a server has started: dozens at once would all be late.
    pub(crate) fn idle(&mut self) {
        if self.calls.iter().any(|call| call.stdin.client.as_ref().is_some_and(Client::is_opening)) {
            self.busy_until = self.busy_until.map(|_| Instant::now());
        } else if self.busy_until.take().is_some() {
            let _ = self.tell(&Message::Waiting);
        }
    }

    /// Starts a call, which becomes the one that [`EventLoop::call`] gives.
    pub(crate) fn launch(&mut self, launch: &Launch) -> TrialResult {
        let call = match &launch.driven {
            Some(driven) => self.start_exec(launch, driven)?,
            None => launch.start(&mut self.census)?,
        };
        self.calls.push(call);
        Ok(())
    }

    /// The call that was launched last.
    pub(crate) fn call(&mut self) -> &mut RunningCall {
        self.calls.last_mut().expect("a call is launched before it is watched")
    }

    /// The launchers that have not exited. A driver is none: it must live to destroy its session.
    pub(crate) fn running_launchers(&self) -> Vec<i32> {
        self.calls.iter().filter(|call| call.exec.is_none() && !call.has_exited()).map(|call| call.pid).collect()
    }

    /// Waits until `done`, and says whether that came within `limit`.
    pub(crate) fn until(&mut self, limit: Duration, done: impl FnMut(&mut Self) -> bool) -> TrialResult<bool> {
        self.wait(limit, SHORTEST_TICK, done)
    }

    /// The same for the exit of the last call. That wakes the loop by itself, so only the sampling needs a tick.
    pub(crate) fn until_exit(&mut self, limit: Duration) -> TrialResult<bool> {
        self.wait(limit, SAMPLE_EVERY, |events| events.call().has_exited())
    }

    fn wait(
        &mut self,
        limit: Duration,
        first_tick: Duration,
        mut done: impl FnMut(&mut Self) -> bool,
    ) -> TrialResult<bool> {
        let start = Instant::now();
        loop {
            // Read before serving, so that a stall of the supervisor itself never counts against the sandbox.
            let waited = start.elapsed();
            self.serve();
            if self.interruptible
                && let Some(fault) = self.drivers.values().find_map(|driver| driver.connection.fault())
            {
                return Err(fault);
            }
            if done(self) {
                return Ok(true);
            }
            if waited >= limit {
                return Ok(false);
            }
            self.sleep((waited / 8).clamp(first_tick, LONGEST_TICK).min(limit - waited))?;
        }
    }

    /// Waits for something that is usually immediate, and gives up the processor if it is not.
    pub(crate) fn soon(&mut self, limit: Duration, mut done: impl FnMut(&mut Self) -> bool) -> TrialResult<bool> {
        if self.until(LONGEST_TICK, &mut done)? {
            return Ok(true);
        }
        self.idle();
        self.until(limit.saturating_sub(LONGEST_TICK), done)
    }

    fn serve(&mut self) {
        self.signals.silence_children();
        self.census.reap();
        self.drivers.values_mut().for_each(|driver| driver.connection.serve(&self.census));
        for call in &mut self.calls {
            match call.session().map(|session| self.drivers.get_mut(session)) {
                Some(driver) => driver.into_iter().for_each(|driver| driver.deliver(call)),
                None => call.serve(&self.census),
            }
        }
        self.listeners.iter_mut().for_each(Listener::serve);
        let now = Instant::now();
        // A census that cannot adopt must keep looking, or it loses track of descendants.
        if now - self.last_sample >= SAMPLE_EVERY && (self.zombies.is_some() || self.census.must_keep_looking()) {
            self.last_sample = now;
            let mut members = self.census.members();
            members.extend(self.container.iter().flat_map(Container::members));
            self.zombies.iter_mut().for_each(|zombies| zombies.sample(&members, now));
        }
        if let (Some(sampler), Some(call)) = (&mut self.sampler, self.calls.last()) {
            sampler.read(call, &mut self.census);
        }
        if self.busy_until.is_some_and(|until| now > until || self.has_reached_pause()) {
            // A slow start is work, be it a daemon's. More launches beside it would only make each of them slower.
            let is_starting = self.calls.last().is_some_and(|call| !call.has_exited() && call.filed().is_empty());
            if is_starting || self.drivers.values().any(Driver::is_starting) {
                self.busy_until = Some(now + SAMPLE_EVERY);
            } else {
                self.idle();
            }
        }
    }

    fn has_reached_pause(&self) -> bool {
        let is_pause = |receipt: &Receipt| matches!(receipt, Receipt::Began(id) if self.pauses.contains(id));
        !self.pauses.is_empty() && self.calls.last().is_some_and(|call| call.filed().iter().any(is_pause))
    }

    /// Sleeps until something happens, for at most `tick`.
    fn sleep(&self, tick: Duration) -> TrialResult {
        let cancel_pipe = io::stdin();
        let stops = if self.interruptible { vec![cancel_pipe.as_fd(), self.signals.stop.as_fd()] } else { Vec::new() };
        let of_drivers = self.drivers.values().map(|it| &it.connection).map(|it| (&it.stdin, [&it.stdout, &it.stderr]));
        let pipes = self.calls.iter().map(|call| (&call.stdin, [&call.stdout, &call.stderr])).chain(of_drivers);
        let outputs = pipes.clone().flat_map(|(_, outputs)| outputs).filter_map(|it| it.descriptor());
        let readable = (stops.iter().copied().chain([self.signals.children.as_fd()]).chain(outputs))
            .chain(self.listeners.iter().flat_map(Listener::descriptors));
        let writable = pipes.filter_map(|(input, _)| input.descriptor());
        let mut polled: Vec<_> = (readable.map(|descriptor| PollFd::new(descriptor, PollFlags::POLLIN)))
            .chain(writable.map(|descriptor| PollFd::new(descriptor, PollFlags::POLLOUT)))
            .collect();
        // `poll` counts whole milliseconds, and a sweep of start-up needs finer delays.
        if tick < SHORTEST_TICK {
            std::thread::sleep(tick);
        }
        let _ = poll(&mut polled, PollTimeout::try_from(tick).unwrap_or(PollTimeout::ZERO));
        let stopped = polled[..stops.len()].iter().any(|stop| stop.any() == Some(true));
        if stopped { Err(TrialError::Interrupted) } else { Ok(()) }
    }

    /// Runs one of the adapter's own commands to its end, or kills it after `limit`.
    pub(crate) fn run_command(&mut self, launch: &Launch, argv: &[String], limit: Duration) -> TrialResult {
        if argv.is_empty() {
            return Ok(());
        }
        let mut command = launch.command(argv);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let pid = command.spawn().map_err(TrialError::cannot(&format!("start the adapter's {}", argv[0])))?.id() as i32;
        self.census.started(pid);
        if !self.until(limit, |events| events.census.exit_of(pid).is_some())? {
            self.census.signal_group(pid, Signal::SIGKILL);
        }
        Ok(())
    }

    /// From here on, nothing interrupts a wait.
    pub(crate) fn begin_clean_up(&mut self) {
        self.interruptible = false;
        self.zombies = None;
    }

    /// Kills every process of the trial, and says whether they are all gone.
    pub(crate) fn kill_all(&mut self) -> bool {
        let gone = self.until(CLEAN_UP, |events| {
            let mut left = if events.census.is_empty() { Vec::new() } else { events.census.members() };
            for call in &mut events.calls {
                call.signs.look();
                left.extend(call.signs.holders());
            }
            left.retain(|process| process.state != State::Zombie);
            left.iter().for_each(kill_process);
            left.is_empty() && events.census.is_empty()
        });
        gone.unwrap_or(false)
    }
}
