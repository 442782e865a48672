//! Writes the launcher's standard input without ever blocking.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use nix::fcntl::{FcntlArg, OFlag, fcntl};

use super::capture::Capture;

/// What a call gets on its standard input.
#[derive(Clone, Debug, Default)]
pub(super) struct Input {
    pub(super) bytes: Vec<u8>,
    /// Nothing is sent until standard output has shown this.
    pub(super) after: Option<String>,
    /// Whether the pipe stays open afterwards, so that a reader waits for ever.
    pub(super) endless: bool,
}

pub(super) struct Feed {
    pipe: Option<File>,
    input: Input,
    sent: usize,
}

impl Feed {
    pub(super) fn new(pipe: OwnedFd, input: Input) -> Self {
        let _ = fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK));
        Self { pipe: Some(pipe.into()), input, sent: 0 }
    }

    /// The pipe, while something is waiting to go into it.
    pub(super) fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        let pending = self.input.after.is_none() && self.sent < self.input.bytes.len();
        self.pipe.as_ref().filter(|_| pending).map(AsFd::as_fd)
    }

    pub(super) fn write(&mut self, stdout: &Capture) {
        self.input.after.take_if(|prompt| stdout.has(prompt));
        let Some(pipe) = self.pipe.as_mut().filter(|_| self.input.after.is_none()) else { return };
        while self.sent < self.input.bytes.len() {
            match pipe.write(&self.input.bytes[self.sent..]) {
                Ok(size) => self.sent += size,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => return,
                Err(_) => return self.pipe = None,
            }
        }
        if !self.input.endless {
            self.pipe = None;
        }
    }
}
