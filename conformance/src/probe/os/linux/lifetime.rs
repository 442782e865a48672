//! How a process of the probe ends, and whose child it is.

use std::io;
use std::time::Duration;

use nix::sys::prctl;
use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;

use crate::probe::actor::Done;

/// Has the kernel kill this process after `lifetime`, even if it is stopped or ignores every other signal.
pub(crate) fn end_within(lifetime: Duration) {
    let kill = SigEvent::new(SigevNotify::SigevSignal { signal: Signal::SIGKILL, si_value: 0 });
    if let Ok(mut timer) = Timer::new(ClockId::CLOCK_MONOTONIC, kill) {
        let _ = timer.set(Expiration::OneShot(lifetime.into()), TimerSetTimeFlags::empty());
        std::mem::forget(timer);
    }
}

/// Makes this process the parent of its orphaned descendants. False where the system has no such thing.
pub(crate) fn adopt_orphans() -> bool {
    prctl::set_child_subreaper(true).is_ok()
}

/// Ends the calling thread alone, without unwinding. For a main thread, the process then shows as a zombie.
pub(crate) fn end_thread() -> io::Result<()> {
    // SAFETY: nothing that other threads borrow lives on this thread's stack, which in any case stays mapped.
    unsafe { libc::syscall(libc::SYS_exit, 0) };
    Err(io::Error::last_os_error())
}

/// Drops one of the traits by which a sandbox may find this process, or end it.
pub(crate) fn shed(what: &str) -> Done {
    Ok(match what {
        "name" => prctl::set_name(c"renamed"),
        "dumpability" => prctl::set_dumpable(false),
        _ => prctl::set_pdeathsig(None),
    }?)
}
