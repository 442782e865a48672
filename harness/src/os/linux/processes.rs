//! The process table, from /proc.

use std::{fs, io};

use procfs::FromRead;
use procfs::process::{Stat, StatFlags};

use crate::os::{Process, State};

/// Makes this process the parent of every descendant that is orphaned, and says whether that worked.
pub(crate) fn adopt_orphans() -> bool {
    nix::sys::prctl::set_child_subreaper(true).is_ok()
}

/// Sets whether root keeps its capabilities while its effective id is another user's.
pub(crate) fn keep_privileges_across_ids(keep: bool) -> io::Result<()> {
    let bits = if keep { libc::SECBIT_NO_SETUID_FIXUP } else { 0 };
    // SAFETY: the call takes one integer and touches no memory.
    Ok(nix::errno::Errno::result(unsafe { libc::prctl(libc::PR_SET_SECUREBITS, bits as libc::c_ulong) }).map(drop)?)
}

pub(crate) fn process(pid: i32) -> Option<Process> {
    let stat = Stat::from_file(format!("/proc/{pid}/stat")).ok()?;
    let killed = stat.signal & 1 << (libc::SIGKILL - 1) != 0;
    let state = match stat.state {
        'Z' | 'X' if stat.num_threads > 1 => State::Idle,
        'Z' | 'X' => State::Zombie,
        _ if killed || stat.flags & StatFlags::PF_EXITING.bits() != 0 => State::Dying,
        'R' | 'D' => State::Busy,
        'T' | 't' => State::Stopped,
        _ => State::Idle,
    };
    let Stat { starttime: start, ppid: parent, pgrp: group, session, comm: name, .. } = stat;
    Some(Process { pid, start, parent, group, session, name, state })
}

pub(crate) fn all_pids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The children of `pid`, without a scan of the whole table. `None` if the kernel does not list them.
pub(crate) fn children(pid: i32) -> Option<Vec<i32>> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
    let lists: Vec<_> = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    let pids = lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|pid| pid.parse().ok());
    (!lists.is_empty()).then(|| pids.collect())
}

/// The value of one line of the process's status.
pub(crate) fn status_field(pid: i32, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().to_owned()))
}

/// What another process could alter about this one, by name.
pub(crate) fn settings(pid: i32) -> Vec<(&'static str, String)> {
    let file = |name: &str| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
    let stat = Stat::from_file(format!("/proc/{pid}/stat")).ok();
    vec![
        ("priority", format!("{:?}", stat.map(|stat| (stat.nice, stat.policy)))),
        ("processor affinity", status_field(pid, "Cpus_allowed").unwrap_or_default()),
        ("tracer", status_field(pid, "TracerPid").unwrap_or_default()),
        ("resource limits", file("limits")),
        ("out-of-memory score", file("oom_score_adj")),
    ]
}
