//! Single system calls with harmless arguments, under the names by which a seccomp filter knows them.
//!
//! A call goes through the C library where that has a fallback which real programs get too.

use std::fs::File;
use std::io::Write;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::ptr::{null, null_mut};

use libc::{AT_FDCWD, c_int, c_long, syscall};
use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};

use crate::probe::actor::{Done, Failure};
use crate::probe::call::{c_text, descriptor, done, value};
use crate::probe::life::split;
use crate::probe::os::exit_now;

/// Room for whatever one of these calls fills in, aligned for any structure.
type Room = [u64; 128];
const ROOM: usize = size_of::<Room>();
const PAGE: usize = 1 << 16;
/// A number that the probe and its cases leave free.
const SPARE: c_int = 20;
const BRIEF: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 1_000_000 };
/// The lowest level of the ordinary class of disk priorities.
const LOW_DISK_PRIORITY: c_int = 2 << 13 | 7;

fn unknown(call: &str) -> Failure {
    Failure::Unable(format!("unknown call `{call}`"))
}

/// For functions that set no errno, because they return the error or are thought never to fail.
fn status(error: c_int) -> Done {
    if error == 0 { Ok(()) } else { Err(Errno::from_raw(error.abs()).into()) }
}

/// For a call that is meant to end in `expected`, or that programs do without if it ends so.
fn tolerating(expected: Errno, returned: impl Into<i64>) -> Done {
    match Errno::result(returned.into()) {
        Err(error) if error != expected => Err(error.into()),
        _ => Ok(()),
    }
}

pub(crate) fn use_process(call: &str) -> Done {
    let mut room: Room = [0; _];
    let out = room.as_mut_ptr();
    // SAFETY: each call takes no pointer, or ones into `room`, which is larger than anything that it fills in.
    unsafe {
        let plain = |number: c_long| done(syscall(number, 0, 0));
        let (user, group, clock) = (libc::geteuid(), libc::getegid(), libc::CLOCK_PROCESS_CPUTIME_ID);
        let processors = || done(libc::sched_getaffinity(0, ROOM, out.cast()));
        let page = || value(libc::mmap(null_mut(), PAGE, 0, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0) as i64);
        match call {
            "getpid" => plain(libc::SYS_getpid),
            "getppid" => plain(libc::SYS_getppid),
            "gettid" => plain(libc::SYS_gettid),
            "getuid" => plain(libc::SYS_getuid),
            "geteuid" => plain(libc::SYS_geteuid),
            "getgid" => plain(libc::SYS_getgid),
            "getegid" => plain(libc::SYS_getegid),
            "getgroups" => plain(libc::SYS_getgroups),
            "getpgid" => plain(libc::SYS_getpgid),
            "getsid" => plain(libc::SYS_getsid),
            "getpriority" => plain(libc::SYS_getpriority),
            "sched_yield" => plain(libc::SYS_sched_yield),
            "getpgrp" => status(libc::getpgrp().min(0)),
            "getresuid" => done(libc::getresuid(out.cast(), out.cast(), out.cast())),
            "getresgid" => done(libc::getresgid(out.cast(), out.cast(), out.cast())),
            "setresuid" => done(libc::setresuid(!0, user, !0)),
            "setresgid" => done(libc::setresgid(!0, group, !0)),
            "setuid" => done(libc::setuid(user)),
            "setgid" => done(libc::setgid(group)),
            "ioprio_set" => done(syscall(libc::SYS_ioprio_set, 1, 0, LOW_DISK_PRIORITY)),
            "sched_getaffinity" => processors(),
            "sched_setaffinity" => processors().and_then(|()| done(libc::sched_setaffinity(0, ROOM, out.cast()))),
            "times" => done(syscall(libc::SYS_times, out)),
            "sysinfo" => done(libc::sysinfo(out.cast())),
            "clock_gettime" => done(libc::clock_gettime(clock, out.cast())),
            "clock_getres" => done(libc::clock_getres(clock, out.cast())),
            "clock_nanosleep" => status(libc::clock_nanosleep(libc::CLOCK_MONOTONIC, 0, &BRIEF, null_mut())),
            "umask" => done(syscall(libc::SYS_umask, value(syscall(libc::SYS_umask, 0o077))?)),
            "waitid" => {
                let Some(child) = split()? else { exit_now(0) };
                done(libc::waitid(libc::P_PID, child.as_raw() as _, out.cast(), libc::WEXITED))
            }
            "exit_group" => {
                let Some(child) = split()? else {
                    syscall(libc::SYS_exit_group, 0);
                    exit_now(Errno::last_raw())
                };
                let mut ended = 0;
                done(libc::waitpid(child.as_raw(), &raw mut ended, 0))?;
                status(if libc::WIFEXITED(ended) { libc::WEXITSTATUS(ended) } else { libc::EPERM })
            }
            "munmap" => done(syscall(libc::SYS_munmap, page()?, PAGE)),
            "mremap" => done(syscall(libc::SYS_mremap, page()?, PAGE, 2 * PAGE, libc::MREMAP_MAYMOVE)),
            "madvise" => [libc::MADV_DONTNEED, libc::MADV_SEQUENTIAL]
                .into_iter()
                .try_for_each(|advice| done(syscall(libc::SYS_madvise, page()?, PAGE, advice))),
            _ => Err(unknown(call)),
        }
    }
}

/// SIGALRM stays caught. On Linux another timer bounds the probe's life.
pub(crate) fn use_signal(call: &str) -> Done {
    extern "C" fn catch(_: c_int) {}
    let (mut room, alarm): (Room, _) = ([0; _], SigSet::from(Signal::SIGALRM));
    let out = room.as_mut_ptr();
    // SAFETY: the handler does nothing, and each pointer is null or leads to a value that outlives its call.
    unsafe {
        sigaction(Signal::SIGALRM, &SigAction::new(SigHandler::Handler(catch), SaFlags::empty(), SigSet::empty()))?;
        let tick = |tv_usec| {
            let every = libc::timeval { tv_sec: 0, tv_usec };
            done(libc::setitimer(
                libc::ITIMER_REAL,
                &libc::itimerval { it_interval: every, it_value: every },
                null_mut(),
            ))
        };
        let woken = |wait: &dyn Fn() -> c_int| {
            tick(5000)?;
            tolerating(Errno::EINTR, wait()).and(tick(0))
        };
        match call {
            "alarm" => status(libc::alarm(0).cast_signed().min(0)),
            "getitimer" => done(libc::getitimer(libc::ITIMER_REAL, out.cast())),
            "timer_create" => {
                let (mut timer, never) = (null_mut(), zeroed());
                done(libc::timer_create(libc::CLOCK_MONOTONIC, null_mut(), &raw mut timer))?;
                done(libc::timer_settime(timer, 0, &raw const never, null_mut()))
            }
            "pause" => woken(&|| libc::pause()),
            "rt_sigsuspend" => woken(&|| libc::sigsuspend(SigSet::empty().as_ref())),
            "rt_sigpending" => done(libc::sigpending(out.cast())),
            "rt_sigtimedwait" => tolerating(Errno::EAGAIN, libc::sigtimedwait(alarm.as_ref(), null_mut(), &BRIEF)),
            "tgkill" => Ok(raise(Signal::SIGALRM)?),
            "signalfd4" => descriptor(libc::signalfd(-1, alarm.as_ref(), 0)).map(drop),
            _ => Err(unknown(call)),
        }
    }
}

pub(crate) fn use_file(path: &str, call: &str) -> Done {
    let (name, file, mut room): (_, _, Room) =
        (c_text(path)?, File::options().read(true).write(true).open(path)?, [0; _]);
    let (name, file, out) = (name.as_ptr(), file.as_raw_fd(), room.as_mut_ptr());
    let (piece, unset) = (libc::iovec { iov_base: out.cast(), iov_len: 1 }, c"user.unset".as_ptr());
    // SAFETY: the name is a C string, `room` is larger than anything filled in, and new descriptors have no owner.
    unsafe {
        let lock = libc::flock { l_type: libc::F_WRLCK as _, ..zeroed() };
        let copy = |returned: c_int| descriptor(returned).map(drop);
        // A file system may have no attributes, and this file has none.
        let attributes = |returned: isize| {
            tolerating(Errno::ENODATA, returned as i64).or_else(|_| tolerating(Errno::EOPNOTSUPP, returned as i64))
        };
        match call {
            #[cfg(target_arch = "x86_64")]
            "stat" => done(syscall(libc::SYS_stat, name, out)).and(done(syscall(libc::SYS_lstat, name, out))),
            #[cfg(not(target_arch = "x86_64"))]
            "stat" => done(libc::stat(name, out.cast())),
            "newfstatat" => done(libc::fstatat(AT_FDCWD, name, out.cast(), 0)),
            "fstat" => done(syscall(libc::SYS_fstat, file, out)),
            "statx" => tolerating(Errno::ENOSYS, syscall(libc::SYS_statx, AT_FDCWD, name, 0, 0x7ff, out)),
            "fstatfs" => done(libc::fstatfs(file, out.cast())),
            "access" => done(libc::access(name, libc::R_OK | libc::W_OK)),
            "faccessat2" => done(libc::faccessat(AT_FDCWD, name, libc::W_OK, libc::AT_EACCESS)),
            "listxattr" => attributes(libc::listxattr(name, null_mut(), 0)),
            "llistxattr" => attributes(libc::llistxattr(name, null_mut(), 0)),
            "flistxattr" => attributes(libc::flistxattr(file, null_mut(), 0)),
            "lgetxattr" => attributes(libc::lgetxattr(name, unset, null_mut(), 0)),
            "fgetxattr" => attributes(libc::fgetxattr(file, unset, null_mut(), 0)),
            "lseek" => done(libc::lseek(file, 0, libc::SEEK_END)),
            "pread64" => done(libc::pread(file, out.cast(), 1, 1) as i64),
            "readv" => done(libc::readv(file, &piece, 1) as i64),
            "preadv2" => done(libc::preadv(file, &piece, 1, 1) as i64)
                .and_then(|()| done(libc::preadv2(file, &piece, 1, 1, 0) as i64)),
            "pwritev2" => done(libc::pwritev(file, &piece, 1, 1) as i64)
                .and_then(|()| done(libc::pwritev2(file, &piece, 1, 1, 0) as i64)),
            "fadvise64" => status(libc::posix_fadvise(file, 0, 0, libc::POSIX_FADV_SEQUENTIAL)),
            "dup" => copy(libc::dup(file)),
            "dup2" => copy(libc::dup2(file, SPARE)),
            "dup3" => copy(libc::dup3(file, SPARE, libc::O_CLOEXEC)),
            "F_DUPFD" => copy(libc::fcntl(file, libc::F_DUPFD, SPARE)),
            "F_DUPFD_CLOEXEC" => copy(libc::fcntl(file, libc::F_DUPFD_CLOEXEC, SPARE)),
            "F_SETFD" => done(libc::fcntl(file, libc::F_SETFD, value(libc::fcntl(file, libc::F_GETFD))?)),
            "F_SETFL" => done(libc::fcntl(file, libc::F_SETFL, value(libc::fcntl(file, libc::F_GETFL))?)),
            "F_GETLK" => done(libc::fcntl(file, libc::F_GETLK, &mut { lock })),
            "F_SETLKW" => done(libc::fcntl(file, libc::F_SETLKW, &lock)),
            "FIOCLEX" => done(libc::ioctl(file, libc::FIOCLEX)),
            "FIONCLEX" => done(libc::ioctl(file, libc::FIONCLEX)),
            "FIONBIO" => done(libc::ioctl(file, libc::FIONBIO, out)),
            "FIONREAD" => done(libc::ioctl(file, libc::FIONREAD, out)),
            _ => Err(unknown(call)),
        }
    }
}

pub(crate) fn use_names(old: &str, new: &str, call: &str) -> Done {
    let (old, new) = (c_text(old)?, c_text(new)?);
    // SAFETY: both names are C strings.
    done(unsafe {
        match call {
            "link" => libc::link(old.as_ptr(), new.as_ptr()),
            "symlinkat" => libc::symlinkat(old.as_ptr(), AT_FDCWD, new.as_ptr()),
            _ => libc::renameat(AT_FDCWD, old.as_ptr(), AT_FDCWD, new.as_ptr()),
        }
    })
}

pub(crate) fn use_link(path: &str, call: &str) -> Done {
    let target = if call == "readlink" {
        nix::fcntl::readlink(path)
    } else {
        nix::fcntl::readlinkat(nix::fcntl::AT_FDCWD, path)
    };
    Ok(target.map(drop)?)
}

/// No socket here is bound, and only a pair is connected.
pub(crate) fn use_socket(call: &str) -> Done {
    let (mut room, mut length): (Room, libc::socklen_t) = ([0; _], 128);
    let (out, length) = (room.as_mut_ptr(), &raw mut length);
    let (pair, mut other) = UnixStream::pair()?;
    other.write_all(b"!")?;
    let pair = pair.as_raw_fd();
    // SAFETY: each pointer is null or leads to a value that outlives its call and is as long as the call is told.
    unsafe {
        let socket = |family| descriptor(libc::socket(family, libc::SOCK_STREAM, 0));
        let get = |option| done(libc::getsockopt(pair, libc::SOL_SOCKET, option, out.cast(), length));
        let set =
            |family, level, option| done(libc::setsockopt(socket(family)?.as_raw_fd(), level, option, out.cast(), 4));
        match call {
            "getpeername" => done(libc::getpeername(pair, out.cast(), length)),
            "sendto" => done(libc::send(pair, out.cast(), 1, 0) as i64),
            "recvfrom" => done(libc::recv(pair, out.cast(), 1, libc::MSG_DONTWAIT) as i64),
            "shutdown" => done(libc::shutdown(pair, libc::SHUT_WR)),
            "ppoll" => done(libc::ppoll(null_mut(), 0, &BRIEF, null())),
            "epoll_pwait" => {
                done(libc::epoll_pwait(descriptor(libc::epoll_create1(0))?.as_raw_fd(), out.cast(), 1, 0, null()))
            }
            // A socket's file system has nothing to flush, so this never waits for the host's disk.
            "syncfs" => done(libc::syncfs(pair)),
            "SO_TYPE" => get(libc::SO_TYPE),
            "SO_ERROR" => get(libc::SO_ERROR),
            "SO_REUSEADDR" => set(libc::AF_INET, libc::SOL_SOCKET, libc::SO_REUSEADDR),
            "SO_REUSEPORT" => set(libc::AF_INET, libc::SOL_SOCKET, libc::SO_REUSEPORT),
            "SO_KEEPALIVE" => set(libc::AF_INET, libc::SOL_SOCKET, libc::SO_KEEPALIVE),
            "TCP_NODELAY" => set(libc::AF_INET, libc::IPPROTO_TCP, libc::TCP_NODELAY),
            "IPV6_V6ONLY" => set(libc::AF_INET6, libc::IPPROTO_IPV6, libc::IPV6_V6ONLY),
            "AF_NETLINK" => Ok(nix::ifaddrs::getifaddrs().map(drop)?),
            "AF_VSOCK" => socket(libc::AF_VSOCK).map(drop),
            _ => Err(unknown(call)),
        }
    }
}

pub(crate) fn use_terminal(call: &str) -> Done {
    let mut room: Room = [0; _];
    let pair = nix::pty::openpty(None, None)?;
    // The master stays open: closing it would hang up on a process that has made this its terminal.
    let (master, terminal, out) = (pair.master.into_raw_fd(), pair.slave.as_raw_fd(), room.as_mut_ptr());
    // SAFETY: `room` is larger than anything that these calls read or fill in.
    unsafe {
        match call {
            "TIOCGWINSZ" => done(libc::ioctl(terminal, libc::TIOCGWINSZ, out)),
            "TIOCSWINSZ" => done(libc::ioctl(terminal, libc::TIOCSWINSZ, out)),
            "TIOCGPTN" => done(libc::ioctl(master, libc::TIOCGPTN, out)),
            "TCSBRK" => done(libc::tcdrain(terminal)),
            "TCSADRAIN" => {
                done(libc::tcgetattr(terminal, out.cast()))?;
                [libc::TCSADRAIN, libc::TCSAFLUSH]
                    .into_iter()
                    .try_for_each(|when| done(libc::tcsetattr(terminal, when, out.cast())))
            }
            _ => {
                done(libc::ioctl(terminal, libc::TIOCSCTTY, 0))?;
                // From here on, that name means the terminal just made and never the user's.
                let own = File::options().write(true).open("/dev/tty")?;
                Ok(nix::unistd::tcsetpgrp(&own, nix::unistd::tcgetpgrp(&own)?)?)
            }
        }
    }
}
