//! The calling process: starts the init, serves the session from outside and returns once nothing of it is left.

use std::net::TcpListener;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use crate::channel::{Channel, Report};
use crate::ending::Ending;
use crate::error::{Error, Result, Step};
use crate::os::{self, Confinement};
use crate::output::{self, Relay, Sources};
use crate::policy::Policy;
use crate::proxy::Proxy;
use crate::signals::Signals;
use crate::{init, stdio};

const CANCELLING: [Signal; 4] = [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, Signal::SIGQUIT];
/// How long the init has to end the session when asked, before it is killed itself.
const INIT_GRACE: Duration = Duration::from_secs(1);
/// How long output and requests that are still on their way get, once there is a reason not to wait for them.
const DRAIN_PATIENCE: Duration = Duration::from_millis(200);

pub(crate) fn launch(policy: &Policy) -> Result<Ending> {
    stdio::check()?;
    // SIGCHLD too: if the caller had it ignored, the init could not be waited for.
    let signals = Signals::handle(&[&CANCELLING[..], &[Signal::SIGCHLD]].concat()).step("handle signals")?;
    match attempt(policy, &signals, &Confinement::Full) {
        Err(Error::Withheld(cause)) => attempt(policy, &signals, &Confinement::Reduced { cause }),
        ending => ending,
    }
}

fn attempt(policy: &Policy, signals: &Signals, confinement: &Confinement) -> Result<Ending> {
    let (channel, init_channel) = Channel::pair().step("create a socket pair")?;
    let (sources, sinks) = policy.caps.output.map(output::pipes).transpose().step("create pipes")?.unzip();
    let orphans = os::Orphans::adopt(confinement);
    let Some(init) = os::fork_init(confinement)? else {
        drop((channel, sources));
        init::become_init(policy, confinement, init_channel, sinks)
    };
    drop((init_channel, sinks));

    let mut launcher = Launcher { policy, signals, sources, relay: None, proxy: None, failure: None };
    let report = launcher.follow(init, &channel);
    while waitpid(init, None) == Err(Errno::EINTR) {}
    match report {
        Some(Report::Withheld(cause)) => Err(Error::Withheld(cause)),
        Some(Report::Ended(ending)) => launcher.finish(Some(ending)),
        Some(Report::Ready(_)) | None => {
            orphans.end(init);
            launcher.finish(None)
        }
    }
}

struct Launcher<'a> {
    policy: &'a Policy,
    signals: &'a Signals,
    sources: Option<Sources>,
    relay: Option<Arc<Relay>>,
    proxy: Option<Proxy>,
    failure: Option<Error>,
}

impl Launcher<'_> {
    /// Serves the session until the init's last report.
    fn follow(&mut self, init: Pid, channel: &Channel) -> Option<Report> {
        let mut kill_at = None;
        loop {
            if kill_at.is_none() && (self.failure.is_some() || self.interruption().or(self.expiry()).is_some()) {
                channel.hang_up();
                kill_at = Some(Instant::now() + INIT_GRACE);
            }
            let until = kill_at.or(self.policy.deadline.map(|deadline| deadline.at));
            if self.signals.wait(Some(channel.as_fd()), until) {
                match channel.receive() {
                    Some(Report::Ready(listener)) => self.failure = self.serve(listener).err(),
                    last => return last,
                }
            } else if kill_at.is_some_and(|at| at <= Instant::now()) {
                let _ = kill(init, Signal::SIGKILL);
                return None;
            }
        }
    }

    /// Threads start only here, when it is certain that this process will not fork again.
    fn serve(&mut self, listener: Option<TcpListener>) -> Result<()> {
        self.relay = self.sources.take().map(Relay::start).transpose().step("relay the output")?;
        let start_proxy = |listener| Proxy::start(listener, &self.policy.egress);
        self.proxy = listener.map(start_proxy).transpose().step("start the proxy")?;
        stdio::release();
        Ok(())
    }

    /// Lets through what the payload sent before it ended, and decides how the call ended.
    fn finish(mut self, reported: Option<Ending>) -> Result<Ending> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        if let Some(proxy) = &self.proxy {
            proxy.drain(DRAIN_PATIENCE);
        }
        let reported = reported.filter(|_| self.drain_output());
        let lost = || Error::Refused("the sandbox's init process ended unexpectedly".into());
        self.interruption().or(reported).or(self.expiry()).ok_or_else(lost)
    }

    /// Waits for a slow reader as the payload itself would have: until a signal or the deadline. True if all went out.
    fn drain_output(&self) -> bool {
        let Some(relay) = &self.relay else { return true };
        let until = self.policy.deadline.map(|deadline| deadline.at.max(Instant::now() + DRAIN_PATIENCE));
        while !relay.is_done() && self.signals.caught().is_none() && until.is_none_or(|at| Instant::now() < at) {
            self.signals.wait(None, until);
        }
        relay.is_done()
    }

    /// A reason to end the call that outranks the payload's own status.
    fn interruption(&self) -> Option<Ending> {
        self.signals.caught().map(Ending::signalled).or_else(|| self.relay.as_ref()?.overrun())
    }

    fn expiry(&self) -> Option<Ending> {
        let deadline = self.policy.deadline.filter(|deadline| deadline.at <= Instant::now())?;
        Some(Ending::timed_out(deadline.timeout))
    }
}
