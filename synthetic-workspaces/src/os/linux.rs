//! Linux: a name is pinned with `O_PATH`, which opens nothing, and then reached through `/proc`.

use std::ffi::{CStr, OsStr, c_int};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, OpenHow, ResolveFlag, open, openat, openat2};
use nix::libc;
use nix::sys::stat::{FchmodatFlags, Mode, fchmodat, fstat, fstatat};

const PIN: OFlag = OFlag::O_PATH.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);
const IMMUTABLE: c_int = 0x10;
const APPEND_ONLY: c_int = 0x20;
/// FS_EXTENT_FL and FS_INLINE_DATA_FL, which ext4 sets by itself.
const LAYOUT: c_int = 0x8_0000 | 0x1000_0000;

pub(crate) fn open_in_place(folder: &Path) -> nix::Result<OwnedFd> {
    openat2(AT_FDCWD, folder, OpenHow::new().flags(PIN | OFlag::O_DIRECTORY).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS))
}

pub(crate) fn open_plain(folder: BorrowedFd, name: &OsStr, is_file: bool) -> Option<OwnedFd> {
    // A device must not be opened at all.
    if is_file && fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW).ok()?.st_mode & libc::S_IFMT != libc::S_IFREG {
        return None;
    }
    let access = if is_file { OFlag::O_WRONLY } else { OFlag::O_DIRECTORY };
    let flags = access | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    let open = openat2(folder, name, OpenHow::new().flags(flags).resolve(ResolveFlag::RESOLVE_NO_XDEV)).ok()?;
    // SAFETY: the descriptor is open, and with no buffer the call only gives the size of the list.
    let attributes = Errno::result(unsafe { libc::flistxattr(open.as_raw_fd(), std::ptr::null_mut(), 0) });
    let is_bare = matches!(attributes, Ok(0) | Err(Errno::EOPNOTSUPP));
    (is_bare && matches!(flags_of(&open).map(|flags| flags & !LAYOUT), Ok(0) | Err(Errno::ENOTTY))).then_some(open)
}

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
    let flags = flags_of(&file)? & !(IMMUTABLE | APPEND_ONLY);
    // SAFETY: the descriptor is open, and the request reads one int from the pointer.
    Errno::result(unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_SETFLAGS, &raw const flags) }).map(drop)
}

fn flags_of(file: &OwnedFd) -> nix::Result<c_int> {
    let mut flags: c_int = 0;
    // SAFETY: the descriptor is open, and the request writes one int to the pointer.
    Errno::result(unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETFLAGS, &raw mut flags) }).map(|_| flags)
}

fn path_of(pinned: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", pinned.as_raw_fd())
}
