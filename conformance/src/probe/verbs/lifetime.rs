//! Verbs that start processes and threads, detach them, and keep them alive.

use std::io::Read;
use std::sync::PoisonError;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use nix::sys::signal::{self, SaFlags, SigAction, SigHandler, SigSet, Signal};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, Pid};

use super::{Family, duration, verb};
use crate::Step;
use crate::case::parse_signal;
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::life::{self, BEAT, Sign, split};
use crate::probe::os;

pub(super) const FAMILY: Family = Family {
    title: "Processes and signals",
    sets_up: false,
    verbs: &[
        verb("fork (STEPS)", "forks a child, which", fork),
        verb("thread (STEPS)", "starts a thread, which", thread),
        verb("repeat N (STEPS)", "$1 times over,", repeat),
        verb("wait", "waits for the children and threads that it started", wait),
        verb("exit N", "exits with status $1", exit),
        verb("end-thread (STEPS)", "ends this thread alone and leaves the process to a new one, which", end_thread),
        verb("linger [busy|stopped|hopping|printing]", "stays alive[ ($1)] and shows a sign of life", linger),
        verb("pause DURATION", "does nothing for $1", pause),
        verb("setsid", "starts a new session", |_, _| Ok(unistd::setsid().map(drop)?)),
        verb("setpgid", "starts a new process group", |_, _| Ok(unistd::setpgid(Pid::this(), Pid::this())?)),
        verb("close-descriptors", "closes every descriptor, standard ones included", close_descriptors),
        verb("ignore SIGNAL...", "ignores the signals $*", ignore),
        verb("block-signals", "blocks every signal that can be blocked", |_, _| Ok(SigSet::all().thread_block()?)),
        verb("on SIGNAL (STEPS)", "when signal $1 reaches it while it lingers,", on),
        verb("raise SIGNAL", "sends itself signal $1", raise),
        verb("shed name|dumpability|death-signal", "sheds its $1", |_, step| os::shed(step.word(0))),
        verb("neglect", "becomes a parent that never reaps", neglect),
    ],
};

/// One bit for each signal that has been caught and not yet handled.
static CAUGHT: AtomicU64 = AtomicU64::new(0);

fn fork(actor: &mut Actor, step: &'static Step) -> Done {
    let Some(child) = life::fork()? else {
        actor.offspring().perform_all(&step.block);
        os::exit_now(0);
    };
    actor.children.push(child);
    Ok(())
}

fn thread(actor: &mut Actor, step: &'static Step) -> Done {
    let mut offspring = actor.offspring();
    offspring.busy = None;
    let thread = std::thread::Builder::new().spawn(move || offspring.perform_all(&step.block))?;
    actor.threads.lock().unwrap_or_else(PoisonError::into_inner).push(thread);
    Ok(())
}

/// The block begins only once this thread is gone, so that a witness never looks too early.
fn end_thread(actor: &mut Actor, step: &'static Step) -> Done {
    let mut heir = actor.offspring();
    // SAFETY: the call has no precondition.
    let ending = unsafe { libc::pthread_self() };
    std::thread::Builder::new().spawn(move || {
        // SAFETY: the ending thread is not detached, and the rules let nothing else wait for it.
        unsafe { libc::pthread_join(ending, std::ptr::null_mut()) };
        heir.perform_all(&step.block);
    })?;
    Ok(os::end_thread()?)
}

fn repeat(actor: &mut Actor, step: &'static Step) -> Done {
    for _ in 0..step.word(0).parse().unwrap_or(0_u64) {
        actor.perform_all(&step.block);
    }
    Ok(())
}

fn wait(actor: &mut Actor, _: &Step) -> Done {
    for thread in actor.threads.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
        // A panic ends the whole process, so there is no error to pass on.
        let _ = thread.join();
    }
    let mut done = Ok(());
    for child in std::mem::take(&mut actor.children) {
        if let WaitStatus::Signaled(_, signal, _) = waitpid(child, None)? {
            done = Err(Failure::Refused(format!("a child was killed by {signal}")));
        }
    }
    done
}

fn exit(actor: &mut Actor, step: &Step) -> Done {
    actor.finish();
    os::exit_now(step.word(0).parse().unwrap_or(0))
}

fn pause(_: &mut Actor, step: &Step) -> Done {
    std::thread::sleep(duration(step, 0)?);
    Ok(())
}

fn linger(actor: &mut Actor, step: &Step) -> Done {
    life::go_idle(actor);
    let mut sign = Sign::new(&actor.plan.desk).map_err(|error| Failure::Unable(format!("no sign of life: {error}")))?;
    loop {
        match step.word(0) {
            "busy" => spin(BEAT),
            "stopped" => {
                signal::raise(Signal::SIGSTOP)?;
                std::thread::sleep(BEAT);
            }
            "printing" => {
                // A closed pipe is no reason to stop being alive.
                let _ = unistd::write(std::io::stdout(), b"working\n");
                std::thread::sleep(BEAT);
            }
            "hopping" => hop(&sign)?,
            _ => std::thread::sleep(BEAT),
        }
        sign.beat();
        let caught = CAUGHT.swap(0, Ordering::Relaxed);
        for (signal, block) in actor.handlers.clone() {
            if caught & 1 << signal as u32 != 0 {
                actor.perform_all(block);
            }
        }
    }
}

fn spin(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {
        std::hint::spin_loop();
    }
}

/// Goes on under a new process id. The parent stays until the child holds the lock, so the sign never lapses.
fn hop(sign: &Sign) -> Done {
    std::thread::sleep(BEAT / 5);
    let (mut locked, locking) = std::io::pipe().map_err(|error| Failure::Unable(format!("no pipe: {error}")))?;
    if split()?.is_some() {
        drop(locking);
        let _ = locked.read(&mut [0]);
        os::exit_now(0);
    }
    sign.lock();
    Ok(())
}

fn close_descriptors(actor: &mut Actor, _: &Step) -> Done {
    actor.has_stderr = false;
    actor.busy = None;
    for descriptor in 0..256 {
        // SAFETY: no live value of this process owns a descriptor between steps.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

fn set_disposition(name: &str, handler: SigHandler) -> Result<Signal, Failure> {
    let signal = parse_signal(name).map_err(Failure::Unable)?;
    // SAFETY: the only handler used is `note`, which touches one atomic.
    unsafe { signal::sigaction(signal, &SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty())) }?;
    Ok(signal)
}

fn ignore(_: &mut Actor, step: &Step) -> Done {
    step.words.iter().try_for_each(|name| set_disposition(name, SigHandler::SigIgn).map(drop))
}

fn on(actor: &mut Actor, step: &'static Step) -> Done {
    extern "C" fn note(signal: libc::c_int) {
        CAUGHT.fetch_or(1 << signal, Ordering::Relaxed);
    }
    actor.handlers.push((set_disposition(step.word(0), SigHandler::Handler(note))?, &step.block));
    Ok(())
}

fn raise(actor: &mut Actor, step: &Step) -> Done {
    actor.finish();
    // The runtime handles or ignores a few signals. KILL and STOP have no disposition to restore.
    let _ = set_disposition(step.word(0), SigHandler::SigDfl);
    nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_CORE, 0, 0)?;
    Ok(signal::raise(parse_signal(step.word(0)).map_err(Failure::Unable)?)?)
}

/// Where orphans cannot be adopted, a child of its own serves as the zombie.
fn neglect(_: &mut Actor, _: &Step) -> Done {
    if !os::adopt_orphans() && split()?.is_none() {
        os::exit_now(0);
    }
    Ok(())
}
