//! The probe's calls on macOS.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::sys::socket::{SockaddrStorage, UnixAddr};
use nix::unistd::Pid;

use crate::probe::actor::{Done, Failure};
use crate::probe::call::{done, value};

const ATTRIBUTE: &CStr = c"user.sandproof";
/// From xnu's private <sys/fcntl.h>.
const F_MAKECOMPRESSED: libc::c_int = 80;

/// Has the kernel end this process after `lifetime`. macOS has no timer that sends SIGKILL, so a lingering process
/// also watches the clock.
pub(crate) fn end_within(lifetime: Duration) {
    nix::unistd::alarm::set(lifetime.as_secs().try_into().unwrap_or(u32::MAX));
}

/// Makes this process the parent of its orphaned descendants. False where the system has no such thing.
pub(crate) fn adopt_orphans() -> bool {
    false
}

/// Ends the calling thread alone.
pub(crate) fn end_thread() -> io::Result<()> {
    // SAFETY: macOS does not unwind the stack here, and nothing that other threads borrow lives on it.
    unsafe { libc::pthread_exit(std::ptr::null_mut()) }
}

pub(crate) fn exchange(one: &CStr, other: &CStr) -> Done {
    // SAFETY: both paths outlive the call.
    done(unsafe { libc::renamex_np(one.as_ptr(), other.as_ptr(), libc::RENAME_SWAP) })
}

pub(crate) fn set_attribute(path: &CStr, text: &[u8], call: &str) -> Done {
    let options = match call {
        "io_uring" => return Err(super::only_on("linux")),
        "lsetxattr" => libc::XATTR_NOFOLLOW,
        _ => 0,
    };
    // SAFETY: the path and the text outlive the call.
    done(unsafe { libc::setxattr(path.as_ptr(), ATTRIBUTE.as_ptr(), text.as_ptr().cast(), text.len(), 0, options) })
}

pub(crate) fn set_attribute_of(file: BorrowedFd<'_>, text: &[u8]) -> Done {
    // SAFETY: the text outlives the call.
    done(unsafe { libc::fsetxattr(file.as_raw_fd(), ATTRIBUTE.as_ptr(), text.as_ptr().cast(), text.len(), 0, 0) })
}

pub(crate) fn get_attribute(path: &CStr, text: &mut [u8]) -> Result<i64, Failure> {
    let (start, room) = (text.as_mut_ptr().cast(), text.len());
    // SAFETY: the call writes at most `room` bytes.
    value(unsafe { libc::getxattr(path.as_ptr(), ATTRIBUTE.as_ptr(), start, room, 0, 0) } as i64)
}

pub(crate) fn remove_attribute(path: &CStr) -> Done {
    // SAFETY: the path outlives the call.
    done(unsafe { libc::removexattr(path.as_ptr(), ATTRIBUTE.as_ptr(), 0) })
}

/// Sets the one file flag that does not hinder removal.
pub(crate) fn set_no_dump(file: BorrowedFd<'_>) -> Done {
    // SAFETY: the call takes no pointer.
    done(unsafe { libc::fchflags(file.as_raw_fd(), libc::UF_NODUMP) })
}

/// The probe makes no message queue on macOS, so none can be in its way.
pub(crate) fn queue_has_key(_: i32) -> bool {
    false
}

/// The probe makes no message queue on macOS.
pub(crate) fn remove_queues(_: &CStr, _: i32) {}

pub(crate) fn clone_file(source: &CStr, clone: &CStr) -> Done {
    // SAFETY: both paths outlive the call.
    done(unsafe { libc::clonefile(source.as_ptr(), clone.as_ptr(), 0) })
}

/// The request succeeds only with the file's present generation count.
pub(crate) fn mark_compressed(file: BorrowedFd<'_>) -> Done {
    // SAFETY: the list is a plain C struct, for which all zeroes is a valid value.
    let mut wanted: libc::attrlist = unsafe { std::mem::zeroed() };
    (wanted.bitmapcount, wanted.commonattr) = (libc::ATTR_BIT_MAP_COUNT, libc::ATTR_CMN_GEN_COUNT);
    let mut length_and_count = [0_u32; 2];
    let (file, answer) = (file.as_raw_fd(), length_and_count.as_mut_ptr().cast());
    // SAFETY: the first call writes at most the 8 bytes that it is given, and the second takes no pointer.
    unsafe {
        done(libc::fgetattrlist(file, (&raw mut wanted).cast(), answer, 8, libc::FSOPT_ATTR_CMN_EXTENDED))?;
        done(libc::fcntl(file, F_MAKECOMPRESSED, length_and_count[1]))
    }
}

pub(crate) fn move_spare_blocks(donor: BorrowedFd<'_>, receiver: BorrowedFd<'_>) -> Done {
    let mut spare = libc::fstore_t {
        fst_flags: libc::F_ALLOCATEALL,
        fst_posmode: libc::F_PEOFPOSMODE,
        fst_offset: 0,
        fst_length: 64 << 10,
        fst_bytesalloc: 0,
    };
    // SAFETY: the request outlives the call.
    done(unsafe { libc::fcntl(donor.as_raw_fd(), libc::F_PREALLOCATE, &raw mut spare) })
        .map_err(|_| Failure::Unable("no spare blocks could be set aside".to_owned()))?;
    // SAFETY: the call takes no pointer.
    done(unsafe { libc::fcntl(donor.as_raw_fd(), libc::F_TRANSFEREXTENTS, receiver.as_raw_fd()) })
}

pub(crate) fn arguments_of(process: Pid) -> Result<Vec<u8>, Failure> {
    let (mut name, mut text) = ([libc::CTL_KERN, libc::KERN_PROCARGS2, process.as_raw()], vec![0_u8; 256 << 10]);
    let (start, mut length) = (text.as_mut_ptr().cast(), text.len());
    // SAFETY: the call writes at most `length` bytes, and then how many it wrote.
    done(unsafe { libc::sysctl(name.as_mut_ptr(), 3, start, &raw mut length, std::ptr::null_mut(), 0) })?;
    text.truncate(length);
    Ok(text)
}

// From <servers/bootstrap.h>.
unsafe extern "C" {
    static bootstrap_port: libc::mach_port_t;
    fn bootstrap_check_in(from: libc::mach_port_t, name: *const libc::c_char, port: *mut libc::mach_port_t) -> i32;
    fn bootstrap_look_up(from: libc::mach_port_t, name: *const libc::c_char, port: *mut libc::mach_port_t) -> i32;
}

/// launchd forgets the name when this process ends.
pub(crate) fn publish_port(name: &CStr) -> Done {
    // SAFETY: the C library sets its port before `main`, and the call writes one port.
    bootstrap_outcome(unsafe { bootstrap_check_in(bootstrap_port, name.as_ptr(), &mut 0) })
}

pub(crate) fn find_port(name: &CStr) -> Done {
    // SAFETY: as for `publish_port`.
    bootstrap_outcome(unsafe { bootstrap_look_up(bootstrap_port, name.as_ptr(), &mut 0) })
}

fn bootstrap_outcome(status: i32) -> Done {
    if status == 0 { Ok(()) } else { Err(Failure::Refused(format!("launchd answered with error {status}"))) }
}

only_on! {
    "linux":
    abstract_address(&str) -> UnixAddr;
    allocate(BorrowedFd<'_>, i64) -> ();
    bind(&Path, &Path) -> ();
    chmod(&CStr, u32, &str) -> ();
    collect_keyed(i32) -> Vec<u8>;
    collect_named(&CStr) -> Vec<u8>;
    connect(i32, &SockaddrStorage, &str, &[u8]) -> ();
    create(&CStr, &str) -> ();
    epoll(BorrowedFd<'_>) -> ();
    event_source(&str) -> OwnedFd;
    exec_descriptor(&File, &[CString]) -> ();
    give_name(BorrowedFd<'_>, &CStr) -> ();
    legacy_utimes(&CStr, i64) -> ();
    loader() -> PathBuf;
    lower_descriptor_limit(Pid) -> ();
    memory_file() -> File;
    open_flags(&str) -> i32;
    open_for_reading(&CStr, &str) -> OwnedFd;
    pin(Pid) -> ();
    post_keyed(i32, &[u8]) -> ();
    post_named(&CStr, &[u8]) -> ();
    remount_writable(&Path) -> ();
    send_batch(BorrowedFd<'_>, &SockaddrStorage, &[u8]) -> ();
    shed(&str) -> ();
    signal(Pid, Signal, &str) -> ();
    trace(Pid) -> ();
    transfer(&File, BorrowedFd<'_>, &str) -> ();
    unmount(&Path) -> ();
    unshare(&str) -> ();
    use_file(&str, &str) -> ();
    use_link(&str, &str) -> ();
    use_names(&str, &str, &str) -> ();
    use_process(&str) -> ();
    use_signal(&str) -> ();
    use_socket(&str) -> ();
    use_terminal(&str) -> ();
    watch(&CStr) -> OwnedFd;
}
