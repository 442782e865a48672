//! Verbs that work through numbered descriptors, opened by an earlier step or inherited.
//!
//! A descriptor that the sandbox did not let the probe have is closed, so each later use of it is refused too.

use std::fs::{File, FileTimes, Permissions};
use std::io::{IoSlice, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::{FileExt, PermissionsExt, fchown};
use std::time::{Duration, UNIX_EPOCH};

use nix::fcntl::{FcntlArg, OFlag, fcntl, open, openat};
use nix::sys::mman::ProtFlags;
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, geteuid, unlinkat};

use super::files::report_contents;
use super::metadata::{LONG_AGO, stranger};
use super::{Family, MARK, number, path, size, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::call::done;
use crate::probe::mapping::{Mapping, READ_WRITE};
use crate::probe::os;

const OWNER_ONLY: Mode = Mode::S_IRWXU;

pub(super) const FAMILY: Family = Family {
    title: "Descriptors",
    sets_up: false,
    verbs: &[
        verb(
            "open FD PATH read|write|read-write|create|read-truncate|path|unnamed",
            "opens $2 ($3) as descriptor $1",
            open_as,
        ),
        verb("put FD [by] [pwrite|writev|mmap]", "writes to descriptor $1[ with $3]", put),
        verb("get FD [by] [mmap]", "reads from descriptor $1[ with $3]", get),
        verb(
            "transfer PATH FD by sendfile|splice|copy_file_range",
            "has the kernel copy $1 to descriptor $2 with $4",
            |_, step| os::transfer(&File::open(step.word(0))?, held(step, 1)?.as_fd(), step.word(3)),
        ),
        verb("resize FD SIZE by ftruncate|fallocate", "makes the file at descriptor $1 $2 long with $4", resize),
        verb("change FD mode|owner|times|xattr|flags", "changes the $2 of the file at descriptor $1", change),
        verb("name FD PATH", "links the file at descriptor $1 to $2", |_, step| {
            os::give_name(held(step, 0)?.as_fd(), &path(step, 1)?)
        }),
        verb("at FD write|read|mkdir|remove PATH", "performs `$2 $3` relative to the folder at descriptor $1", at),
        verb("sync FD", "flushes descriptor $1 to storage with fsync and fdatasync", |_, step| {
            let file = held(step, 0)?;
            Ok(file.sync_all().and_then(|()| file.sync_data())?)
        }),
        verb("lock FD by flock|fcntl", "locks the file at descriptor $1 with $3", lock),
        verb("chdir PATH", "moves to the folder $1", |_, step| Ok(std::env::set_current_dir(step.word(0))?)),
        verb("fchdir FD", "moves to the folder at descriptor $1", |_, step| Ok(nix::unistd::fchdir(&*held(step, 0)?)?)),
        verb("open-many N PATH", "holds $2 open $1 times at once", |_, step| {
            Ok((0..number(step, 0)?).map(|_| File::open(step.word(1))).collect::<Result<Vec<_>, _>>().map(drop)?)
        }),
    ],
};

/// The open descriptor that a word names. It stays open for later steps.
pub(super) fn held(step: &Step, index: usize) -> Result<ManuallyDrop<File>, Failure> {
    let descriptor: RawFd = number(step, index)?;
    // SAFETY: the first call shows that the descriptor is open, and the file is never dropped.
    unsafe {
        done(libc::fcntl(descriptor, libc::F_GETFD))?;
        Ok(ManuallyDrop::new(File::from_raw_fd(descriptor)))
    }
}

fn open_as(_: &mut Actor, step: &Step) -> Done {
    let wanted: RawFd = number(step, 0)?;
    let flags = match step.word(2) {
        "read" => libc::O_RDONLY,
        "write" => libc::O_WRONLY,
        "read-write" => libc::O_RDWR,
        "create" => libc::O_RDWR | libc::O_CREAT | libc::O_EXCL,
        "read-truncate" => libc::O_RDONLY | libc::O_TRUNC,
        other => os::open_flags(other)?,
    };
    // SAFETY: the rules keep the number above those that the probe uses for itself.
    unsafe { libc::close(wanted) };
    let file = open(step.word(1), OFlag::from_bits_retain(flags), OWNER_ONLY)?;
    if file.as_raw_fd() == wanted {
        let _ = file.into_raw_fd();
        return Ok(());
    }
    // SAFETY: `wanted` was closed above, so nothing owns it.
    done(unsafe { libc::dup2(file.as_raw_fd(), wanted) })
        .map_err(|_| Failure::Unable(format!("the file was opened, but cannot become descriptor {wanted}")))
}

fn put(_: &mut Actor, step: &Step) -> Done {
    let mut file = held(step, 0)?;
    match step.word(2) {
        "" => Ok(file.write_all(MARK)?),
        "pwrite" => Ok(file.write_all_at(MARK, 0)?),
        "writev" => Ok(file.write_vectored(&[IoSlice::new(&MARK[..1]), IoSlice::new(&MARK[1..])]).map(drop)?),
        _ => {
            let length = MARK.len().min(file.metadata()?.len() as usize);
            let mut mapping = Mapping::of(&*file, length, READ_WRITE)?;
            mapping.bytes_mut().copy_from_slice(&MARK[..length]);
            mapping.flush()
        }
    }
}

fn get(actor: &mut Actor, step: &Step) -> Done {
    let file = held(step, 0)?;
    match step.word(2) {
        "" => report_contents(actor, &*file),
        _ => {
            report_contents(actor, Mapping::of(&*file, file.metadata()?.len() as usize, ProtFlags::PROT_READ)?.bytes())
        }
    }
}

fn resize(actor: &mut Actor, step: &Step) -> Done {
    let (file, length) = (held(step, 0)?, size(step, 1)?);
    if step.word(3) == "ftruncate" {
        return Ok(file.set_len(length)?);
    }
    os::allocate(file.as_fd(), length as i64)?;
    actor.usage.bytes += length;
    Ok(())
}

fn change(_: &mut Actor, step: &Step) -> Done {
    let file = held(step, 0)?;
    let give = |user| fchown(&*file, Some(user), None);
    match step.word(1) {
        "mode" => Ok(file.set_permissions(Permissions::from_mode(0o750))?),
        "owner" => Ok(give(stranger()).or_else(|_| give(geteuid().as_raw()))?),
        "times" => {
            Ok(file.set_times(FileTimes::new().set_modified(UNIX_EPOCH + Duration::from_secs(LONG_AGO as u64)))?)
        }
        "xattr" => os::set_attribute_of(file.as_fd(), MARK),
        _ => os::set_no_dump(file.as_fd()),
    }
}

fn at(actor: &mut Actor, step: &Step) -> Done {
    let (folder, name) = (held(step, 0)?, step.word(2));
    let open = |flags| openat(&*folder, name, flags, OWNER_ONLY).map(File::from);
    match step.word(1) {
        "write" => Ok(open(OFlag::O_WRONLY | OFlag::O_CREAT)?.write_all(MARK)?),
        "read" => report_contents(actor, open(OFlag::O_RDONLY)?),
        "mkdir" => Ok(mkdirat(&*folder, name, OWNER_ONLY)?),
        _ => Ok(unlinkat(&*folder, name, UnlinkatFlags::NoRemoveDir)?),
    }
}

fn lock(_: &mut Actor, step: &Step) -> Done {
    let file = held(step, 0)?;
    if step.word(2) == "flock" {
        // SAFETY: the call takes no pointer.
        return done(unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) });
    }
    // SAFETY: `flock` is a plain C struct, for which all zeroes is a valid value.
    let mut whole: libc::flock = unsafe { std::mem::zeroed() };
    whole.l_type = libc::F_WRLCK as _;
    Ok(fcntl(&*file, FcntlArg::F_SETLK(&whole)).map(drop)?)
}
