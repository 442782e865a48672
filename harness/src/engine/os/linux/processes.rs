//! The process table, from /proc.

use std::path::PathBuf;
use std::{fs, io};

use procfs::FromRead;
use procfs::process::{Stat, StatFlags};

use crate::engine::os::{Process, State};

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
    stat(pid).map(|stat| row(pid, stat))
}

/// [`process`] and [`children`] at once, which saves listing the threads of a process that has only one.
pub(crate) fn family(pid: i32) -> (Option<Process>, Vec<i32>) {
    let stat = stat(pid);
    let is_single = stat.as_ref().is_some_and(|stat| stat.num_threads == 1);
    let children = if is_single { children_of([format!("/proc/{pid}/task/{pid}").into()]) } else { children(pid) };
    (stat.map(|stat| row(pid, stat)), children.unwrap_or_default())
}

fn stat(pid: i32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok()
}

fn row(pid: i32, stat: Stat) -> Process {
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
    Process { pid, start, parent, group, session, name, state }
}

pub(crate) fn all_pids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The children of `pid`, without a scan of the whole table. `None` if the kernel does not list them.
pub(crate) fn children(pid: i32) -> Option<Vec<i32>> {
    children_of(fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten().map(|thread| thread.path()))
}

fn children_of(threads: impl IntoIterator<Item = PathBuf>) -> Option<Vec<i32>> {
    let read = |thread: PathBuf| fs::read_to_string(thread.join("children")).ok();
    let lists: Vec<_> = threads.into_iter().filter_map(read).collect();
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
    vec![
        ("priority", format!("{:?}", stat(pid).map(|stat| (stat.nice, stat.policy)))),
        ("processor affinity", status_field(pid, "Cpus_allowed").unwrap_or_default()),
        ("tracer", status_field(pid, "TracerPid").unwrap_or_default()),
        ("resource limits", file("limits")),
        ("out-of-memory score", file("oom_score_adj")),
    ]
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_family_has_the_children_of_an_only_thread_and_of_a_further_one() {
        let look = || {
            let mut command = Command::new("sh");
            command.args(["-c", "sh -c 'echo $$; read line'; true"]).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut shell = command.spawn().unwrap();
            let inner = BufReader::new(shell.stdout.take().unwrap()).lines().next().unwrap().unwrap();
            let pid = shell.id() as i32;
            let (own, (row, children)) = (family(std::process::id() as i32).1, family(pid));
            shell.wait().unwrap();
            assert!(own.contains(&pid));
            assert_eq!((row.unwrap().pid, children), (pid, vec![inner.parse().unwrap()]));
        };
        std::thread::spawn(look).join().unwrap();
    }
}
