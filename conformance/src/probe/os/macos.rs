//! The probe's calls on macOS.

use std::io;
use std::time::Duration;

/// Has the kernel end this process after `lifetime`. macOS has no timer that sends SIGKILL, so a lingering process
/// also watches the clock.
pub(crate) fn end_within(lifetime: Duration) {
    nix::unistd::alarm::set(lifetime.as_secs().try_into().unwrap_or(u32::MAX));
}

/// Makes this process the parent of its orphaned descendants. False where the system has no such thing.
pub(crate) fn adopt_orphans() -> bool {
    false
}

/// Ends the calling thread alone.
pub(crate) fn end_thread() -> io::Result<()> {
    // SAFETY: macOS does not unwind the stack here, and nothing that other threads borrow lives on it.
    unsafe { libc::pthread_exit(std::ptr::null_mut()) }
}

/// macOS has no network namespaces.
pub(crate) fn network_namespace() -> u64 {
    0
}
