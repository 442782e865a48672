//! The sandbox's own use of the standard streams, which otherwise belong to the payload.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::stat::{SFlag, fstat};
use nix::unistd::{dup2_stdin, dup2_stdout};

use crate::error::{Error, Result, Step};

/// How long a message waits for room on stderr. A caller that has stopped reading must not hold up the call.
const PATIENCE_MS: u16 = 250;

/// Writes one line on stderr.
pub(crate) fn say(message: &str) {
    let line = format!("sandproof exec: {}\n", message.replace(char::is_control, "?"));
    let mut stderr = io::stderr();
    if poll(&mut [PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)], PATIENCE_MS) != Ok(0) {
        let _ = stderr.write_all(line.as_bytes());
    }
}

/// Refuses a standard stream that is a folder: paths relative to it would start on the host.
pub(crate) fn check() -> Result<()> {
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        let mode = fstat(stream).step("examine the standard streams")?.st_mode;
        if SFlag::from_bits_truncate(mode) & SFlag::S_IFMT == SFlag::S_IFDIR {
            return Err(Error::Refused(
                "a standard stream is a folder, which would be a way out of the sandbox".into(),
            ));
        }
    }
    Ok(())
}

/// Lets go of stdin and stdout, so that the other ends notice when the payload closes them.
pub(crate) fn release() {
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        let _ = dup2_stdin(&null);
        let _ = dup2_stdout(&null);
    }
}
