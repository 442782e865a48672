//! macOS: modes and flags can be set by name without following a link.

use std::ffi::{CStr, OsStr};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, open};
use nix::libc;
use nix::sys::stat::{FchmodatFlags, Mode, fchmodat, fstat, fstatat};

pub(crate) fn open_in_place(folder: &Path) -> nix::Result<OwnedFd> {
    open(folder, OFlag::from_bits_retain(libc::O_NOFOLLOW_ANY) | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty())
}

/// Access lists are not read here, so nothing is known to be plain.
pub(crate) fn open_plain(_: BorrowedFd, _: &OsStr, _: bool) -> Option<OwnedFd> {
    None
}

pub(crate) fn grant_access(folder: BorrowedFd, name: &CStr) -> nix::Result<()> {
    fchmodat(folder, name, Mode::S_IRWXU, FchmodatFlags::NoFollowSymlink)
}

pub(crate) fn clear_flags(folder: BorrowedFd, name: &CStr) -> nix::Result<()> {
    let stat = fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW)?;
    if stat.st_dev != fstat(folder)?.st_dev {
        return Err(Errno::EBUSY);
    }
    let mut flags = stat.st_flags & !(libc::UF_IMMUTABLE | libc::UF_APPEND | libc::SF_IMMUTABLE | libc::SF_APPEND);
    let mut wanted = libc::attrlist {
        bitmapcount: libc::ATTR_BIT_MAP_COUNT,
        reserved: 0,
        commonattr: libc::ATTR_CMN_FLAGS,
        volattr: 0,
        dirattr: 0,
        fileattr: 0,
        forkattr: 0,
    };
    // SAFETY: the name ends in NUL, and the buffer holds the one 32-bit attribute that the list names.
    let status = unsafe {
        libc::setattrlistat(
            folder.as_raw_fd(),
            name.as_ptr(),
            (&raw mut wanted).cast(),
            (&raw mut flags).cast(),
            size_of_val(&flags),
            libc::FSOPT_NOFOLLOW,
        )
    };
    Errno::result(status).map(drop)
}
