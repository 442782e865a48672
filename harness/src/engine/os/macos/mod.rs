//! macOS. It has no subreaper, no /proc and no network namespaces, so the census polls the process table.

mod attributes;
mod mark;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::SocketAddr;

pub(crate) use attributes::attributes;
pub(crate) use mark::{mark_descendants, marked_by};

use super::trace::{Rules, Trace};
use super::{Process, State};

/// Where the user's cache lies below the home, unless XDG_CACHE_HOME says otherwise.
pub(crate) const CACHE_FOLDER: &str = "Library/Caches";

/// From <sys/proc_info.h>.
const PROC_FLAG_TRACED: u32 = 2;
const PROC_FLAG_INEXIT: u32 = 4;

pub(crate) fn trace_self(_: &Rules, _: &(dyn Fn(&Trace) + Sync)) -> io::Result<i32> {
    Err(io::Error::new(ErrorKind::Unsupported, "macOS does not let an ordinary user trace system calls"))
}

/// No binary is static here.
pub(crate) fn keep_lookups_built_in() {}

/// APFS has no such hint.
pub(crate) fn spread_subfolders(_: &std::fs::File) {}

pub(crate) fn adopt_orphans() -> bool {
    false
}

pub(crate) fn keep_privileges_across_ids(_: bool) -> io::Result<()> {
    Err(io::Error::new(ErrorKind::Unsupported, "on macOS root's rights go with its id; run as an ordinary user"))
}

/// The caller falls back on a fork.
pub(crate) fn spawn_session(_: &[String], _: &BTreeMap<String, String>, _: [BorrowedFd<'_>; 3]) -> io::Result<i32> {
    Err(ErrorKind::Unsupported.into())
}

fn bsd_info(pid: i32) -> Option<libc::proc_bsdinfo> {
    let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    // SAFETY: the struct is plain data, and the call writes at most `size` bytes into it.
    unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        // Zombies are found only if the third argument is not zero.
        (libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 1, (&raw mut info).cast(), size) == size).then_some(info)
    }
}

pub(crate) fn process(pid: i32) -> Option<Process> {
    let info = bsd_info(pid)?;
    let name: Vec<u8> = info.pbi_comm.iter().take_while(|c| **c != 0).map(|c| *c as u8).collect();
    Some(Process {
        pid,
        start: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        parent: info.pbi_ppid as i32,
        group: info.pbi_pgid as i32,
        session: nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(pid))).map_or(0, nix::unistd::Pid::as_raw),
        name: String::from_utf8_lossy(&name).into_owned(),
        // The table calls every live process running, whatever its threads are doing.
        state: match info.pbi_status {
            libc::SZOMB => State::Zombie,
            _ if info.pbi_flags & PROC_FLAG_INEXIT != 0 => State::Dying,
            libc::SSTOP => State::Stopped,
            libc::SIDL => State::Busy,
            _ => State::Idle,
        },
    })
}

pub(crate) fn all_pids() -> Vec<i32> {
    // SAFETY: with no buffer the call only counts.
    let count = unsafe { libc::proc_listallpids(std::ptr::null_mut(), 0) };
    let mut pids = vec![0_i32; usize::try_from(count).unwrap_or(0) + 256];
    // SAFETY: the call writes at most the given number of bytes, and returns the number of ids.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as libc::c_int) };
    pids.truncate(usize::try_from(count).unwrap_or(0));
    pids
}

/// The caller falls back on the whole table, which it needs here anyway.
pub(crate) fn children(_: i32) -> Option<Vec<i32>> {
    None
}

pub(crate) fn family(pid: i32) -> (Option<Process>, Vec<i32>) {
    (process(pid), Vec::new())
}

pub(crate) fn status_field(_: i32, _: &str) -> Option<String> {
    None
}

pub(crate) fn descriptors(pid: i32) -> Option<u64> {
    let entry = size_of::<libc::proc_fdinfo>();
    // SAFETY: with no buffer the call only says how large one should be.
    let room = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, std::ptr::null_mut(), 0) };
    let mut list = vec![0_u8; usize::try_from(room).ok().filter(|room| *room > 0)?];
    // SAFETY: the call writes at most `room` bytes, and returns how many.
    let filled = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, list.as_mut_ptr().cast(), room) };
    usize::try_from(filled).ok().filter(|filled| *filled > 0).map(|filled| (filled / entry) as u64)
}

fn resource_usage(pid: i32) -> Option<libc::rusage_info_v0> {
    // SAFETY: the struct is plain data, and of the version that the call is asked for.
    unsafe {
        let mut usage: libc::rusage_info_v0 = std::mem::zeroed();
        (libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V0, (&raw mut usage).cast()) == 0).then_some(usage)
    }
}

/// The bytes of memory that no file backs, be they resident or compressed.
pub(crate) fn own_memory(pid: i32) -> Option<u64> {
    Some(resource_usage(pid)?.ri_phys_footprint)
}

pub(crate) fn resident_memory(pid: i32) -> Option<u64> {
    Some(resource_usage(pid)?.ri_resident_size)
}

/// What another process could alter about this one, by name.
pub(crate) fn settings(pid: i32) -> Vec<(&'static str, String)> {
    let Some(info) = bsd_info(pid) else { return Vec::new() };
    vec![("priority", info.pbi_nice.to_string()), ("tracer", (info.pbi_flags & PROC_FLAG_TRACED).to_string())]
}

fn linux_only<T>(what: &str) -> io::Result<T> {
    Err(io::Error::new(ErrorKind::Unsupported, format!("macOS has no {what}")))
}

pub(crate) fn try_user_namespace() -> io::Result<()> {
    linux_only("user namespaces")
}

pub(crate) fn landlock_version() -> io::Result<i64> {
    linux_only("Landlock")
}

pub(crate) fn try_tracing() -> io::Result<()> {
    linux_only("tracing of system calls for an ordinary user")
}

pub(crate) fn enter_private_network(_: &[IpAddr]) -> io::Result<()> {
    linux_only("network namespaces")
}

pub(crate) fn use_only_resolver(_: IpAddr, _: &std::path::Path) -> io::Result<()> {
    linux_only("mount namespaces")
}

pub(crate) fn network_encloses(_: i32) -> bool {
    false
}

pub(crate) fn listening_ports() -> Vec<u16> {
    Vec::new()
}

pub(crate) fn packet_socket() -> io::Result<OwnedFd> {
    linux_only("packet sockets")
}

pub(crate) fn abstract_address(_: &str) -> io::Result<SocketAddr> {
    linux_only("abstract sockets")
}

pub(crate) fn mounts(_: i32) -> io::Result<Vec<super::Mount>> {
    linux_only("way for an ordinary user to see what is opened")
}

pub(crate) fn open_folder(_: &std::path::Path) -> nix::Result<nix::dir::Dir> {
    Err(nix::errno::Errno::ENOTSUP)
}

pub(crate) enum OpenWatcher {}

impl OpenWatcher {
    pub(crate) fn start(_: &[String], _: bool) -> io::Result<Self> {
        linux_only("inotify")
    }

    pub(crate) fn finish(self) -> io::Result<Vec<(usize, Option<std::ffi::OsString>)>> {
        match self {}
    }
}
