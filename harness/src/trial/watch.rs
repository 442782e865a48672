//! The supervisor's one loop. Whatever it is waiting for, it keeps pipes, listeners and the census served.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::rc::Rc;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;

use super::alarms::Alarms;
use super::call::{Call, Launch};
use super::gauge::Gauge;
use super::runner::send;
use super::{Message, Trouble};
use crate::mcp::Client;
use crate::os::State;
use crate::witness::network::Listener;
use crate::witness::processes::{Census, kill_process};
use crate::witness::zombies::ZombieWatch;

/// Signs of life and the process table give no event, so they are polled: often at first, then less so.
const SHORTEST_TICK: Duration = Duration::from_millis(1);
const LONGEST_TICK: Duration = Duration::from_millis(40);
/// The least time between two samples of the process table.
const SAMPLE_EVERY: Duration = Duration::from_millis(20);
/// A trial that has run this long is taken to be waiting for something, whether or not it has said so.
const BUSY_FOR: Duration = Duration::from_millis(400);
/// How long the clean-up keeps trying to end a process that is stuck in the kernel.
pub(super) const CLEAN_UP: Duration = Duration::from_secs(5);

pub(super) struct Watch {
    line: UnixStream,
    alarms: Rc<Alarms>,
    /// Until the clean-up, which nothing interrupts.
    interruptible: bool,
    /// When to tell the harness that the trial is waiting, unless it has been told.
    busy_until: Option<Instant>,
    pub(super) census: Census,
    /// The last one is the call under test.
    pub(super) calls: Vec<Call>,
    pub(super) listeners: Vec<Listener>,
    /// Sampled on every tick while it is present.
    pub(super) zombies: Option<ZombieWatch>,
    pub(super) gauge: Option<Gauge>,
    last_sample: Instant,
}

impl Watch {
    pub(super) fn new(line: UnixStream, alarms: Rc<Alarms>, adopt: bool) -> Self {
        Self {
            line,
            alarms,
            interruptible: true,
            busy_until: None,
            census: Census::new(adopt),
            calls: Vec::new(),
            listeners: Vec::new(),
            zombies: None,
            gauge: None,
            last_sample: Instant::now(),
        }
    }

    pub(super) fn tell(&self, message: &Message) -> Result<(), Trouble> {
        send(&self.line, message)
    }

    /// The trial's work begins.
    pub(super) fn begin(&mut self, startup: Duration) {
        self.busy_until = Some(Instant::now() + BUSY_FOR + startup);
    }

    /// Lets another trial have the processor, but not before a server has started: dozens at once would all be late.
    pub(super) fn idle(&mut self) {
        if self.calls.iter().any(|call| call.stdin.client.as_ref().is_some_and(Client::is_opening)) {
            self.busy_until = self.busy_until.map(|_| Instant::now());
        } else if self.busy_until.take().is_some() {
            let _ = self.tell(&Message::Waiting);
        }
    }

    /// Starts a call, which becomes the one that [`Watch::call`] gives.
    pub(super) fn launch(&mut self, launch: &Launch) -> Result<(), Trouble> {
        let call = launch.start(&mut self.census)?;
        self.calls.push(call);
        Ok(())
    }

    /// The call that was launched last.
    pub(super) fn call(&mut self) -> &mut Call {
        self.calls.last_mut().expect("a call is launched before it is watched")
    }

    /// Waits until `done`, and says whether that came within `limit`.
    pub(super) fn until(&mut self, limit: Duration, done: impl FnMut(&mut Self) -> bool) -> Result<bool, Trouble> {
        self.wait(limit, SHORTEST_TICK, done)
    }

    /// The same for the exit of the last call. That wakes the loop by itself, so only the sampling needs a tick.
    pub(super) fn until_exit(&mut self, limit: Duration) -> Result<bool, Trouble> {
        self.wait(limit, SAMPLE_EVERY, |watch| watch.call().has_exited())
    }

    fn wait(
        &mut self,
        limit: Duration,
        first_tick: Duration,
        mut done: impl FnMut(&mut Self) -> bool,
    ) -> Result<bool, Trouble> {
        let start = Instant::now();
        loop {
            // Read before serving, so that a stall of the supervisor itself never counts against the sandbox.
            let waited = start.elapsed();
            self.serve();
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
    pub(super) fn soon(&mut self, limit: Duration, mut done: impl FnMut(&mut Self) -> bool) -> Result<bool, Trouble> {
        if self.until(LONGEST_TICK, &mut done)? {
            return Ok(true);
        }
        self.idle();
        self.until(limit.saturating_sub(LONGEST_TICK), done)
    }

    fn serve(&mut self) {
        self.alarms.silence_children();
        self.census.reap();
        for call in &mut self.calls {
            call.serve(&self.census);
        }
        self.listeners.iter_mut().for_each(Listener::serve);
        let now = Instant::now();
        // A census that cannot adopt must keep looking, or it loses track of descendants.
        if now - self.last_sample >= SAMPLE_EVERY && (self.zombies.is_some() || !self.census.is_exact()) {
            self.last_sample = now;
            let members = self.census.members();
            self.zombies.iter_mut().for_each(|zombies| zombies.sample(&members, now));
        }
        if let (Some(gauge), Some(call)) = (&mut self.gauge, self.calls.last()) {
            gauge.read(call, &mut self.census);
        }
        if self.busy_until.is_some_and(|until| now > until) {
            // A slow start is work, be it a daemon's. More launches beside it would only make each of them slower.
            if self.calls.last().is_some_and(|call| !call.has_exited() && call.filed().is_empty()) {
                self.busy_until = Some(now + BUSY_FOR);
            } else {
                self.idle();
            }
        }
    }

    /// Sleeps until something happens, for at most `tick`.
    fn sleep(&self, tick: Duration) -> Result<(), Trouble> {
        let lifeline = io::stdin();
        let stops = if self.interruptible { vec![lifeline.as_fd(), self.alarms.stop.as_fd()] } else { Vec::new() };
        let outputs = self.calls.iter().flat_map(|call| [&call.stdout, &call.stderr]).filter_map(|it| it.descriptor());
        let readable = (stops.iter().copied().chain([self.alarms.children.as_fd()]).chain(outputs))
            .chain(self.listeners.iter().flat_map(Listener::descriptors));
        let writable = self.calls.iter().filter_map(|call| call.stdin.descriptor());
        let mut polled: Vec<_> = (readable.map(|descriptor| PollFd::new(descriptor, PollFlags::POLLIN)))
            .chain(writable.map(|descriptor| PollFd::new(descriptor, PollFlags::POLLOUT)))
            .collect();
        // `poll` counts whole milliseconds, and a sweep of start-up needs finer delays.
        if tick < SHORTEST_TICK {
            std::thread::sleep(tick);
        }
        let _ = poll(&mut polled, PollTimeout::try_from(tick).unwrap_or(PollTimeout::ZERO));
        let stopped = polled[..stops.len()].iter().any(|stop| stop.any() == Some(true));
        if stopped { Err(Trouble::Interrupted) } else { Ok(()) }
    }

    /// Runs one of the adapter's own commands to its end, or kills it after `limit`.
    pub(super) fn run_command(&mut self, launch: &Launch, argv: &[String], limit: Duration) -> Result<(), Trouble> {
        if argv.is_empty() {
            return Ok(());
        }
        let mut command = launch.command(argv);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let pid = command.spawn().map_err(Trouble::cannot(&format!("start the adapter's {}", argv[0])))?.id() as i32;
        self.census.started(pid);
        if !self.until(limit, |watch| watch.census.exit_of(pid).is_some())? {
            self.census.signal_group(pid, Signal::SIGKILL);
        }
        Ok(())
    }

    /// From here on, nothing interrupts a wait.
    pub(super) fn begin_clean_up(&mut self) {
        self.interruptible = false;
        self.zombies = None;
    }

    /// Kills every process of the trial, and says whether they are all gone.
    pub(super) fn kill_all(&mut self) -> bool {
        let gone = self.until(CLEAN_UP, |watch| {
            let mut left = if watch.census.is_empty() { Vec::new() } else { watch.census.members() };
            for call in &mut watch.calls {
                call.signs.look();
                left.extend(call.signs.holders());
            }
            left.retain(|process| process.state != State::Zombie);
            left.iter().for_each(kill_process);
            left.is_empty() && watch.census.is_empty()
        });
        gone.unwrap_or(false)
    }
}
