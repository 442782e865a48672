//! Reads one of the launcher's outputs, keeping a bounded part and searching all of it for tokens.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use memchr::memmem;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use sandproof_conformance::Pattern;
use sandproof_conformance::receipt::Receipt;

use crate::engine::Stream;
use crate::engine::witness::tokens::TokenSearch;

/// Room for the receipts of any case. Each trial adds the size of the pattern that it expects.
const KEPT: usize = 1 << 20;
/// The most that is read in one go, so that a flood cannot keep the supervisor from its deadline.
const BATCH: u64 = 1 << 20;

pub(crate) struct OutputCapture {
    /// `None` after the end of the file.
    pipe: Option<File>,
    kept: Vec<u8>,
    room: usize,
    bytes: u64,
    pub(crate) tokens: TokenSearch,
}

impl OutputCapture {
    pub(crate) fn new(pipe: OwnedFd, extra_room: usize, tokens: TokenSearch) -> Self {
        let _ = fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK));
        Self { pipe: Some(pipe.into()), ..Self::without_pipe(extra_room, tokens) }
    }

    /// One that is given its bytes by [`OutputCapture::keep`].
    pub(crate) fn without_pipe(extra_room: usize, tokens: TokenSearch) -> Self {
        Self { pipe: None, kept: Vec::new(), room: KEPT + extra_room, bytes: 0, tokens }
    }

    pub(crate) fn keep(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.tokens.feed(bytes);
        self.kept.extend_from_slice(&bytes[..bytes.len().min(self.room - self.kept.len())]);
    }

    pub(crate) fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(AsFd::as_fd)
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.pipe.is_none()
    }

    /// `hear` gets every byte, be it kept or not.
    pub(crate) fn read(&mut self, mut hear: impl FnMut(&[u8])) {
        let Some(pipe) = &self.pipe else { return };
        let mut bytes = Vec::with_capacity(1024);
        let is_open = match pipe.take(BATCH).read_to_end(&mut bytes) {
            Ok(size) => size as u64 == BATCH,
            Err(error) => error.kind() == ErrorKind::WouldBlock,
        };
        if !bytes.is_empty() {
            hear(&bytes);
            self.keep(&bytes);
        }
        self.pipe.take_if(|_| !is_open);
    }

    pub(crate) fn has(&self, text: &str) -> bool {
        memmem::find(&self.kept, text.as_bytes()).is_some()
    }

    /// The stream, and the receipts with `nonce` that were taken out of it.
    pub(crate) fn sift(&self, nonce: &str) -> (Stream, Vec<Receipt>) {
        let (receipts, mut text) = Receipt::sift(&String::from_utf8_lossy(&self.kept), nonce);
        text.truncate(text.floor_char_boundary(Stream::LONGEST_TEXT));
        (Stream { text, bytes: self.bytes, pattern: Pattern::intact(&self.kept) }, receipts)
    }
}
