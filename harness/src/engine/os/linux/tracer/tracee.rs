//! One stopped thread: its system call, its memory, and the ways to let it go on.

use std::io::IoSliceMut;

use libc::{c_long, c_uint};
use nix::errno::Errno;
use nix::sys::ptrace;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

const PTRACE_GET_SYSCALL_INFO: c_uint = 0x420e;
const SMALLEST_PAGE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tracee(pub(super) i32);

/// struct ptrace_syscall_info, with its union as words.
#[derive(Default)]
#[repr(C)]
struct Info {
    _operation: u32,
    architecture: u32,
    _pointers: [u64; 2],
    words: [u64; 8],
}

/// A system call that is about to be made.
pub(super) struct Syscall {
    pub(super) architecture: u32,
    pub(super) number: c_long,
    pub(super) arguments: [u64; 6],
}

impl Tracee {
    /// Only for requests whose `address` and `data` are numbers, or point to memory that fits the request.
    unsafe fn request(self, request: c_uint, address: usize, data: usize) -> nix::Result<c_long> {
        // SAFETY: the caller vouches for the arguments.
        Errno::result(unsafe { libc::syscall(libc::SYS_ptrace, request as usize, self.0 as usize, address, data) })
    }

    fn info(self) -> nix::Result<Info> {
        let mut info = Info::default();
        // SAFETY: the kernel writes at most the given size, and any bytes are a valid `Info`.
        unsafe { self.request(PTRACE_GET_SYSCALL_INFO, size_of::<Info>(), &raw mut info as usize) }?;
        Ok(info)
    }

    /// At a stop by the filter.
    pub(super) fn syscall(self) -> nix::Result<Syscall> {
        let Info { architecture, words: [number, arguments @ .., _], .. } = self.info()?;
        Ok(Syscall { architecture, number: number as c_long, arguments })
    }

    /// At the return of a call: its value, or a negated error number.
    pub(super) fn returned(self) -> nix::Result<i64> {
        Ok(self.info()?.words[0] as i64)
    }

    /// Lets it run until the filter stops it again, or with `to_return` until its call returns.
    pub(super) fn resume(self, signal: i32, to_return: bool) {
        let request = if to_return { libc::PTRACE_SYSCALL } else { libc::PTRACE_CONT };
        // SAFETY: the data is a signal's number. The request fails only if the thread has been killed.
        let _ = unsafe { self.request(request as c_uint, 0, signal as usize) };
    }

    /// Leaves it stopped by job control, as it would be with no tracer.
    pub(super) fn keep_stopped(self) {
        // SAFETY: the request takes no arguments.
        let _ = unsafe { self.request(libc::PTRACE_LISTEN as c_uint, 0, 0) };
    }

    /// The other thread that a fork or exec event is about.
    pub(super) fn other(self) -> nix::Result<Self> {
        ptrace::getevent(self.pid()).map(|id| Self(id as i32))
    }

    /// Makes the call return `value` without being performed.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn answer(self, value: i64) -> nix::Result<()> {
        let registers = ptrace::getregs(self.pid())?;
        ptrace::setregs(self.pid(), libc::user_regs_struct { orig_rax: u64::MAX, rax: value as u64, ..registers })
    }

    /// Makes the call return `value` without being performed.
    #[cfg(target_arch = "aarch64")]
    pub(super) fn answer(self, value: i64) -> nix::Result<()> {
        const NT_ARM_SYSTEM_CALL: usize = 0x404;
        let mut none: libc::c_int = -1;
        let mut vector = libc::iovec { iov_base: (&raw mut none).cast(), iov_len: size_of_val(&none) };
        // SAFETY: the vector describes one live integer, which is what this register set holds.
        unsafe { self.request(libc::PTRACE_SETREGSET as c_uint, NT_ARM_SYSTEM_CALL, &raw mut vector as usize) }?;
        let mut registers = ptrace::getregs(self.pid())?;
        registers.regs[0] = value as u64;
        ptrace::setregs(self.pid(), registers)
    }

    pub(super) fn pid(self) -> Pid {
        Pid::from_raw(self.0)
    }

    /// The path of one of its entries in /proc.
    pub(super) fn entry(self, name: impl std::fmt::Display) -> String {
        format!("/proc/{}/{name}", self.0)
    }

    pub(super) fn bytes(self, address: u64, size: usize) -> nix::Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        let remote = [RemoteIoVec { base: address as usize, len: size }];
        let read = process_vm_readv(self.pid(), &mut [IoSliceMut::new(&mut bytes)], &remote)?;
        if read == size { Ok(bytes) } else { Err(Errno::EFAULT) }
    }

    pub(super) fn words<const N: usize>(self, address: u64) -> nix::Result<[u64; N]> {
        let bytes = self.bytes(address, N * 8)?;
        Ok(std::array::from_fn(|index| u64::from_ne_bytes(bytes.as_chunks().0[index])))
    }

    /// A path, read in pieces that never cross a page, because the next page may be unmapped.
    pub(super) fn path(self, address: u64) -> nix::Result<Vec<u8>> {
        let mut path = Vec::new();
        while path.len() < libc::PATH_MAX as usize {
            let at = address.wrapping_add(path.len() as u64);
            let piece = self.bytes(at, (SMALLEST_PAGE - at % SMALLEST_PAGE).min(512) as usize)?;
            let end = memchr::memchr(0, &piece);
            path.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                return Ok(path);
            }
        }
        Err(Errno::ENAMETOOLONG)
    }
}
