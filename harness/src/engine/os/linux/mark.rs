//! A stand-in for macOS's responsible process, so that the census's use of it runs here: a limit that Linux ignores.

use std::io;

use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub(crate) fn mark_descendants() -> io::Result<()> {
    Ok(setrlimit(Resource::RLIMIT_LOCKS, std::process::id().into(), getrlimit(Resource::RLIMIT_LOCKS)?.1)?)
}

/// The process whose mark this one has, or 0. Nothing if it cannot be read.
pub(crate) fn marked_by(pid: i32) -> Option<i32> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call sets nothing, and writes one limit.
    let is_read = unsafe { libc::prlimit(pid, libc::RLIMIT_LOCKS, std::ptr::null(), &raw mut limit) } == 0;
    is_read.then(|| limit.rlim_cur.try_into().unwrap_or(0))
}
