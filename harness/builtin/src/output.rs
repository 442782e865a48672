//! The output cap: stdout and stderr pass through pipes to the launcher, which forwards them while the budget lasts.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::thread;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::fstat;
use nix::unistd::{dup2_stderr, dup2_stdout};

use crate::ending::Ending;
use crate::{Size, signals};

/// The launcher's ends, each with the real stream that it feeds.
pub(crate) struct Sources {
    cap: Size,
    streams: Vec<(PipeReader, File)>,
}

/// The payload's ends.
pub(crate) struct Sinks {
    stdout: PipeWriter,
    stderr: PipeWriter,
}

pub(crate) fn pipes(cap: Size) -> io::Result<(Sources, Sinks)> {
    let mut streams = Vec::new();
    let mut pipe_to = |stream: BorrowedFd| {
        let (reader, writer) = io::pipe()?;
        streams.push((reader, File::from(stream.try_clone_to_owned()?)));
        io::Result::Ok(writer)
    };
    let identity = |stream: BorrowedFd| fstat(stream).map(|file| (file.st_dev, file.st_ino));
    let stdout = pipe_to(io::stdout().as_fd())?;
    // Streams that lead to one place share one pipe, which keeps their order.
    let is_shared = identity(io::stdout().as_fd())? == identity(io::stderr().as_fd())?;
    let stderr = if is_shared { stdout.try_clone()? } else { pipe_to(io::stderr().as_fd())? };
    Ok((Sources { cap, streams }, Sinks { stdout, stderr }))
}

impl Sinks {
    pub(crate) fn install(self) -> nix::Result<()> {
        dup2_stdout(self.stdout)?;
        dup2_stderr(self.stderr)
    }
}

/// One thread for each stream, so that a reader who neglects one does not block the other.
pub(crate) struct Relay {
    cap: Size,
    offered: AtomicU64,
    open: AtomicUsize,
}

impl Relay {
    pub(crate) fn start(Sources { cap, streams }: Sources) -> io::Result<Arc<Self>> {
        let relay = Arc::new(Self { cap, offered: AtomicU64::new(0), open: AtomicUsize::new(streams.len()) });
        for (source, stream) in streams {
            let relay = Arc::clone(&relay);
            thread::Builder::new().spawn(move || {
                // If the reader has gone, closing the source passes that on to the payload as a broken pipe.
                let _ = relay.forward(source, stream);
                relay.open.fetch_sub(1, SeqCst);
                signals::wake();
            })?;
        }
        Ok(relay)
    }

    pub(crate) fn overrun(&self) -> Option<Ending> {
        (self.offered.load(SeqCst) > self.cap.0).then(|| Ending::capped("--max-output", self.cap))
    }

    pub(crate) fn is_done(&self) -> bool {
        self.open.load(SeqCst) == 0
    }

    fn forward(&self, mut source: PipeReader, mut stream: File) -> io::Result<()> {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let length = source.read(&mut buffer)? as u64;
            let room = self.cap.0.saturating_sub(self.offered.fetch_add(length, SeqCst));
            if length > room {
                signals::wake();
            }
            write_all(&mut stream, &buffer[..length.min(room) as usize])?;
            if length == 0 {
                return Ok(());
            }
        }
    }
}

/// `Write::write_all` for a stream that the caller may have made non-blocking.
fn write_all(stream: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match stream.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                let _ = poll(&mut [PollFd::new(stream.as_fd(), PollFlags::POLLOUT)], PollTimeout::NONE);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
