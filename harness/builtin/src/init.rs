//! The launcher's child: builds the sandbox, starts the payload, reaps, and ends the session whole.

use std::convert::Infallible;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, ExitStatus};
use std::time::Instant;

use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{ForkResult, Pid, chdir, fork, setsid};

use crate::channel::{Channel, Report};
use crate::ending::{self, Ending};
use crate::error::{Error, Result, Step};
use crate::os::{self, Confinement, Sandbox};
use crate::output::Sinks;
use crate::policy::Policy;
use crate::signals::Signals;
use crate::stdio;

pub(crate) fn become_init(policy: &Policy, confinement: &Confinement, channel: Channel, sinks: Option<Sinks>) -> ! {
    exit_after(|| {
        let report = match keep(policy, confinement, &channel, sinks) {
            Ok(Some(ending)) => Report::Ended(ending),
            Ok(None) => return 0,
            Err(Error::Withheld(cause)) => Report::Withheld(cause),
            Err(error) => Report::Ended(error.into()),
        };
        let _ = channel.send(report);
        0
    })
}

/// Keeps one session from start to end. `None` if the launcher called it off.
fn keep(policy: &Policy, confinement: &Confinement, channel: &Channel, sinks: Option<Sinks>) -> Result<Option<Ending>> {
    // The init has to outlive a signal to the launcher's process group in order to clear up after it.
    SigSet::all().thread_block().step("block signals")?;
    setsid().step("start a session")?;
    let signals = Signals::handle(&[Signal::SIGCHLD]).step("handle signals")?;

    let mut sandbox = {
        let _tether = os::Tether::to_parent();
        if channel.is_hung_up() {
            return Ok(None);
        }
        Sandbox::build(policy, confinement)?
    };
    let listener = (!policy.egress.is_empty()).then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
    let listener = listener.transpose().step("listen for the proxy")?;
    let proxy = listener.as_ref().map(TcpListener::local_addr).transpose().step("listen for the proxy")?;
    // macOS may shut a socket that only a message holds, so this copy stays open.
    let sent = listener.as_ref().map(TcpListener::try_clone).transpose().step("listen for the proxy")?;
    if channel.is_hung_up() || channel.send(Report::Ready(sent)).is_err() {
        return Ok(None);
    }
    if !sandbox.reductions().is_empty() {
        stdio::say(&format!("reduced confinement: {}", sandbox.reductions().join(" Also, ")));
    }

    // SAFETY: the init has one thread.
    let payload = match unsafe { fork() }.step("start the payload")? {
        ForkResult::Parent { child } => child,
        ForkResult::Child => exit_after(|| {
            let Err(ending) = become_payload(policy, &sandbox, sinks, proxy.map(|address| address.port()));
            stdio::say(&ending.message.unwrap_or_default());
            ending.status
        }),
    };
    drop(sinks);
    stdio::release();
    let ending = watch(policy, &mut sandbox, payload, &signals, channel);
    sandbox.close();
    Ok(ending)
}

fn become_payload(
    policy: &Policy,
    sandbox: &Sandbox,
    sinks: Option<Sinks>,
    proxy_port: Option<u16>,
) -> Result<Infallible, Ending> {
    sinks.map(Sinks::install).transpose().step("redirect the output")?;
    let mut environment = policy.environment.clone();
    if let Some(port) = proxy_port {
        environment.announce_proxy(port);
    }
    sandbox.enter(policy, proxy_port, &mut environment)?;
    chdir(&policy.workdir).step(format_args!("enter {}", policy.workdir.display()))?;
    os::seal_descriptors().step("close inherited descriptors")?;
    os::reset_signal_actions();
    SigSet::empty().thread_set_mask().step("unblock signals")?;
    let error = Command::new(&policy.program).args(&policy.arguments).env_clear().envs(environment.variables()).exec();
    Err(Ending::not_started(&policy.program, &error))
}

fn watch(policy: &Policy, sandbox: &mut Sandbox, payload: Pid, signals: &Signals, channel: &Channel) -> Option<Ending> {
    loop {
        if let Some(status) = reap(payload) {
            let own = status.signal().map_or(Ending::exited(status.code().unwrap_or(0) as u8), Ending::signalled);
            return Some(sandbox.last_check(status).err().unwrap_or(own));
        }
        // The launcher watches the deadline too, but it can be stopped, by Ctrl-Z for one, while the session runs on.
        if let Some(deadline) = policy.deadline.filter(|deadline| deadline.at <= Instant::now()) {
            return Some(Ending::timed_out(deadline.timeout));
        }
        let next_check = match sandbox.check() {
            Ok(next_check) => next_check,
            Err(ending) => return Some(ending),
        };
        let until = next_check.into_iter().chain(policy.deadline.map(|deadline| deadline.at)).min();
        if signals.wait(Some(channel.as_fd()), until) {
            return None;
        }
    }
}

/// Collects every child that has ended, and returns the payload's status if it is among them.
fn reap(payload: Pid) -> Option<ExitStatus> {
    loop {
        let mut status = 0;
        // SAFETY: `status` is a valid place to write. (nix's wrapper cannot represent death by a real-time signal.)
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            ..=0 => return None,
            // A child can make its parent its tracer, and then its stops are reported too.
            _ if libc::WIFSTOPPED(status) => {}
            pid if pid == payload.as_raw() => return Some(ExitStatus::from_raw(status)),
            _ => {}
        }
    }
}

/// Runs the whole life of a forked child, which must never return into its parent's code, not even by a panic.
pub(crate) fn exit_after(life: impl FnOnce() -> u8) -> ! {
    let status = catch_unwind(AssertUnwindSafe(life)).unwrap_or(ending::SANDBOX);
    // SAFETY: `_exit` has no preconditions. It skips the exit handlers and buffers that belong to the launcher.
    unsafe { libc::_exit(status.into()) }
}
