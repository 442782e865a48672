//! The descriptors that event loops wait on.

use std::ffi::CStr;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use crate::probe::actor::{Done, Failure};
use crate::probe::call::{descriptor, done, value};

const PATIENCE_MS: i32 = 5000;

/// An `eventfd` or a `timerfd` that is about to be readable.
pub(crate) fn event_source(kind: &str) -> Result<OwnedFd, Failure> {
    let after = |tv_nsec| libc::timespec { tv_sec: 0, tv_nsec };
    let once = libc::itimerspec { it_interval: after(0), it_value: after(1_000_000) };
    // SAFETY: `once` outlives its call, and the other two give new descriptors.
    unsafe {
        if kind == "eventfd" {
            return descriptor(libc::eventfd(1, 0));
        }
        let timer = descriptor(libc::timerfd_create(libc::CLOCK_MONOTONIC, 0))?;
        done(libc::timerfd_settime(timer.as_raw_fd(), 0, &raw const once, std::ptr::null_mut()))?;
        Ok(timer)
    }
}

/// Waits with epoll until `source` is readable.
pub(crate) fn epoll(source: BorrowedFd<'_>) -> Done {
    let mut event = libc::epoll_event { events: libc::EPOLLIN as u32, u64: 0 };
    // SAFETY: `event` outlives the calls and has room for the one event that is asked for.
    let ready = unsafe {
        let set = descriptor(libc::epoll_create1(0))?;
        done(libc::epoll_ctl(set.as_raw_fd(), libc::EPOLL_CTL_ADD, source.as_raw_fd(), &raw mut event))?;
        value(libc::epoll_wait(set.as_raw_fd(), &raw mut event, 1, PATIENCE_MS))?
    };
    if ready == 1 { Ok(()) } else { Err(nix::Error::ETIMEDOUT.into()) }
}

/// A descriptor that becomes readable when `path` is modified.
pub(crate) fn watch(path: &CStr) -> Result<OwnedFd, Failure> {
    // SAFETY: the first call gives a new descriptor, and the path outlives the second.
    unsafe {
        let watcher = descriptor(libc::inotify_init1(0))?;
        done(libc::inotify_add_watch(watcher.as_raw_fd(), path.as_ptr(), libc::IN_MODIFY))?;
        Ok(watcher)
    }
}
