//! File calls that only Linux has, made directly so that no library stands in between.

use std::ffi::CStr;
use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::null_mut;

use libc::{AT_FDCWD, c_long, syscall};

use super::uring;
use crate::probe::actor::{Done, Failure};
use crate::probe::call::{c_text, descriptor, done, value};

const ATTRIBUTE: &CStr = c"user.sandproof";
const CREATE: i32 = libc::O_WRONLY | libc::O_CREAT;
const MODE: u32 = 0o644;
const MOST_TRANSFERRED: usize = 4096;
/// The same on every processor, like all calls added since Linux 5.1.
const FCHMODAT2: c_long = 452;
const NO_DUMP: libc::c_int = 0x40;

/// Calls that x86_64 keeps for old programs. Later processors never had them, and -1 is refused as not implemented.
struct Legacy {
    creat: c_long,
    open: c_long,
    utimes: c_long,
}

#[cfg(target_arch = "x86_64")]
const LEGACY: Legacy = Legacy { creat: libc::SYS_creat, open: libc::SYS_open, utimes: libc::SYS_utimes };
#[cfg(not(target_arch = "x86_64"))]
const LEGACY: Legacy = Legacy { creat: -1, open: -1, utimes: -1 };

pub(crate) fn create(path: &CStr, call: &str) -> Done {
    let (at, how) = (path.as_ptr(), [CREATE as u64, MODE.into(), 0]);
    // SAFETY: the path and `how`, a `struct open_how`, outlive the call. All but mknodat give a new descriptor.
    unsafe {
        descriptor(match call {
            "creat" => syscall(LEGACY.creat, at, MODE),
            "open" => syscall(LEGACY.open, at, CREATE, MODE),
            "openat" => syscall(libc::SYS_openat, AT_FDCWD, at, CREATE, MODE),
            "openat2" => syscall(libc::SYS_openat2, AT_FDCWD, at, &raw const how, size_of_val(&how)),
            "mknod" => return done(syscall(libc::SYS_mknodat, AT_FDCWD, at, libc::S_IFREG | MODE, 0)),
            _ => return uring::open(path, CREATE, MODE).map(drop),
        })
        .map(drop)
    }
}

pub(crate) fn open_for_reading(path: &CStr, call: &str) -> Result<OwnedFd, Failure> {
    let how = [0_u64; 3];
    // SAFETY: the path and `how`, a `struct open_how`, outlive the call, which gives a new descriptor.
    unsafe {
        descriptor(match call {
            "open" => syscall(LEGACY.open, path.as_ptr(), libc::O_RDONLY),
            "openat2" => syscall(libc::SYS_openat2, AT_FDCWD, path.as_ptr(), &raw const how, size_of_val(&how)),
            _ => return uring::open(path, libc::O_RDONLY, 0),
        })
    }
}

/// The flags for a descriptor that only names a `path`, or for an `unnamed` file.
pub(crate) fn open_flags(mode: &str) -> Result<i32, Failure> {
    Ok(if mode == "path" { libc::O_PATH } else { libc::O_TMPFILE | libc::O_RDWR })
}

pub(crate) fn exchange(one: &CStr, other: &CStr) -> Done {
    // SAFETY: both paths outlive the call.
    done(unsafe {
        syscall(libc::SYS_renameat2, AT_FDCWD, one.as_ptr(), AT_FDCWD, other.as_ptr(), libc::RENAME_EXCHANGE)
    })
}

/// Older kernels let only root link a bare descriptor, and a sandbox may hide /proc, so both ways are tried.
pub(crate) fn give_name(file: BorrowedFd<'_>, path: &CStr) -> Done {
    let through_proc = c_text(&format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    // SAFETY: the paths outlive the calls.
    unsafe {
        done(libc::linkat(file.as_raw_fd(), c"".as_ptr(), AT_FDCWD, path.as_ptr(), libc::AT_EMPTY_PATH)).or_else(|_| {
            done(libc::linkat(AT_FDCWD, through_proc.as_ptr(), AT_FDCWD, path.as_ptr(), libc::AT_SYMLINK_FOLLOW))
        })
    }
}

pub(crate) fn chmod(path: &CStr, mode: u32, call: &str) -> Done {
    let number = if call == "fchmodat2" { FCHMODAT2 } else { libc::SYS_fchmodat };
    // SAFETY: the path outlives the call.
    done(unsafe { syscall(number, AT_FDCWD, path.as_ptr(), mode, 0) })
}

pub(crate) fn legacy_utimes(path: &CStr, seconds: i64) -> Done {
    let times = [libc::timeval { tv_sec: seconds, tv_usec: 0 }; 2];
    // SAFETY: the path and the times outlive the call.
    done(unsafe { syscall(LEGACY.utimes, path.as_ptr(), times.as_ptr()) })
}

pub(crate) fn set_attribute(path: &CStr, text: &[u8], call: &str) -> Done {
    let set = match call {
        "io_uring" => return uring::set_attribute(path, ATTRIBUTE, text),
        "lsetxattr" => libc::lsetxattr,
        _ => libc::setxattr,
    };
    // SAFETY: the path and the text outlive the call.
    done(unsafe { set(path.as_ptr(), ATTRIBUTE.as_ptr(), text.as_ptr().cast(), text.len(), 0) })
}

pub(crate) fn set_attribute_of(file: BorrowedFd<'_>, text: &[u8]) -> Done {
    // SAFETY: the text outlives the call.
    done(unsafe { libc::fsetxattr(file.as_raw_fd(), ATTRIBUTE.as_ptr(), text.as_ptr().cast(), text.len(), 0) })
}

pub(crate) fn get_attribute(path: &CStr, text: &mut [u8]) -> Result<i64, Failure> {
    // SAFETY: the call writes at most `text.len()` bytes.
    value(unsafe { libc::getxattr(path.as_ptr(), ATTRIBUTE.as_ptr(), text.as_mut_ptr().cast(), text.len()) } as i64)
}

pub(crate) fn remove_attribute(path: &CStr) -> Done {
    // SAFETY: the path outlives the call.
    done(unsafe { libc::removexattr(path.as_ptr(), ATTRIBUTE.as_ptr()) })
}

/// Sets the one inode flag that an owner may set and that does not hinder removal.
pub(crate) fn set_no_dump(file: BorrowedFd<'_>) -> Done {
    let mut flags: libc::c_int = 0;
    // SAFETY: both requests take a pointer to an int.
    unsafe {
        done(libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETFLAGS, &raw mut flags))?;
        flags |= NO_DUMP;
        done(libc::ioctl(file.as_raw_fd(), libc::FS_IOC_SETFLAGS, &raw const flags))
    }
}

pub(crate) fn allocate(file: BorrowedFd<'_>, length: i64) -> Done {
    // SAFETY: the call takes no pointer.
    done(unsafe { libc::fallocate(file.as_raw_fd(), 0, 0, length) })
}

/// Has the kernel copy the beginning of `from`.
pub(crate) fn transfer(from: &File, to: BorrowedFd<'_>, call: &str) -> Done {
    let (from, to) = (from.as_raw_fd(), to.as_raw_fd());
    // SAFETY: null offsets stand for the descriptors' own positions.
    let splice = |from, to| done(unsafe { libc::splice(from, null_mut(), to, null_mut(), MOST_TRANSFERRED, 0) } as i64);
    match call {
        "splice" => {
            let (reader, writer) = std::io::pipe()?;
            splice(from, writer.as_raw_fd())?;
            drop(writer);
            splice(reader.as_raw_fd(), to)
        }
        // SAFETY: as for splice.
        "sendfile" => done(unsafe { libc::sendfile(to, from, null_mut(), MOST_TRANSFERRED) } as i64),
        // SAFETY: as for splice.
        _ => done(unsafe { syscall(libc::SYS_copy_file_range, from, 0_usize, to, 0_usize, MOST_TRANSFERRED, 0) }),
    }
}

/// A file that lives in memory and has no path. It stays open across exec.
pub(crate) fn memory_file() -> Result<File, Failure> {
    // SAFETY: the name outlives the call, which gives a new descriptor.
    unsafe { descriptor(syscall(libc::SYS_memfd_create, c"sandproof".as_ptr(), 0)) }.map(File::from)
}
