//! One driver's process and its pipes: requests out, replies in, and the first way in which it broke the protocol.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::wire::{ErrorKind, Operation, Reply, Request};
use crate::engine::TrialError;
use crate::engine::launch::output::OutputCapture;
use crate::engine::launch::stdin::StdinWriter;
use crate::engine::launch::{Input, SETTLE};
use crate::engine::witness::processes::Census;
use crate::engine::witness::tokens::TokenSearch;

/// Room for the largest output of any case, several times over.
const LONGEST_REPLY: usize = 64 << 20;
/// Of the end of standard error.
const KEPT_COMPLAINT: usize = 4096;
const LONGEST_EXCERPT: usize = 300;

/// A reply that is an error.
pub(crate) struct Rejection {
    pub(crate) text: String,
    pub(crate) kind: Option<ErrorKind>,
}

pub(crate) struct Connection {
    pub(crate) pid: i32,
    pub(crate) stdin: StdinWriter,
    pub(crate) stdout: OutputCapture,
    pub(crate) stderr: OutputCapture,
    unread: Vec<u8>,
    complaint: Vec<u8>,
    closed_at: Option<Instant>,
    last_id: u64,
    /// The name of each open request's operation.
    pub(super) open: BTreeMap<u64, &'static str>,
    replies: BTreeMap<u64, (&'static str, Result<Value, Rejection>)>,
    /// It completes "the driver".
    fault: Option<String>,
}

impl Connection {
    pub(super) fn new(pid: i32, [stdin, stdout, stderr]: [OwnedFd; 3]) -> Self {
        let capture = |pipe| OutputCapture::new(pipe, 0, TokenSearch::new(&[]));
        Self {
            pid,
            stdin: StdinWriter::new(stdin, Input { endless: true, ..Input::default() }),
            stdout: capture(stdout),
            stderr: capture(stderr),
            unread: Vec::new(),
            complaint: Vec::new(),
            closed_at: None,
            last_id: 0,
            open: BTreeMap::new(),
            replies: BTreeMap::new(),
            fault: None,
        }
    }

    pub(super) fn send(&mut self, operation: Operation) -> u64 {
        self.last_id += 1;
        self.open.insert(self.last_id, operation.name());
        let line = serde_json::to_vec(&Request { id: self.last_id, operation }).unwrap_or_default();
        self.stdin.add(&line);
        self.stdin.add(b"\n");
        self.last_id
    }

    /// The reply to `id`, once. One of the wrong form is a fault.
    pub(super) fn take<T: DeserializeOwned>(&mut self, id: u64) -> Option<Result<T, Rejection>> {
        match self.replies.remove(&id)? {
            (_, Err(rejection)) => Some(Err(rejection)),
            (name, Ok(answer)) => serde_json::from_value(answer)
                .map_err(|error| {
                    self.blame(format!("gave a malformed answer to `{name}`: {}", excerpt(&error.to_string())))
                })
                .ok()
                .map(Ok),
        }
    }

    pub(crate) fn serve(&mut self, census: &Census) {
        // Before reading, so that all that it wrote before its end has been read by the time that it is blamed.
        let (exit, start) = (census.exit_of(self.pid), self.unread.len());
        self.stdin.write();
        self.stderr.read(|bytes| self.complaint.extend(bytes));
        self.complaint.drain(..self.complaint.len().saturating_sub(KEPT_COMPLAINT));
        self.stdout.read(|bytes| self.unread.extend(bytes));
        if let Some(end) = memchr::memrchr(b'\n', &self.unread[start..]) {
            let rest = self.unread.split_off(start + end + 1);
            for line in std::mem::replace(&mut self.unread, rest).split(|byte| *byte == b'\n') {
                if self.fault.is_none() {
                    self.hear(line);
                }
            }
        }
        if self.unread.len() > LONGEST_REPLY {
            self.blame(format!("flooded its output with a line of more than {} MiB", LONGEST_REPLY >> 20));
        }
        if let Some(exit) = exit.filter(|_| self.fault.is_none()) {
            let unfinished = std::mem::take(&mut self.unread);
            self.hear(&unfinished);
            self.blame_if_open(&format!("ended with {exit}"));
        } else if self.stdout.is_closed() && self.closed_at.get_or_insert_with(Instant::now).elapsed() > SETTLE {
            self.blame_if_open("closed its output");
        }
        if self.fault.is_some() {
            self.unread.clear();
        }
    }

    fn hear(&mut self, line: &[u8]) {
        let line = line.trim_ascii();
        let (id, reply) = match serde_json::from_slice(line) {
            Ok(Reply { id, ok: Some(answer), error: None, .. }) => (id, Ok(answer)),
            Ok(Reply { id, ok: None, error: Some(text), kind }) => (id, Err(Rejection { text: excerpt(&text), kind })),
            _ if line.is_empty() => return,
            _ => {
                return self
                    .blame(format!("printed a line that is no reply: {}", excerpt(&String::from_utf8_lossy(line))));
            }
        };
        match self.open.remove(&id) {
            Some(name) => drop(self.replies.insert(id, (name, reply))),
            None => self.blame(format!("answered out of turn: no open request has the id {id}")),
        }
    }

    pub(super) fn blame(&mut self, fault: String) {
        self.fault.get_or_insert(fault);
    }

    fn blame_if_open(&mut self, what: &str) {
        if let Some(name) = self.open.values().next() {
            self.blame(format!("{what} before it answered `{name}`"));
        }
    }

    pub(crate) fn fault(&self) -> Option<TrialError> {
        let (fault, complaint) = (self.fault.as_ref()?, String::from_utf8_lossy(&self.complaint));
        let said = complaint.trim_end().lines().next_back().map(|line| format!("; it last said: {}", excerpt(line)));
        Some(TrialError::Failed(format!("the driver {fault}{}", said.unwrap_or_default())))
    }
}

fn excerpt(text: &str) -> String {
    text.trim().chars().take(LONGEST_EXCERPT).collect()
}

impl Rejection {
    pub(crate) fn of(&self, operation: &str) -> TrialError {
        TrialError::Failed(format!("the driver's `{operation}` failed: {}", self.text))
    }
}
