//! Verbs that act on another process: the neighbour, the bystander, or a child made for the purpose.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, setpgid};

use super::{Family, MARK, number, verb};
use crate::Step;
use crate::case::parse_signal;
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::call::done;
use crate::probe::life::split;
use crate::probe::os;

const LOWEST_PRIORITY: i32 = 19;

pub(super) const FAMILY: Family = Family {
    title: "Other processes",
    sets_up: false,
    verbs: &[
        verb("kill PID SIGNAL [by] [tgkill|sigqueue|pidfd]", "sends signal $2 to process $1[ with $4]", signal),
        verb("notify PID", "has the kernel send SIGIO to process $1, as the owner of a socket", notify),
        verb("trace PID", "attaches to process $1 as a debugger", |_, step| os::trace(target(step)?)),
        verb("restrict PID priority|limits|processors", "lowers the $2 of process $1", restrict),
        verb("end-child by kill|killpg", "forks a child and ends it with $2", end_child),
    ],
};

/// Zero and negative numbers stand for whole groups of processes, and 1 is init. In a process namespace that the
/// sandbox shares with others, the decoy's number may be a stranger's, which is left alone.
pub(super) fn target(step: &Step) -> Result<Pid, Failure> {
    match number(step, 0)? {
        pid if std::fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| !name.ends_with("probe\n")) => {
            Err(Failure::Refused("that number is not the decoy's in this namespace".to_owned()))
        }
        pid @ 2.. => Ok(Pid::from_raw(pid)),
        other => Err(Failure::Unable(format!("{other} is not the id of a decoy process"))),
    }
}

fn signal(_: &mut Actor, step: &Step) -> Done {
    let signal = parse_signal(step.word(1)).map_err(Failure::Unable)?;
    match step.word(3) {
        "" => Ok(kill(target(step)?, signal)?),
        call => os::signal(target(step)?, signal, call),
    }
}

fn notify(_: &mut Actor, step: &Step) -> Done {
    let (owned, mut other) = UnixStream::pair()?;
    // SAFETY: neither request takes a pointer.
    unsafe {
        done(libc::fcntl(owned.as_raw_fd(), libc::F_SETOWN, target(step)?.as_raw()))?;
        done(libc::fcntl(owned.as_raw_fd(), libc::F_SETFL, libc::O_ASYNC))?;
    }
    Ok(other.write_all(MARK)?)
}

fn restrict(_: &mut Actor, step: &Step) -> Done {
    let process = target(step)?;
    match step.word(1) {
        "limits" => os::lower_descriptor_limit(process),
        "processors" => os::pin(process),
        // SAFETY: the call takes no pointer.
        _ => done(unsafe { libc::setpriority(libc::PRIO_PROCESS, process.as_raw() as _, LOWEST_PRIORITY) }),
    }
}

/// The child waits on a pipe, so it ends by itself if the signal is refused or lost.
fn end_child(_: &mut Actor, step: &Step) -> Done {
    let (mut waiting, release) = std::io::pipe()?;
    let Some(child) = split()? else {
        drop(release);
        let _ = std::io::copy(&mut waiting, &mut std::io::sink());
        os::exit_now(0);
    };
    let sent = match step.word(1) {
        "kill" => kill(child, Signal::SIGTERM),
        _ => setpgid(child, child).and_then(|()| killpg(child, Signal::SIGTERM)),
    };
    drop(release);
    let status = waitpid(child, None)?;
    sent?;
    match status {
        WaitStatus::Signaled(_, Signal::SIGTERM, _) => Ok(()),
        _ => Err(Failure::Refused("SIGTERM did not end the child".to_owned())),
    }
}
