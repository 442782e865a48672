//! Turns signals into something to wait for beside a descriptor and a deadline.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Instant;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

/// The descriptor that `wake` writes to. It is never closed, so a late signal cannot write to something else.
static BELL: AtomicI32 = AtomicI32::new(-1);
static CAUGHT: AtomicI32 = AtomicI32::new(0);

pub(crate) struct Signals {
    wakeups: UnixStream,
}

impl Signals {
    /// Handles `signals`, even if the caller had them ignored or blocked.
    pub(crate) fn handle(signals: &[Signal]) -> io::Result<Self> {
        let (wakeups, bell) = UnixStream::pair()?;
        wakeups.set_nonblocking(true)?;
        bell.set_nonblocking(true)?;
        BELL.store(bell.into_raw_fd(), SeqCst);
        let action = SigAction::new(SigHandler::Handler(on_signal), SaFlags::SA_RESTART, SigSet::empty());
        for &signal in signals {
            // SAFETY: the handler only touches atomics and errno and calls write, which is async-signal-safe.
            unsafe { sigaction(signal, &action) }?;
        }
        signals.iter().copied().collect::<SigSet>().thread_unblock()?;
        Ok(Self { wakeups })
    }

    /// The last signal handled, other than SIGCHLD.
    pub(crate) fn caught(&self) -> Option<i32> {
        Some(CAUGHT.load(SeqCst)).filter(|&signal| signal != 0)
    }

    /// Sleeps until a signal, a `wake`, `until`, or `other` is readable. Returns whether `other` is.
    pub(crate) fn wait(&self, other: Option<BorrowedFd>, until: Option<Instant>) -> bool {
        let timeout = until.map_or(PollTimeout::NONE, |until| {
            let milliseconds = until.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000);
            PollTimeout::try_from(milliseconds).unwrap_or(PollTimeout::MAX)
        });
        let mut watched: Vec<_> =
            [self.wakeups.as_fd()].into_iter().chain(other).map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        // An interrupted poll is one more wake-up, and callers look at everything again after each.
        let _ = poll(&mut watched, timeout);
        let _ = (&self.wakeups).read(&mut [0; 256]);
        watched.get(1).is_some_and(|other| other.any() != Some(false))
    }
}

/// Ends the current or the next `Signals::wait`. Any thread may call it.
pub(crate) fn wake() {
    // SAFETY: the buffer is one readable byte. If the socket is full, a wake-up is already waiting.
    unsafe { libc::write(BELL.load(SeqCst), [0u8].as_ptr().cast(), 1) };
}

extern "C" fn on_signal(signal: libc::c_int) {
    let errno = Errno::last_raw();
    if signal != libc::SIGCHLD {
        CAUGHT.store(signal, SeqCst);
    }
    wake();
    Errno::set_raw(errno);
}
