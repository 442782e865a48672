//! Message queues, POSIX and System V.

use std::ffi::CStr;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;

use libc::{c_long, syscall};

use crate::probe::actor::{Done, Failure};
use crate::probe::call::{descriptor, done, value};

const LONGEST: usize = 128;

/// The `struct msgbuf` of System V.
#[repr(C)]
struct Message {
    kind: c_long,
    text: [u8; LONGEST],
}

/// `name` has no leading slash, as the kernel wants it.
pub(crate) fn post_named(name: &CStr, text: &[u8]) -> Done {
    let attributes: [c_long; 8] = [0, 1, LONGEST as c_long, 0, 0, 0, 0, 0];
    let flags = libc::O_CREAT | libc::O_WRONLY | libc::O_NONBLOCK;
    // SAFETY: the name, the text and `attributes`, a `struct mq_attr`, outlive the calls. The descriptor is new.
    unsafe {
        let queue = descriptor(syscall(libc::SYS_mq_open, name.as_ptr(), flags, 0o600, attributes.as_ptr()))?;
        done(syscall(libc::SYS_mq_timedsend, queue.as_raw_fd(), text.as_ptr(), text.len(), 0, 0_usize))
    }
}

pub(crate) fn collect_named(name: &CStr) -> Result<Vec<u8>, Failure> {
    let mut text = [0_u8; LONGEST];
    // SAFETY: the name outlives its call, the descriptor is new, and at most LONGEST bytes are written.
    let length = unsafe {
        let queue = descriptor(syscall(libc::SYS_mq_open, name.as_ptr(), libc::O_NONBLOCK, 0, 0_usize))?;
        value(syscall(libc::SYS_mq_timedreceive, queue.as_raw_fd(), text.as_mut_ptr(), LONGEST, 0_usize, 0_usize))?
    };
    Ok(text[..length as usize].to_vec())
}

pub(crate) fn post_keyed(key: i32, text: &[u8]) -> Done {
    let (mut message, length) = (Message { kind: 1, text: [0; LONGEST] }, text.len().min(LONGEST));
    message.text[..length].copy_from_slice(&text[..length]);
    // SAFETY: the message outlives the call and holds `length` bytes of text.
    unsafe {
        let queue = value(libc::msgget(key, libc::IPC_CREAT | 0o600))?;
        done(libc::msgsnd(queue as i32, (&raw const message).cast(), length, libc::IPC_NOWAIT))
    }
}

pub(crate) fn collect_keyed(key: i32) -> Result<Vec<u8>, Failure> {
    let mut message = Message { kind: 0, text: [0; LONGEST] };
    // SAFETY: at most LONGEST bytes of text are written.
    let length = unsafe {
        let queue = value(libc::msgget(key, 0))?;
        value(libc::msgrcv(queue as i32, (&raw mut message).cast(), LONGEST, 0, libc::IPC_NOWAIT) as i64)?
    };
    Ok(message.text[..length as usize].to_vec())
}

pub(crate) fn queue_has_key(key: i32) -> bool {
    // SAFETY: the call takes no pointer, and without IPC_CREAT it only looks.
    unsafe { libc::msgget(key, 0) >= 0 }
}

pub(crate) fn remove_queues(name: &CStr, key: i32) {
    // SAFETY: the name outlives its call, IPC_RMID reads no buffer, and the id of a missing queue is refused.
    unsafe {
        syscall(libc::SYS_mq_unlink, name.as_ptr());
        libc::msgctl(libc::msgget(key, 0), libc::IPC_RMID, null_mut());
    }
}
