//! One operation through io_uring, which the kernel performs with no system call of the operation's own.

use std::ffi::CStr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{Ordering, fence};

use nix::errno::Errno;
use nix::sys::socket::{SockaddrLike, SockaddrStorage};

use crate::probe::actor::{Done, Failure};
use crate::probe::call::{descriptor, done};
use crate::probe::verbs::wait_until;

const CONNECT: u8 = 16;
const OPENAT: u8 = 18;
const SETXATTR: u8 = 42;
const SOCKET: u8 = 45;

const SUBMISSION_RING: i64 = 0;
const COMPLETION_RING: i64 = 0x800_0000;
const ENTRIES: i64 = 0x1000_0000;
/// With one entry, each of the three areas fits a page.
const AREA: usize = 4096;

/// `struct io_uring_params` as words, and the indexes of the offsets that are needed from it.
type Parameters = [u32; 30];
const SUBMISSION_TAIL: usize = 11;
const COMPLETIONS: usize = 25;

/// `struct io_uring_sqe`.
#[derive(Default)]
#[repr(C)]
struct Entry {
    opcode: u8,
    flags: u8,
    priority: u16,
    descriptor: i32,
    offset: u64,
    address: u64,
    length: u32,
    operation_flags: u32,
    unused: [u64; 2],
    third_address: u64,
    padding: u64,
}

pub(super) fn open(path: &CStr, flags: i32, mode: u32) -> Result<OwnedFd, Failure> {
    let (address, operation_flags) = (path.as_ptr() as u64, flags as u32);
    let entry = Entry {
        opcode: OPENAT,
        descriptor: libc::AT_FDCWD,
        address,
        length: mode,
        operation_flags,
        ..Entry::default()
    };
    // SAFETY: the path outlives the submission, and the result is a new descriptor.
    unsafe { descriptor(perform(entry)?) }
}

pub(super) fn set_attribute(path: &CStr, name: &CStr, value: &[u8]) -> Done {
    let entry = Entry {
        opcode: SETXATTR,
        address: name.as_ptr() as u64,
        offset: value.as_ptr() as u64,
        length: value.len() as u32,
        third_address: path.as_ptr() as u64,
        ..Entry::default()
    };
    // SAFETY: the path, the name and the value outlive the submission.
    unsafe { perform(entry) }.map(drop)
}

pub(super) fn connect(family: i32, to: &SockaddrStorage) -> Done {
    let entry = Entry { opcode: SOCKET, descriptor: family, offset: libc::SOCK_STREAM as u64, ..Entry::default() };
    // SAFETY: the entry holds no address, and the result is a new descriptor.
    let socket = unsafe { descriptor(perform(entry)?) }?;
    let (address, offset) = (to.as_ptr() as u64, to.len().into());
    // SAFETY: the socket address outlives the submission.
    unsafe { perform(Entry { opcode: CONNECT, descriptor: socket.as_raw_fd(), address, offset, ..Entry::default() }) }
        .map(drop)
}

/// # Safety
/// Every address in `entry` must be valid for reading until this returns. The kernel copies them on submission.
unsafe fn perform(entry: Entry) -> Result<i32, Failure> {
    let mut parameters = Parameters::default();
    // SAFETY: `parameters` has the size of the kernel's struct, and the result is a new descriptor.
    let ring = unsafe { descriptor(libc::syscall(libc::SYS_io_uring_setup, 1, &raw mut parameters)) }?;
    let area = |offset| Area::map(ring.as_fd(), offset);
    let (submissions, completions, entries) = (area(SUBMISSION_RING)?, area(COMPLETION_RING)?, area(ENTRIES)?);
    // SAFETY: the kernel gave the offset within the area. A new ring's index array already names entry 0.
    unsafe {
        entries.0.cast::<Entry>().write(entry);
        submissions.0.add(parameters[SUBMISSION_TAIL] as usize).cast::<u32>().write_volatile(1);
        done(libc::syscall(libc::SYS_io_uring_enter, ring.as_raw_fd(), 1, 0, 0, 0_usize, 0_usize))?;
    }
    wait_until(&ring, nix::poll::PollFlags::POLLIN)?;
    fence(Ordering::Acquire);
    // SAFETY: the first completion is there, and its result follows eight bytes of user data.
    let result = unsafe { completions.0.add(parameters[COMPLETIONS] as usize + 8).cast::<i32>().read_volatile() };
    if result < 0 { Err(Errno::from_raw(-result).into()) } else { Ok(result) }
}

/// Memory that the kernel writes too, and that is therefore never seen through a reference.
struct Area(*mut u8);

impl Area {
    fn map(ring: BorrowedFd<'_>, offset: i64) -> Result<Self, Failure> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), AREA, access, libc::MAP_SHARED, ring.as_raw_fd(), offset) };
        done(start as i64).map(|()| Self(start.cast()))
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        // SAFETY: the range is this area, which is not used again.
        unsafe { libc::munmap(self.0.cast(), AREA) };
    }
}
