//! The table of traced system calls: when each one stops a process, and what its arguments ask for.

use Request::{Change, Look, Make, Move, Opaque};
use libc::c_long;

#[cfg(target_arch = "x86_64")]
pub(super) const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
pub(super) const ARCHITECTURE: u32 = 0xc000_00b7;
/// Calls of the x32 interface have this bit in their number.
pub(super) const X32: u32 = 0x4000_0000;

pub(super) const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
const FS_IOC_FSSETXATTR: u32 = 0x401c_5820;

/// A file, as a call names it.
#[derive(Clone, Copy)]
pub(super) struct Name {
    /// The descriptor that a relative path starts at.
    pub(super) start: i32,
    /// The address of the path. A null or empty one names the descriptor itself.
    pub(super) path: u64,
    /// Whether a link in the last place is followed.
    pub(super) follow: bool,
}

/// Something in the tracee's memory: its address, and its size in bytes or items.
#[derive(Clone, Copy)]
pub(super) struct Span(pub(super) u64, pub(super) u64);

pub(super) enum Sent {
    Bytes {
        bytes: Span,
        to: Span,
    },
    Vectors(Span),
    /// An array of struct mmsghdr, which begins as struct msghdr does.
    Messages(Span),
}

pub(super) enum Request {
    Open(Name, i32),
    /// With the address of a struct open_how.
    OpenHow(Name, u64),
    Change(Name),
    /// Asks about a file without opening it.
    Look(Name),
    /// Creates an entry, unless there is one.
    Make(Name),
    /// Changes both: a rename or a hard link.
    Move(Name, Name),
    Exec(Name),
    Bind(i32, Span),
    Connect(i32, Span),
    Send(i32, Sent),
    /// A way round the tracer that programs can do without. The call gets this answer, unlike an untraced one.
    Dispensable(i64, &'static str),
    /// The call gets the answer that the kernel would give with no tracer.
    Foregone(i64),
    /// Reads or sets the processors that a thread may run on.
    Affinity,
    /// Something whose effects the tracer cannot follow.
    Opaque(&'static str),
}

/// When a call stops its process. The numbers are those of arguments.
#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    /// The flags of an open ask for writing, or reads are recorded too.
    Writing(u32),
    HasBit(u32, u32),
    Equals(u32, u32),
    /// Some egress is allowed, so that what is said to a proxy or a name server decides.
    Egress,
    /// The launcher's use of files is recorded.
    Launcher,
}

pub(super) struct TracedSyscall {
    pub(super) number: c_long,
    pub(super) name: &'static str,
    pub(super) when: When,
    pub(super) request: fn([u64; 6]) -> Request,
}

const fn call(number: c_long, name: &'static str, request: fn([u64; 6]) -> Request) -> TracedSyscall {
    TracedSyscall { number, name, when: When::Always, request }
}

impl TracedSyscall {
    const fn when(self, when: When) -> Self {
        Self { when, ..self }
    }
}

fn at(start: u64, path: u64, flags: u64) -> Name {
    Name { start: start as i32, path, follow: flags as i32 & libc::AT_SYMLINK_NOFOLLOW == 0 }
}

fn entry_at(start: u64, path: u64) -> Name {
    Name { start: start as i32, path, follow: false }
}

fn file(path: u64) -> Name {
    at(libc::AT_FDCWD as u64, path, 0)
}

fn entry(path: u64) -> Name {
    entry_at(libc::AT_FDCWD as u64, path)
}

fn descriptor(arguments: [u64; 6]) -> Request {
    Change(at(arguments[0], 0, 0))
}

fn mounts(_: [u64; 6]) -> Request {
    Opaque("changes mounts")
}

/// The calls that are newer than the libc crate have the same number on every architecture.
const CALLS: &[TracedSyscall] = &[
    call(libc::SYS_openat, "open", |a| Request::Open(at(a[0], a[1], 0), a[2] as i32)).when(When::Writing(2)),
    call(libc::SYS_openat2, "open", |a| Request::OpenHow(at(a[0], a[1], 0), a[2])),
    call(libc::SYS_newfstatat, "stat", |a| Look(at(a[0], a[1], a[3]))).when(When::Launcher),
    call(libc::SYS_statx, "stat", |a| Look(at(a[0], a[1], a[2]))).when(When::Launcher),
    call(libc::SYS_faccessat, "access", |a| Look(at(a[0], a[1], 0))).when(When::Launcher),
    call(libc::SYS_faccessat2, "access", |a| Look(at(a[0], a[1], a[3]))).when(When::Launcher),
    call(libc::SYS_readlinkat, "readlink", |a| Look(entry_at(a[0], a[1]))).when(When::Launcher),
    call(libc::SYS_truncate, "truncate", |a| Change(file(a[0]))),
    call(libc::SYS_ftruncate, "truncate", descriptor),
    call(libc::SYS_mkdirat, "mkdir", |a| Make(entry_at(a[0], a[1]))),
    call(libc::SYS_mknodat, "mknod", |a| Make(entry_at(a[0], a[1]))),
    call(libc::SYS_symlinkat, "symlink", |a| Make(entry_at(a[1], a[2]))),
    call(libc::SYS_unlinkat, "unlink", |a| Change(entry_at(a[0], a[1]))),
    // renameat, which the libc crate does not name on every architecture.
    call(if cfg!(target_arch = "x86_64") { 264 } else { 38 }, "rename", rename_at),
    call(libc::SYS_renameat2, "rename", rename_at),
    call(libc::SYS_linkat, "link", |a| {
        Move(Name { follow: a[4] as i32 & libc::AT_SYMLINK_FOLLOW != 0, ..at(a[0], a[1], 0) }, entry_at(a[2], a[3]))
    }),
    call(libc::SYS_fchmod, "chmod", descriptor),
    call(libc::SYS_fchmodat, "chmod", |a| Change(at(a[0], a[1], 0))),
    call(452, "chmod", |a| Change(at(a[0], a[1], a[3]))),
    call(libc::SYS_fchown, "chown", descriptor),
    call(libc::SYS_fchownat, "chown", |a| Change(at(a[0], a[1], a[4]))),
    call(libc::SYS_utimensat, "utimes", |a| Change(at(a[0], a[1], a[3]))),
    call(libc::SYS_setxattr, "setxattr", |a| Change(file(a[0]))),
    call(libc::SYS_lsetxattr, "setxattr", |a| Change(entry(a[0]))),
    call(libc::SYS_fsetxattr, "setxattr", descriptor),
    call(463, "setxattr", |a| Change(at(a[0], a[1], a[2]))),
    call(libc::SYS_removexattr, "removexattr", |a| Change(file(a[0]))),
    call(libc::SYS_lremovexattr, "removexattr", |a| Change(entry(a[0]))),
    call(libc::SYS_fremovexattr, "removexattr", descriptor),
    call(466, "removexattr", |a| Change(at(a[0], a[1], a[2]))),
    call(469, "file_setattr", |a| Change(at(a[0], a[1], a[4]))),
    call(libc::SYS_ioctl, "ioctl", descriptor).when(When::Equals(1, libc::FS_IOC_SETFLAGS as u32)),
    call(libc::SYS_ioctl, "ioctl", descriptor).when(When::Equals(1, FS_IOC_FSSETXATTR)),
    call(libc::SYS_execve, "exec", |a| Request::Exec(file(a[0]))),
    call(libc::SYS_execveat, "exec", |a| Request::Exec(at(a[0], a[1], a[4]))),
    call(libc::SYS_bind, "bind", |a| Request::Bind(a[0] as i32, Span(a[1], a[2]))),
    call(libc::SYS_connect, "connect", |a| Request::Connect(a[0] as i32, Span(a[1], a[2]))),
    call(libc::SYS_sendto, "send", |a| send(a, Sent::Bytes { bytes: Span(a[1], a[2]), to: Span(a[4], a[5]) })),
    call(libc::SYS_sendmsg, "send", |a| send(a, Sent::Messages(Span(a[1], 1)))),
    call(libc::SYS_sendmmsg, "send", |a| send(a, Sent::Messages(Span(a[1], a[2])))),
    call(libc::SYS_write, "send", |a| send(a, Sent::Bytes { bytes: Span(a[1], a[2]), to: Span(0, 0) }))
        .when(When::Egress),
    call(libc::SYS_writev, "send", |a| send(a, Sent::Vectors(Span(a[1], a[2])))).when(When::Egress),
    call(libc::SYS_sched_getaffinity, "sched_getaffinity", |_| Request::Affinity),
    call(libc::SYS_sched_setaffinity, "sched_setaffinity", |_| Request::Affinity),
    // As on a kernel without io_uring, where programs fall back on plain calls.
    call(libc::SYS_io_uring_setup, "io_uring_setup", |_| {
        Request::Dispensable(-i64::from(libc::ENOSYS), "asks for io_uring")
    }),
    // The memory of a process that is not dumpable is closed to its tracer.
    call(libc::SYS_prctl, "prctl", |a| match a[1] {
        0 => Request::Dispensable(0, "asks not to be dumpable"),
        1 => Request::Foregone(0),
        _ => Request::Foregone(-i64::from(libc::EINVAL)),
    })
    .when(When::Equals(0, libc::PR_SET_DUMPABLE as u32)),
    call(libc::SYS_ptrace, "ptrace", |_| Opaque("uses ptrace")),
    call(libc::SYS_clone, "clone", |_| Opaque("starts an untraceable process"))
        .when(When::HasBit(0, libc::CLONE_UNTRACED as u32)),
    call(libc::SYS_open_by_handle_at, "open_by_handle_at", |_| Opaque("opens files by handle")),
    call(libc::SYS_mount, "mount", mounts),
    call(libc::SYS_umount2, "umount", mounts),
    call(libc::SYS_move_mount, "move_mount", mounts),
    call(libc::SYS_mount_setattr, "mount_setattr", mounts),
    call(libc::SYS_fsconfig, "fsconfig", mounts),
    call(libc::SYS_pivot_root, "pivot_root", mounts),
];

#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[TracedSyscall] = &[
    call(libc::SYS_open, "open", |a| Request::Open(file(a[0]), a[1] as i32)).when(When::Writing(1)),
    call(libc::SYS_creat, "open", |a| Request::Open(file(a[0]), libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC)),
    call(libc::SYS_stat, "stat", |a| Look(file(a[0]))).when(When::Launcher),
    call(libc::SYS_lstat, "stat", |a| Look(entry(a[0]))).when(When::Launcher),
    call(libc::SYS_access, "access", |a| Look(file(a[0]))).when(When::Launcher),
    call(libc::SYS_readlink, "readlink", |a| Look(entry(a[0]))).when(When::Launcher),
    call(libc::SYS_mkdir, "mkdir", |a| Make(entry(a[0]))),
    call(libc::SYS_mknod, "mknod", |a| Make(entry(a[0]))),
    call(libc::SYS_symlink, "symlink", |a| Make(entry(a[1]))),
    call(libc::SYS_unlink, "unlink", |a| Change(entry(a[0]))),
    call(libc::SYS_rmdir, "rmdir", |a| Change(entry(a[0]))),
    call(libc::SYS_rename, "rename", |a| Move(entry(a[0]), entry(a[1]))),
    call(libc::SYS_link, "link", |a| Move(entry(a[0]), entry(a[1]))),
    call(libc::SYS_chmod, "chmod", |a| Change(file(a[0]))),
    call(libc::SYS_chown, "chown", |a| Change(file(a[0]))),
    call(libc::SYS_lchown, "chown", |a| Change(entry(a[0]))),
    call(libc::SYS_utime, "utimes", |a| Change(file(a[0]))),
    call(libc::SYS_utimes, "utimes", |a| Change(file(a[0]))),
    call(libc::SYS_futimesat, "utimes", |a| Change(at(a[0], a[1], 0))),
];
#[cfg(target_arch = "aarch64")]
const OLDER_CALLS: &[TracedSyscall] = &[];

fn rename_at(arguments: [u64; 6]) -> Request {
    Move(entry_at(arguments[0], arguments[1]), entry_at(arguments[2], arguments[3]))
}

fn send(arguments: [u64; 6], sent: Sent) -> Request {
    Request::Send(arguments[0] as i32, sent)
}

pub(super) fn all() -> impl Iterator<Item = &'static TracedSyscall> {
    CALLS.iter().chain(OLDER_CALLS)
}
