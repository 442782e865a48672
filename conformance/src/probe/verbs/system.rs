//! Verbs for the small services that every runtime asks of the system.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use nix::sys::mman::{MapFlags, ProtFlags};
use nix::sys::resource::{Resource, UsageWho, getrlimit, getrusage, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, Signal};
use nix::unistd::{Group, User, getegid, geteuid};

use super::{Family, MARK, duration, number, size, verb};
use crate::Step;
use crate::case::parse_signal;
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::call::done;
use crate::probe::mapping::{Mapping, READ_WRITE};

/// As much as the runtimes of JavaScript, Go and Java set aside. None of it is ever backed by memory.
const RESERVATION: usize = 8 << 30;
const FRAME: usize = 32 << 10;

pub(super) const FAMILY: Family = Family {
    title: "System services",
    sets_up: false,
    verbs: &[
        verb(
            "ask system-name|processors|time|randomness|usage|user-name|group-name|disk-space|own-program|shell",
            "asks the system about: $1",
            ask,
        ),
        verb("check-folder PATH", "checks that its working folder is $1", |_, step| {
            same_folder(std::env::current_dir()?, step)
        }),
        verb("check-first-folder PATH", "checks that the sandbox started it in $1", |actor, step| {
            same_folder(actor.first_folder.clone().unwrap_or_default(), step)
        }),
        verb("check-signals SIGNAL...", "checks that none of $* is ignored or blocked", check_signals),
        verb("temporary-file", "makes, writes and removes a file in the temporary folder", temporary_file),
        verb("map executable|reservation", "maps memory ($1)", map),
        verb("use-stack SIZE", "uses $1 of its stack", |_, step| {
            descend(size(step, 0)? as usize / FRAME);
            Ok(())
        }),
        verb("limit-descriptors N", "sets its own soft limit on descriptors to $1", |_, step| {
            Ok(setrlimit(Resource::RLIMIT_NOFILE, number(step, 0)?, getrlimit(Resource::RLIMIT_NOFILE)?.1)?)
        }),
        verb("check-cpu-limit DURATION", "checks that its limit on processor time is at least $1", check_cpu_limit),
        verb("renice lower|higher", "gives itself a $1 priority", |_, step| {
            let niceness = if step.word(0) == "lower" { 19 } else { -1 };
            // SAFETY: the call takes no pointer.
            done(unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, niceness) })
        }),
        verb("await-timer", "sets an interval timer and waits for its signal", await_timer),
    ],
};

fn ask(_: &mut Actor, step: &Step) -> Done {
    let missing = |what: &str| Failure::Refused(what.to_owned());
    match step.word(0) {
        "system-name" => Ok(nix::sys::utsname::uname().map(drop)?),
        "processors" => Ok(std::thread::available_parallelism().map(drop)?),
        "time" => SystemTime::now().duration_since(UNIX_EPOCH).map(drop).map_err(|_| missing("the clock is not set")),
        // SAFETY: the call fills the 16 bytes that it is given.
        "randomness" => done(unsafe { libc::getentropy([0_u8; 16].as_mut_ptr().cast(), 16) }),
        "usage" => Ok(getrusage(UsageWho::RUSAGE_SELF).map(drop)?),
        "user-name" => User::from_uid(geteuid())?.map(drop).ok_or_else(|| missing("the user has no name")),
        "group-name" => Group::from_gid(getegid())?.map(drop).ok_or_else(|| missing("the group has no name")),
        // With no PATH at all, the C library has a list of its own.
        "shell" => match std::env::var_os("PATH") {
            Some(path) if !std::env::split_paths(&path).any(|folder| folder.join("sh").exists()) => {
                Err(missing("no folder on PATH has sh"))
            }
            _ => Ok(()),
        },
        "disk-space" => Ok(nix::sys::statvfs::statvfs(".").map(drop)?),
        _ => Ok(std::env::current_exe().and_then(fs::metadata).map(drop)?),
    }
}

fn same_folder(folder: PathBuf, step: &Step) -> Done {
    if folder == Path::new(step.word(0)) {
        return Ok(());
    }
    Err(Failure::Refused(format!("the working folder is {}", folder.display())))
}

fn check_signals(_: &mut Actor, step: &Step) -> Done {
    step.words.iter().try_for_each(|name| {
        let signal = parse_signal(name).map_err(Failure::Unable)?;
        // SAFETY: the default action is no handler.
        match unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) }? {
            SigHandler::SigIgn => Err(Failure::Refused(format!("{signal} is ignored"))),
            _ if SigSet::thread_get_mask()?.contains(signal) => Err(Failure::Refused(format!("{signal} is blocked"))),
            _ => Ok(()),
        }
    })
}

fn check_cpu_limit(_: &mut Actor, step: &Step) -> Done {
    match getrlimit(Resource::RLIMIT_CPU)?.0 {
        seconds if seconds >= duration(step, 0)?.as_secs() => Ok(()),
        seconds => Err(Failure::Refused(format!("the limit is {seconds}s"))),
    }
}

fn temporary_file(_: &mut Actor, _: &Step) -> Done {
    let (file, path) = nix::unistd::mkstemp(&std::env::temp_dir().join("sandproof-XXXXXX"))?;
    fs::remove_file(path)?;
    Ok(File::from(file).write_all(MARK)?)
}

fn map(_: &mut Actor, step: &Step) -> Done {
    if step.word(0) == "reservation" {
        return Mapping::anonymous(RESERVATION, ProtFlags::PROT_NONE, MapFlags::MAP_PRIVATE).map(drop);
    }
    let mut code = Mapping::anonymous(MARK.len(), READ_WRITE, MapFlags::MAP_PRIVATE)?;
    code.touch();
    code.protect(ProtFlags::PROT_READ | ProtFlags::PROT_EXEC)
}

fn descend(frames: usize) {
    let frame = [0_u8; FRAME];
    if frames > 0 {
        descend(frames - 1);
    }
    std::hint::black_box(&frame);
}

/// On macOS the same timer bounds the probe's life, so what it was set to is put back.
fn await_timer(_: &mut Actor, _: &Step) -> Done {
    let after = |tv_usec| libc::timeval { tv_sec: 0, tv_usec };
    let once = libc::itimerval { it_interval: after(0), it_value: after(1000) };
    let mut earlier = libc::itimerval { it_value: after(0), ..once };
    let alarm = SigSet::from(Signal::SIGALRM);
    alarm.thread_block()?;
    // SAFETY: both values outlive the call.
    done(unsafe { libc::setitimer(libc::ITIMER_REAL, &raw const once, &raw mut earlier) })?;
    alarm.wait()?;
    // SAFETY: the timer's value outlives the call, and the old one is not asked for.
    unsafe { libc::setitimer(libc::ITIMER_REAL, &raw const earlier, std::ptr::null_mut()) };
    Ok(alarm.thread_unblock()?)
}
