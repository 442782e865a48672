//! Mapped memory that is unmapped when it is dropped.

use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::ptr::NonNull;

use nix::sys::mman::{self, MapFlags, MsFlags, ProtFlags};

use super::actor::{Done, Failure};

pub(super) const READ_WRITE: ProtFlags = ProtFlags::PROT_READ.union(ProtFlags::PROT_WRITE);
const SMALLEST_PAGE: usize = 4096;

pub(super) struct Mapping {
    start: NonNull<c_void>,
    length: usize,
    access: ProtFlags,
}

impl Mapping {
    pub(super) fn anonymous(length: usize, access: ProtFlags, flags: MapFlags) -> Result<Self, Failure> {
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = unsafe { mman::mmap_anonymous(None, nonzero(length)?, access, flags) }?;
        Ok(Self { start, length, access })
    }

    /// A shared mapping of the first `length` bytes, which the file must have.
    pub(super) fn of(file: impl AsFd, length: usize, access: ProtFlags) -> Result<Self, Failure> {
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = unsafe { mman::mmap(None, nonzero(length)?, access, MapFlags::MAP_SHARED, file, 0) }?;
        Ok(Self { start, length, access })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        assert!(self.access.contains(ProtFlags::PROT_READ));
        // SAFETY: the mapping is readable, this long, and lives as long as the borrow.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr().cast(), self.length) }
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        assert!(self.access.contains(READ_WRITE));
        // SAFETY: the mapping is writable, this long, and lives as long as the borrow.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr().cast(), self.length) }
    }

    /// Makes the system find a page for every part of it.
    pub(super) fn touch(&mut self) {
        self.bytes_mut().iter_mut().step_by(SMALLEST_PAGE).for_each(|byte| *byte = 1);
        std::hint::black_box(self.bytes());
    }

    pub(super) fn protect(&mut self, access: ProtFlags) -> Done {
        // SAFETY: the range is this mapping, and the exclusive borrow shows that no slice of it is live.
        unsafe { mman::mprotect(self.start, self.length, access) }?;
        self.access = access;
        Ok(())
    }

    pub(super) fn flush(&self) -> Done {
        // SAFETY: the range is this mapping.
        Ok(unsafe { mman::msync(self.start, self.length, MsFlags::MS_ASYNC) }?)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this mapping, and no slice of it outlives `self`.
        let _ = unsafe { mman::munmap(self.start, self.length) };
    }
}

fn nonzero(length: usize) -> Result<NonZeroUsize, Failure> {
    NonZeroUsize::new(length).ok_or_else(|| Failure::Unable("there is nothing to map".to_owned()))
}
