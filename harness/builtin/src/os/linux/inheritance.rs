//! Strips the payload of what it would inherit: privileges, descriptors and signal actions.

use std::fs::File;
use std::io;

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::stat::{FileStat, fstat};
use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout};

const CAPABILITY_VERSION_3: u32 = 0x2008_0522;

pub(super) fn drop_privileges() -> nix::Result<()> {
    prctl::set_no_new_privs()?;
    for capability in 0..libc::c_ulong::from(u64::BITS) {
        // SAFETY: this prctl takes only integers.
        match Errno::result(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0usize, 0usize, 0usize) }) {
            Ok(_) => {}
            // EINVAL is the end of the list. EPERM is an ordinary user without namespaces, for whom no_new_privs
            // already puts the bounding set out of reach.
            Err(Errno::EINVAL | Errno::EPERM) => break,
            Err(errno) => return Err(errno),
        }
    }
    let (mut header, nothing) = ([CAPABILITY_VERSION_3, 0], [0u32; 6]);
    // SAFETY: version 3 takes a header of two words and two sets of three words. The ambient set goes with them.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), nothing.as_ptr()) })?;

    // A limit of one byte, unlike zero, also keeps a core dump from being piped to the host's crash handler.
    let limit = getrlimit(Resource::RLIMIT_CORE)?.1.min(1);
    setrlimit(Resource::RLIMIT_CORE, limit, limit)
}

/// Swaps a standard stream that is the host's `/dev/null` for the sandbox's. Root could change the former's mode
/// through the descriptor, with a plain `chmod /dev/stdin`.
pub(super) fn swap_null_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let identity = |file: FileStat| (file.st_mode & libc::S_IFMT, file.st_rdev);
    let wanted = identity(fstat(&null)?);
    if identity(fstat(io::stdin())?) == wanted {
        dup2_stdin(&null)?;
    }
    if identity(fstat(io::stdout())?) == wanted {
        dup2_stdout(&null)?;
    }
    if identity(fstat(io::stderr())?) == wanted {
        dup2_stderr(&null)?;
    }
    Ok(())
}

/// Marks every descriptor above 2 to be closed when the program starts.
pub(crate) fn seal_descriptors() -> nix::Result<()> {
    // SAFETY: with this flag nothing is closed yet, so no owner of a descriptor is left dangling.
    Errno::result(unsafe { libc::syscall(libc::SYS_close_range, 3u32, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).map(drop)
}

/// Gives every signal its default action, including the two that libc reserves and its wrapper will not touch.
pub(crate) fn reset_signal_actions() {
    let default = [0u64; 4];
    for signal in 1..=64 {
        // SAFETY: the kernel's sigaction is four words, and all zeros mean SIG_DFL. SIGKILL and SIGSTOP just fail.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, default.as_ptr(), 0usize, size_of::<u64>()) };
    }
}
