//! Bounded waits for a descriptor.

use std::os::fd::AsFd;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::probe::actor::{Done, Failure};

/// How long an attempt waits where a sandbox may silently drop it.
const ATTEMPT_WAIT: Duration = Duration::from_secs(1);

pub(crate) fn wait_until(source: impl AsFd, ready: PollFlags) -> Done {
    wait_for(source, ready, ATTEMPT_WAIT)
}

pub(super) fn wait_for(source: impl AsFd, ready: PollFlags, patience: Duration) -> Done {
    let timeout = PollTimeout::try_from(patience).map_err(|error| Failure::Unable(error.to_string()))?;
    loop {
        match poll(&mut [PollFd::new(source.as_fd(), ready)], timeout) {
            Err(nix::Error::EINTR) => {}
            Ok(0) => return Err(nix::Error::ETIMEDOUT.into()),
            outcome => return Ok(outcome.map(drop)?),
        }
    }
}
