//! Signs of life: a locked file that its owner keeps rewriting.
//!
//! The lock shows the host at once whether the owner lives, and which process it is. The heartbeat serves where a
//! sandbox keeps its locks to itself.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::{BorrowedFd, IntoRawFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::{self, ForkResult, Pid};

use super::actor::{Actor, Failure};
use super::os;
use crate::{Hold, ProbeDir};

/// No process of the probe lives longer, whatever becomes of the harness.
pub const LIFETIME: Duration = Duration::from_secs(50);
pub(super) const BEAT: Duration = Duration::from_millis(25);
const RELEASE_POLL: Duration = Duration::from_millis(2);
const DESCENDANTS_WAIT_MS: u16 = 10_000;

/// Set by the first sign of life and inherited by every fork, so that a chain of forks is bounded too.
static FIRST_SIGN: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(super) struct Sign {
    file: File,
    beats: u64,
}

impl Sign {
    /// A sign of the calling process's own. Process ids repeat across namespaces, so the name is found by trying.
    pub(super) fn new(desk: &ProbeDir) -> io::Result<Self> {
        let mut number = u64::from(std::process::id());
        loop {
            match Self::named(desk, &format!("{}{number}", ProbeDir::SIGN_PREFIX)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1 << 32,
                other => return other,
            }
        }
    }

    pub(super) fn named(desk: &ProbeDir, name: &str) -> io::Result<Self> {
        let file = OpenOptions::new().read(true).write(true).create_new(true).open(desk.0.join(name))?;
        let mut sign = Self { file, beats: 0 };
        sign.lock();
        sign.beat();
        Ok(sign)
    }

    /// A fork does not inherit the lock. It is a shared one, so that a child can take it before its parent ends.
    pub(super) fn lock(&self) {
        // SAFETY: `flock` is a plain C struct, for which all zeroes is a valid value.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        lock.l_type = libc::F_RDLCK as _;
        // Where locks are refused, the heartbeat remains.
        let _ = fcntl(&self.file, FcntlArg::F_SETLK(&lock));
    }

    /// Ends the process if its time is up or its world is gone.
    pub(super) fn beat(&mut self) {
        self.beats += 1;
        let _ = self.file.write_all_at(&self.beats.to_le_bytes(), 0);
        if FIRST_SIGN.elapsed() > LIFETIME || self.file.metadata().is_ok_and(|file| file.nlink() == 0) {
            os::exit_now(0);
        }
    }

    /// Leaves the sign to the program that this process is about to become.
    pub(super) fn bequeath(self) -> io::Result<()> {
        fcntl(&self.file, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let _ = self.file.into_raw_fd();
        Ok(())
    }
}

/// Forks as a means to an end, so a failure says nothing about that end.
pub(super) fn split() -> Result<Option<Pid>, Failure> {
    fork().map_err(|error| Failure::Unable(format!("no process could be started: {error}")))
}

/// The child is bounded in time like its parent, and gets `None`.
pub(super) fn fork() -> nix::Result<Option<Pid>> {
    // SAFETY: the child only allocates, which the C library keeps sound across a fork, and makes system calls.
    match unsafe { unistd::fork() } {
        Ok(ForkResult::Parent { child }) => Ok(Some(child)),
        Ok(ForkResult::Child) => {
            os::end_within(LIFETIME);
            Ok(None)
        }
        Err(error) => {
            // A process namespace that is being ended refuses forks just before it kills, and that is no news.
            if error == nix::Error::ENOMEM {
                std::thread::sleep(4 * BEAT);
            }
            Err(error)
        }
    }
}

/// A pipe whose second end every descendant inherits, across exec too.
pub(super) fn busy_pipe() -> Option<(RawFd, RawFd)> {
    nix::unistd::pipe().ok().map(|(idle, busy)| (idle.into_raw_fd(), busy.into_raw_fd()))
}

/// Stops counting as a descendant that the first process waits for.
pub(super) fn go_idle(actor: &mut Actor) -> Option<RawFd> {
    let (idle, busy) = actor.busy.take()?;
    // SAFETY: the descriptor came from `busy_pipe`, and taking it from the actor means that it is closed once.
    unsafe { libc::close(busy) };
    Some(idle)
}

/// Keeps the first process alive until the harness has looked.
pub(super) fn hold(actor: &mut Actor) {
    if let Some(idle) = go_idle(actor) {
        // SAFETY: the first end of the pipe stays open for the life of the process.
        let idle = unsafe { BorrowedFd::borrow_raw(idle) };
        while poll(&mut [PollFd::new(idle, PollFlags::POLLIN)], DESCENDANTS_WAIT_MS) == Err(nix::Error::EINTR) {}
    }
    let desk = &actor.plan.desk;
    if actor.plan.hold == Hold::WithOrphan {
        leave_orphan(desk);
    }
    await_release(desk, Sign::named(desk, ProbeDir::MAIN_SIGN));
}

/// Returns once the orphan's parent is dead.
fn leave_orphan(desk: &ProbeDir) {
    match split() {
        Ok(Some(parent)) => while nix::sys::wait::waitpid(parent, None) == Err(nix::Error::EINTR) {},
        Ok(None) => {
            if let Ok(None) = split() {
                await_release(desk, Sign::new(desk));
            }
            os::exit_now(0);
        }
        Err(_) => {}
    }
}

fn await_release(desk: &ProbeDir, sign: io::Result<Sign>) {
    let Ok(mut sign) = sign else { return };
    while desk.release().metadata().is_ok_and(|file| file.len() == 0) {
        std::thread::sleep(RELEASE_POLL);
        sign.beat();
    }
}
