//! Creates the namespaces, with the init as their first process.

use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::{fs, io, mem};

use nix::errno::Errno;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::unistd::{Gid, Pid, Uid, sethostname};

use crate::error::{Error, Result, Step};

pub(super) const HOSTNAME: &str = "sandproof";

const ALL: libc::c_int = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP;

/// The caller's ids, noted before the fork: until they are mapped, the init cannot find them out.
static CALLER: OnceLock<(Uid, Gid)> = OnceLock::new();

/// Forks. Returns the child's pid in the parent and `None` in the child, which is pid 1 of new namespaces.
pub(super) fn fork_into_new() -> Result<Option<Pid>> {
    CALLER.get_or_init(|| (Uid::effective(), Gid::effective()));
    let flags = (ALL | libc::SIGCHLD) as libc::c_ulong;
    // SAFETY: with no new stack and no shared memory, clone is a fork. The launcher has one thread, so no lock is
    // held and the fork handlers that libc would have run have nothing to do.
    let pid = Errno::result(unsafe { libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) });
    let pid = granted(pid, "create namespaces")?;
    Ok((pid != 0).then(|| Pid::from_raw(pid as libc::pid_t)))
}

/// Makes the new namespaces habitable: the caller's own ids, a host name and a loopback interface.
pub(super) fn prepare() -> Result<()> {
    let (uid, gid) = CALLER.get().expect("the init was forked by fork_into_new");
    let map_ids = || {
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{uid} {uid} 1"))?;
        fs::write("/proc/self/gid_map", format!("{gid} {gid} 1"))
    };
    granted(map_ids(), "map the user's ids")?;
    granted(sethostname(HOSTNAME), "set the host name")?;
    granted(raise_loopback(), "bring up loopback")
}

/// For a step that needs nothing but working namespaces: tells a host that withholds them from a passing shortage.
pub(super) fn granted<T>(result: Result<T, impl Into<io::Error>>, step: &str) -> Result<T> {
    use libc::{EACCES, EINVAL, ENODEV, ENOSPC, ENOSYS, EPERM, EROFS, EUSERS};
    match result.map_err(Into::into) {
        Err(error)
            if matches!(
                error.raw_os_error(),
                Some(EPERM | EACCES | EROFS | ENOSPC | EUSERS | EINVAL | ENOSYS | ENODEV)
            ) =>
        {
            Err(Error::Withheld(format!("cannot {step}: {}", Errno::from_raw(error.raw_os_error().unwrap_or(0)))))
        }
        result => result.step(step),
    }
}

fn raise_loopback() -> nix::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    // SAFETY: ifreq is plain data, for which all zeros are valid.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as libc::c_short;
    // SAFETY: SIOCSIFFLAGS reads one ifreq, and `request` outlives the call.
    Errno::result(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }).map(drop)
}
