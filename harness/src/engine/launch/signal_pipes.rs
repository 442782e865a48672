//! The signals that a supervisor hears, as descriptors to poll.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

/// Set once in a process, for all its trials.
pub(crate) struct SignalPipes {
    /// Readable when a child has ended.
    pub(crate) children: UnixStream,
    /// Readable when the supervisor has been told to stop.
    pub(crate) stop: UnixStream,
}

impl SignalPipes {
    pub(crate) fn set() -> io::Result<Self> {
        let alarm = |signals: &[i32]| -> io::Result<UnixStream> {
            let (heard, rung) = UnixStream::pair()?;
            heard.set_nonblocking(true)?;
            for signal in signals {
                signal_hook::low_level::pipe::register(*signal, rung.try_clone()?)?;
            }
            Ok(heard)
        };
        Ok(Self { children: alarm(&[SIGCHLD])?, stop: alarm(&[SIGINT, SIGTERM, SIGHUP])? })
    }

    pub(crate) fn silence_children(&self) {
        while (&self.children).read(&mut [0; 64]).is_ok_and(|size| size == 64) {}
    }

    /// It answers yes only once.
    pub(crate) fn was_told_to_stop(&self) -> bool {
        (&self.stop).read(&mut [0]).is_ok()
    }
}
