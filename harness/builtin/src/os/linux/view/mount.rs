//! Mounts as values: made detached, restricted, and only then attached, by descriptor and never through a link.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat2};
use nix::sys::stat::fstat;

pub(super) const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY;
pub(super) const NO_EXEC: u64 = libc::MOUNT_ATTR_NOEXEC;
pub(super) const NO_SUID: u64 = libc::MOUNT_ATTR_NOSUID;
/// Neither setuid programs nor device files work.
pub(super) const INERT: u64 = libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;

const FS_CLOEXEC: u32 = 1;
const FSCONFIG_SET_STRING: u32 = 1;
const FSCONFIG_CMD_CREATE: u32 = 6;
const MOVE_MOUNT_EMPTY_PATHS: u32 = 0x04 | 0x40;
const HERE: &CStr = c"";

pub(super) struct Mount(OwnedFd);

impl Mount {
    /// A new file system.
    pub(super) fn new(kind: &CStr, options: &[(&CStr, String)], attributes: u64) -> io::Result<Self> {
        // SAFETY: `kind` is a C string, and fsopen returns a new descriptor.
        let context = unsafe { adopt(libc::syscall(libc::SYS_fsopen, kind.as_ptr(), FS_CLOEXEC)) }?;
        let configure = |command: u32, key: *const libc::c_char, value: *const libc::c_char| {
            // SAFETY: both pointers are null or C strings that outlive the call, as each command requires.
            Errno::result(unsafe { libc::syscall(libc::SYS_fsconfig, context.as_raw_fd(), command, key, value, 0) })
        };
        for (key, value) in options {
            let value = CString::new(value.as_str())?;
            configure(FSCONFIG_SET_STRING, key.as_ptr(), value.as_ptr())?;
        }
        configure(FSCONFIG_CMD_CREATE, std::ptr::null(), std::ptr::null())?;
        // SAFETY: fsmount takes only integers, and returns a new descriptor.
        unsafe { adopt(libc::syscall(libc::SYS_fsmount, context.as_raw_fd(), FS_CLOEXEC, attributes)) }.map(Self)
    }

    /// A second view of `path` and the mounts beneath it, with `attributes` added to each.
    pub(super) fn of(path: &Path, attributes: u64) -> io::Result<Self> {
        let source = locate(path)?;
        let flags = libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | (libc::AT_EMPTY_PATH | libc::AT_RECURSIVE) as u32;
        // SAFETY: the path is a C string, and open_tree returns a new descriptor.
        let mount =
            Self(unsafe { adopt(libc::syscall(libc::SYS_open_tree, source.as_raw_fd(), HERE.as_ptr(), flags)) }?);
        mount.change(attributes, 0, libc::AT_RECURSIVE)?;
        Ok(mount)
    }

    /// Adds and removes attributes on this mount alone.
    pub(super) fn adjust(&self, add: u64, remove: u64) -> io::Result<()> {
        self.change(add, remove, 0)
    }

    pub(super) fn attach(&self, path: &Path) -> io::Result<()> {
        let target = locate(path)?;
        let (from, to, here) = (self.0.as_raw_fd(), target.as_raw_fd(), HERE.as_ptr());
        // SAFETY: both paths are C strings.
        Errno::result(unsafe { libc::syscall(libc::SYS_move_mount, from, here, to, here, MOVE_MOUNT_EMPTY_PATHS) })?;
        Ok(())
    }

    pub(super) fn is_folder(&self) -> io::Result<bool> {
        Ok(fstat(self)?.st_mode & libc::S_IFMT == libc::S_IFDIR)
    }

    fn change(&self, add: u64, remove: u64, flags: libc::c_int) -> io::Result<()> {
        // The kernel's mount_attr: attributes to set and to clear, propagation, and a user namespace.
        let change = [add, remove, 0, 0];
        let (fd, flags, size) = (self.0.as_raw_fd(), flags | libc::AT_EMPTY_PATH, size_of_val(&change));
        // SAFETY: the path is a C string, and `change` is as long as `size` says.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_mount_setattr, fd, HERE.as_ptr(), flags, change.as_ptr(), size)
        })?;
        Ok(())
    }
}

impl AsFd for Mount {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A handle on `path`, or on the link itself if it is one. A link further up, which a concurrent session may have
/// put there since the path was checked, is an error.
pub(in crate::os::linux) fn locate(path: &Path) -> io::Result<OwnedFd> {
    let how = OpenHow::new().flags(OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC);
    Ok(openat2(AT_FDCWD, path, how.resolve(ResolveFlag::RESOLVE_NO_SYMLINKS))?)
}

/// # Safety
///
/// `result` must come straight from a system call that returns -1 or a new descriptor.
unsafe fn adopt(result: libc::c_long) -> io::Result<OwnedFd> {
    let fd = Errno::result(result)? as RawFd;
    // SAFETY: the caller vouches that nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd) })
}
