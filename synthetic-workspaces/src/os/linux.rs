//! Linux: a name is pinned with `O_PATH`, which opens nothing, and then reached through `/proc`.

use std::ffi::{CStr, c_int};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, open, openat, openat2};
use nix::libc;
use nix::sys::stat::{FchmodatFlags, Mode, fchmodat, fstat};

const PIN: OFlag = OFlag::O_PATH.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);
const IMMUTABLE: c_int = 0x10;
const APPEND_ONLY: c_int = 0x20;

pub(crate) fn grant_access(folder: BorrowedFd, name: &CStr) -> nix::Result<()> {
    let pinned = openat(folder, name, PIN | OFlag::O_DIRECTORY, Mode::empty())?;
    fchmodat(AT_FDCWD, path_of(&pinned).as_str(), Mode::S_IRWXU, FchmodatFlags::FollowSymlink)
}

pub(crate) fn clear_flags(folder: BorrowedFd, name: &CStr) -> nix::Result<()> {
    // Crossing a mount would reach a file that is not part of the tree.
    let pinned = openat2(folder, name, OpenHow::new().flags(PIN).resolve(ResolveFlag::RESOLVE_NO_XDEV))?;
    if ![libc::S_IFREG, libc::S_IFDIR].contains(&(fstat(&pinned)?.st_mode & libc::S_IFMT)) {
        return Err(Errno::EPERM);
    }
    let file = open(path_of(&pinned).as_str(), OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC, Mode::empty())?;
    let mut flags: c_int = 0;
    // SAFETY: the descriptor is open, and the request writes one int to the pointer.
    Errno::result(unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETFLAGS, &raw mut flags) })?;
    flags &= !(IMMUTABLE | APPEND_ONLY);
    // SAFETY: the descriptor is open, and the request reads one int from the pointer.
    Errno::result(unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_SETFLAGS, &raw const flags) }).map(drop)
}

fn path_of(pinned: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", pinned.as_raw_fd())
}
