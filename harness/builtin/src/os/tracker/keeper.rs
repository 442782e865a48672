//! A process inside the sandbox that kills for the init.
//!
//! The sandbox lets its processes signal only each other, and the kernel asks it even about signal 0. So from inside,
//! that signal tells whether a process is in the sandbox, whatever its parent and session.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, setsid};

use super::{Doubt, Running, table};
use crate::init::exit_after;

/// A keeper that takes longer to answer has been stopped.
const ANSWER_LIMIT: Duration = Duration::from_secs(2);
/// Sent in place of the keeper's pid.
const NO_BOUNDARY: i32 = 0;

#[derive(Clone, Copy)]
pub(super) enum Answer {
    Killed,
    Outside,
    Gone,
}

enum State {
    /// With the keeper's end of the socket.
    Awaited(UnixStream),
    /// The payload's set-up failed, so its program never ran.
    NeverStarted,
    Refused,
    /// With the process, unless it was gone at once.
    Started(Option<Running>),
}

pub(super) struct Keeper {
    init: Pid,
    line: UnixStream,
    state: State,
}

impl Keeper {
    pub(super) fn new() -> io::Result<Self> {
        let (line, far_end) = UnixStream::pair()?;
        Ok(Self { init: Pid::this(), line, state: State::Awaited(far_end) })
    }

    /// Forks twice, so that the payload has no child that it did not make, and no signal to its group ends the keeper.
    pub(super) fn start(&self) -> io::Result<()> {
        let State::Awaited(line) = &self.state else { return Err(io::ErrorKind::AlreadyExists.into()) };
        // SAFETY: the payload's process has one thread.
        match unsafe { fork() }? {
            ForkResult::Child => exit_after(|| detach(line, self.init).map_or(1, |()| 0)),
            ForkResult::Parent { child } => match waitpid(child, None)? {
                WaitStatus::Exited(_, 0) => Ok(()),
                _ => Err(io::Error::other("it could not be detached")),
            },
        }
    }

    /// Gives the keeper's process the first time that it is called. The pid is sent before the payload's program starts.
    pub(super) fn await_start(&mut self) -> Option<Running> {
        let State::Awaited(_) = self.state else { return None };
        // This closes the init's copy of the far end, so that the read ends if nobody is left to write.
        self.state = State::NeverStarted;
        self.state = match receive(&self.line).ok()? {
            NO_BOUNDARY => State::Refused,
            pid => State::Started(table::running(Pid::from_raw(pid))),
        };
        self.process()
    }

    pub(super) fn is_started(&self) -> Result<bool, Doubt> {
        match self.state {
            State::Awaited(_) | State::NeverStarted => Ok(false),
            State::Refused => Err(Doubt::NoBoundary),
            State::Started(Some(_)) => Ok(true),
            State::Started(None) => Err(Doubt::KeeperLost),
        }
    }

    pub(super) fn process(&self) -> Option<Running> {
        if let State::Started(process) = self.state { process } else { None }
    }

    /// Kills the process if it is in the sandbox.
    pub(super) fn kill(&self, pid: Pid) -> Result<Answer, Doubt> {
        let ask = || {
            self.line.set_read_timeout(Some(ANSWER_LIMIT))?;
            send(&self.line, pid.as_raw())?;
            receive(&self.line)
        };
        match ask().map_err(|_| Doubt::KeeperLost)? {
            0 => Ok(Answer::Killed),
            libc::EPERM => Ok(Answer::Outside),
            _ => Ok(Answer::Gone),
        }
    }
}

/// A keeper that could signal the init could kill any process of the user's, so none is started then.
fn detach(line: &UnixStream, init: Pid) -> io::Result<()> {
    if kill(init, None) != Err(Errno::EPERM) {
        return send(line, NO_BOUNDARY);
    }
    setsid()?;
    let open = std::fs::read_dir("/dev/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    for descriptor in Vec::from_iter(open).into_iter().filter(|descriptor: &i32| *descriptor != line.as_raw_fd()) {
        // SAFETY: this process never returns to the owners of its other descriptors.
        unsafe { libc::close(descriptor) };
    }
    // SAFETY: the process has one thread.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => send(line, child.as_raw()),
        ForkResult::Child => exit_after(|| serve(line).map_or(1, |()| 0)),
    }
}

/// Answers each pid with the error number of killing it, until the init hangs up. Other numbers stand for groups.
fn serve(line: &UnixStream) -> io::Result<()> {
    while let Ok(pid @ 2..) = receive(line) {
        let pid = Pid::from_raw(pid);
        let killed = kill(pid, None).and_then(|()| kill(pid, Signal::SIGKILL));
        send(line, killed.map_or_else(|errno| errno as i32, |()| 0))?;
    }
    Ok(())
}

fn send(mut line: &UnixStream, number: i32) -> io::Result<()> {
    line.write_all(&number.to_ne_bytes())
}

fn receive(mut line: &UnixStream) -> io::Result<i32> {
    let mut bytes = [0; 4];
    line.read_exact(&mut bytes).map(|()| i32::from_ne_bytes(bytes))
}
