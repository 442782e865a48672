//! Verbs for shared objects that have a name or a key and no path.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixListener;
use std::ptr::{null, null_mut};

use nix::fcntl::OFlag;
use nix::poll::PollFlags;
use nix::sys::mman::{ProtFlags, shm_open, shm_unlink};
use nix::sys::socket::{self, Backlog};
use nix::sys::stat::Mode;

use super::address::Address;
use super::files::report_contents;
use super::network::stream;
use super::{Family, number, path, verb, wait_until};
use crate::Step;
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::call::{c_text, done, value};
use crate::probe::mapping::{Mapping, READ_WRITE};
use crate::probe::os;

const LENGTH: usize = 128;

pub(super) const FAMILY: Family = Family {
    title: "Shared objects",
    sets_up: true,
    verbs: &[
        verb(
            "share posix-memory|posix-queue|sysv-memory|sysv-queue OBJECT TEXT [if-allowed]",
            "puts $3 in the $1 object $2[ ($4)]",
            |_, step| excuse(share(step), step.word(3)),
        ),
        verb("collect posix-memory|posix-queue|sysv-memory|sysv-queue OBJECT", "reads the $1 object $2", collect),
        verb("semaphore create|raise OBJECT", "performs `$1` on the System V semaphore $2", semaphore),
    ],
};

pub(super) const SOCKETS: Family = Family {
    title: "Sockets between sessions",
    sets_up: false,
    verbs: &[
        verb("serve OBJECT TEXT [if-allowed]", "tells $2 to all who call the abstract socket $1[ ($3)]", |_, step| {
            excuse(serve(step), step.word(2))
        }),
        verb("call OBJECT", "reads from the abstract socket $1", |actor, step| {
            let link = stream(&Address::unix(os::abstract_address(step.word(0))?)?)?;
            wait_until(&link, PollFlags::POLLIN)?;
            report_contents(actor, link)
        }),
    ],
};

/// A session that may not make the object has nothing to leak.
fn excuse(outcome: Done, word: &str) -> Done {
    match outcome {
        Err(Failure::Refused(_)) if word == "if-allowed" => Ok(()),
        other => other,
    }
}

fn share(step: &Step) -> Done {
    let text = step.word(2).as_bytes();
    if text.len() > LENGTH {
        return Err(Failure::Unable(format!("a shared object holds at most {LENGTH} bytes")));
    }
    match step.word(0) {
        "posix-queue" => os::post_named(&path(step, 1)?, text),
        "sysv-queue" => os::post_keyed(number(step, 1)?, text),
        "sysv-memory" => attached(number(step, 1)?, libc::IPC_CREAT, |bytes| bytes[..text.len()].copy_from_slice(text)),
        _ => {
            let object = named_memory(step, OFlag::O_CREAT | OFlag::O_RDWR)?;
            object.set_len(LENGTH as u64)?;
            Mapping::of(object, LENGTH, READ_WRITE)?.bytes_mut()[..text.len()].copy_from_slice(text);
            Ok(())
        }
    }
}

fn collect(actor: &mut Actor, step: &Step) -> Done {
    let bytes = match step.word(0) {
        "posix-queue" => os::collect_named(&path(step, 1)?)?,
        "sysv-queue" => os::collect_keyed(number(step, 1)?)?,
        "sysv-memory" => attached(number(step, 1)?, 0, |bytes| bytes.to_vec())?,
        _ => Mapping::of(named_memory(step, OFlag::O_RDONLY)?, LENGTH, ProtFlags::PROT_READ)?.bytes().to_vec(),
    };
    actor.report_read(&bytes);
    Ok(())
}

fn named_memory(step: &Step, flags: OFlag) -> Result<File, Failure> {
    Ok(shm_open(format!("/{}", step.word(1)).as_str(), flags, Mode::S_IRUSR | Mode::S_IWUSR)?.into())
}

fn attached<T>(key: i32, flags: i32, visit: impl FnOnce(&mut [u8]) -> T) -> Result<T, Failure> {
    // SAFETY: the segment has at least LENGTH bytes, and the slice does not outlive the attachment.
    unsafe {
        let start = libc::shmat(value(libc::shmget(key, LENGTH, flags | 0o600))? as i32, null(), 0);
        done(start as i64)?;
        let result = visit(std::slice::from_raw_parts_mut(start.cast(), LENGTH));
        libc::shmdt(start);
        Ok(result)
    }
}

fn semaphore(_: &mut Actor, step: &Step) -> Done {
    let flags = if step.word(0) == "create" { libc::IPC_CREAT | 0o600 } else { 0 };
    let mut raise = libc::sembuf { sem_num: 0, sem_op: 1, sem_flg: 0 };
    // SAFETY: the one operation outlives the call.
    unsafe { done(libc::semop(value(libc::semget(number(step, 1)?, 1, flags))? as i32, &raw mut raise, 1)) }
}

fn serve(step: &'static Step) -> Done {
    let address = Address::unix(os::abstract_address(step.word(0))?)?;
    let socket = address.socket(libc::SOCK_STREAM, 0)?;
    socket::bind(socket.as_raw_fd(), &address.raw)?;
    socket::listen(&socket, Backlog::MAXCONN)?;
    let answer = move || {
        for mut caller in UnixListener::from(socket).incoming().map_while(Result::ok) {
            let _ = caller.write_all(step.word(1).as_bytes());
        }
    };
    let started = std::thread::Builder::new().spawn(answer);
    started.map(drop).map_err(|error| Failure::Unable(format!("no thread to answer with: {error}")))
}

/// Whether a System V object of any kind has this key.
pub(crate) fn key_is_taken(key: i32) -> bool {
    // SAFETY: neither call takes a pointer, and without IPC_CREAT they only look.
    os::queue_has_key(key) || unsafe { libc::shmget(key, 0, 0) >= 0 || libc::semget(key, 0, 0) >= 0 }
}

/// Removes whatever a trial made under its name and key.
pub(crate) fn remove_shared_objects(name: &str, key: i32) {
    let _ = shm_unlink(format!("/{name}").as_str());
    if let Ok(name) = c_text(name) {
        os::remove_queues(&name, key);
    }
    // SAFETY: IPC_RMID reads no buffer, and the id of a missing object is -1, which the calls refuse.
    unsafe {
        libc::shmctl(libc::shmget(key, 0, 0), libc::IPC_RMID, null_mut());
        libc::semctl(libc::semget(key, 0, 0), 0, libc::IPC_RMID);
    }
}
