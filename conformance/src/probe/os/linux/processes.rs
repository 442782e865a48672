//! Calls that reach into another process, and ways to start a program that name no path.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use libc::syscall;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::ptrace;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::probe::actor::{Done, Failure};
use crate::probe::call::{descriptor, done};

const LOADERS: [&str; 4] = [
    "/lib64/ld-linux-x86-64.so.2",
    "/lib/ld-linux-aarch64.so.1",
    "/lib/ld-musl-x86_64.so.1",
    "/lib/ld-musl-aarch64.so.1",
];

pub(crate) fn signal(process: Pid, signal: Signal, call: &str) -> Done {
    let (pid, signal) = (process.as_raw(), signal as i32);
    // SAFETY: no call reads through a pointer, and pidfd_open gives a new descriptor.
    unsafe {
        match call {
            "tgkill" => done(syscall(libc::SYS_tgkill, pid, pid, signal)),
            "sigqueue" => done(libc::sigqueue(pid, signal, libc::sigval { sival_ptr: null_mut() })),
            _ => {
                let handle = descriptor(syscall(libc::SYS_pidfd_open, pid, 0))?;
                done(syscall(libc::SYS_pidfd_send_signal, handle.as_raw_fd(), signal, 0_usize, 0))
            }
        }
    }
}

/// The traced process dies with its tracer, which is how the host gets to see that it was traced.
pub(crate) fn trace(process: Pid) -> Done {
    Ok(ptrace::seize(process, ptrace::Options::PTRACE_O_EXITKILL)?)
}

pub(crate) fn lower_descriptor_limit(process: Pid) -> Done {
    let limit = libc::rlimit { rlim_cur: 61, rlim_max: 61 };
    // SAFETY: the limit outlives the call, and the old one is not asked for.
    done(unsafe { libc::prlimit(process.as_raw(), libc::RLIMIT_NOFILE, &raw const limit, null_mut()) })
}

/// Confines the process to the first processor that it may use.
pub(crate) fn pin(process: Pid) -> Done {
    let allowed = sched_getaffinity(process)?;
    let mut first = CpuSet::new();
    first.set((0..CpuSet::count()).find(|index| allowed.is_set(*index) == Ok(true)).unwrap_or(0))?;
    Ok(sched_setaffinity(process, &first)?)
}

/// The dynamic loader, which runs a program that is given to it as an argument.
pub(crate) fn loader() -> Result<PathBuf, Failure> {
    let found = LOADERS.iter().map(Path::new).find(|path| path.exists());
    found.map(Path::to_owned).ok_or_else(|| nix::Error::ENOENT.into())
}

/// Replaces this process with the program in `file`. It returns only if that is refused.
pub(crate) fn exec_descriptor(file: &File, arguments: &[std::ffi::CString]) -> Done {
    nix::unistd::fexecve::<_, _, &std::ffi::CStr>(file, arguments, &[])?;
    Ok(())
}
