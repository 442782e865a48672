//! The harness's supervisors. Starting one costs as much as a short trial, so one that is free takes the next.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::engine::supervisor;

/// The supervisors that are between trials.
pub(crate) struct SupervisorPool {
    free: Mutex<Vec<Supervisor>>,
    /// Whether each marks its descendants.
    marks: bool,
}

/// Dropping it closes the line, upon which the process clears up, and waits for its exit.
pub(crate) struct Supervisor {
    pub(crate) line: UnixStream,
    process: Awaited,
}

struct Awaited(Child);

impl SupervisorPool {
    pub(crate) fn new(marks: bool) -> Self {
        Self { free: Mutex::default(), marks }
    }

    /// The supervisor that was free last, or else a new one that watches `cancel_pipe`.
    pub(crate) fn take(&self, cancel_pipe: &PipeReader) -> io::Result<Supervisor> {
        loop {
            let Some(mut supervisor) = self.lock().pop() else { return self.start(cancel_pipe) };
            if supervisor.process.0.try_wait().is_ok_and(|exit| exit.is_none()) {
                return Ok(supervisor);
            }
        }
    }

    pub(crate) fn start(&self, cancel_pipe: &PipeReader) -> io::Result<Supervisor> {
        Supervisor::start(cancel_pipe, self.marks)
    }

    pub(crate) fn keep(&self, supervisor: Supervisor) {
        self.lock().push(supervisor);
    }

    /// Ends the free supervisors. All are told before any is waited for.
    pub(crate) fn dismiss(&self) {
        let free = std::mem::take(&mut *self.lock());
        let _told: Vec<Awaited> = free.into_iter().map(|supervisor| supervisor.process).collect();
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Supervisor>> {
        self.free.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Supervisor {
    /// A group of its own keeps the terminal's Ctrl-C from reaching the supervisor before the harness knows of it.
    fn start(cancel_pipe: &PipeReader, marks: bool) -> io::Result<Self> {
        let (line, far_end) = UnixStream::pair()?;
        let process = Command::new(std::env::current_exe()?)
            .arg(supervisor::SUBCOMMAND)
            .args(marks.then_some(supervisor::MARK))
            // A payload that is not confined can read its ancestors' environment.
            .env_clear()
            .env("PATH", std::env::join_paths(crate::config::program::search_path()).unwrap_or_default())
            .envs(std::env::home_dir().map(|home| ("HOME", home)))
            .stdin(cancel_pipe.try_clone()?)
            .stdout(OwnedFd::from(far_end))
            .process_group(0)
            .spawn()?;
        Ok(Self { line, process: Awaited(process) })
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// A pipe that every supervisor watches. When it is closed, or the harness dies, they all clear up and exit.
#[derive(Clone)]
pub(crate) struct CancelPipe {
    pub(super) watched: Arc<PipeReader>,
    held: Arc<Mutex<Option<PipeWriter>>>,
}

impl CancelPipe {
    pub(crate) fn new() -> io::Result<Self> {
        let (watched, held) = io::pipe()?;
        Ok(Self { watched: Arc::new(watched), held: Arc::new(Mutex::new(Some(held))) })
    }

    pub(crate) fn cancel(&self) {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).is_none()
    }
}
