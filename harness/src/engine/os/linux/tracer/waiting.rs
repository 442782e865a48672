//! Waits for the next tracee to stop or end, with a time limit if need be.

use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::time::TimeSpec;

use super::tracee::Tracee;

/// Comes before the tracer starts any thread, so that none of them swallows the signal.
pub(super) fn prepare() -> nix::Result<()> {
    SigSet::from(Signal::SIGCHLD).thread_block()
}

/// The tracee and its wait status. With a `limit`, it may return nothing, and sooner.
pub(super) fn next(limit: Option<Duration>) -> nix::Result<Option<(Tracee, i32)>> {
    let (mut status, flags) = (0, libc::__WALL | limit.map_or(0, |_| libc::WNOHANG));
    // SAFETY: the call writes one integer. It is made directly because a stop may be by a real-time signal.
    let id = Errno::result(unsafe { libc::waitpid(-1, &raw mut status, flags) })?;
    if let (0, Some(limit)) = (id, limit) {
        let (signals, limit) = (SigSet::from(Signal::SIGCHLD), TimeSpec::from(limit));
        // SAFETY: the call only reads the set and the limit.
        unsafe { libc::sigtimedwait(signals.as_ref(), std::ptr::null_mut(), limit.as_ref()) };
    }
    Ok((id != 0).then_some((Tracee(id), status)))
}
