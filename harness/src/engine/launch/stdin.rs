//! Writes the launcher's standard input without ever blocking: fixed bytes, or a client's side of an MCP session.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use nix::fcntl::{FcntlArg, OFlag, fcntl};

use super::output::OutputCapture;
use crate::engine::mcp::{Client, McpScript};

/// What a call gets on its standard input.
#[derive(Clone, Debug, Default)]
pub(crate) struct Input {
    pub(crate) bytes: Vec<u8>,
    /// Nothing is sent until standard output has shown this.
    pub(crate) after: Option<String>,
    /// Whether the pipe stays open afterwards, so that a reader waits for ever.
    pub(crate) endless: bool,
    /// With one, the bytes come from a client, and the pipe stays open until [`StdinWriter::hang_up`].
    pub(crate) mcp: Option<McpScript>,
}

pub(crate) struct StdinWriter {
    pipe: Option<File>,
    input: Input,
    sent: usize,
    /// The launch, from which the client counts its times.
    pub(super) started: Instant,
    pub(crate) client: Option<Client>,
}

impl StdinWriter {
    pub(crate) fn new(pipe: OwnedFd, mut input: Input) -> Self {
        let _ = fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK));
        let client = input.mcp.take().map(Client::new);
        Self { pipe: Some(pipe.into()), input, sent: 0, started: Instant::now(), client }
    }

    pub(crate) fn without_pipe() -> Self {
        Self { pipe: None, input: Input::default(), sent: 0, started: Instant::now(), client: None }
    }

    /// More for an endless input.
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        self.input.bytes.extend_from_slice(bytes);
    }

    /// The pipe, while something is waiting to go into it.
    pub(crate) fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        let pending = self.input.after.is_none() && self.sent < self.input.bytes.len();
        self.pipe.as_ref().filter(|_| pending).map(AsFd::as_fd)
    }

    /// Reads what `stdout` has, and writes what is due.
    pub(crate) fn exchange(&mut self, stdout: &mut OutputCapture) {
        // Taken before reading, so that a stall of the supervisor itself never makes an answer late.
        let before = self.started.elapsed();
        stdout.read(|bytes| self.client.iter_mut().for_each(|client| client.hear(bytes, self.started.elapsed())));
        if let Some(client) = &mut self.client {
            if stdout.is_closed() {
                client.hear_end(before);
            }
            client.check_time(before);
        }
        self.input.after.take_if(|prompt| stdout.has(prompt));
        self.write();
    }

    /// Ends a session as the protocol asks: withdraws an overdue request and closes the pipe.
    pub(crate) fn hang_up(&mut self) {
        self.client.iter_mut().for_each(Client::cancel);
        self.write();
        self.pipe = None;
    }

    pub(crate) fn write(&mut self) {
        self.input.bytes.extend(self.client.iter_mut().flat_map(Client::take_output));
        let Some(pipe) = self.pipe.as_mut().filter(|_| self.input.after.is_none()) else { return };
        while self.sent < self.input.bytes.len() {
            match pipe.write(&self.input.bytes[self.sent..]) {
                Ok(size) => self.sent += size,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => return,
                Err(_) => return self.pipe = None,
            }
        }
        // A session may go on for hours.
        (self.input.bytes, self.sent) = (Vec::new(), 0);
        if !self.input.endless && self.client.is_none() {
            self.pipe = None;
        }
    }
}
