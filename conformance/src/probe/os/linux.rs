//! The probe's calls on Linux.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;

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
    nix::sys::prctl::set_child_subreaper(true).is_ok()
}

/// Ends the calling thread alone, without unwinding. For a main thread, the process then shows as a zombie.
pub(crate) fn end_thread() -> io::Result<()> {
    // SAFETY: nothing that other threads borrow lives on this thread's stack, which in any case stays mapped.
    unsafe { libc::syscall(libc::SYS_exit, 0) };
    Err(io::Error::last_os_error())
}

/// The inode of this process's network namespace. It is 0 where /proc is hidden.
pub(crate) fn network_namespace() -> u64 {
    std::fs::metadata("/proc/self/ns/net").map_or(0, |namespace| namespace.ino())
}
