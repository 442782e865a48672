//! The process table, as `/proc` shows it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::unistd::Pid;

#[derive(Debug, PartialEq)]
pub(super) struct Process {
    pub(super) pid: Pid,
    pub(super) parent: Pid,
    /// With the pid, this tells a process from a later one that was given the same number.
    pub(super) start: u64,
    pub(super) threads: u64,
    pub(super) own_ticks: u64,
    /// The CPU time of the children that it has waited for.
    pub(super) reaped_ticks: u64,
}

impl Process {
    pub(super) fn parse(stat: &[u8]) -> Option<Self> {
        // The name between the brackets is the process's own choice, and may hold anything.
        let stat = String::from_utf8_lossy(stat);
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        // Numbered as in proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            pid: Pid::from_raw(stat.split_once(' ')?.0.parse().ok()?),
            parent: Pid::from_raw(field(4)?.try_into().ok()?),
            start: field(22)?,
            threads: field(20)?,
            own_ticks: field(14)? + field(15)?,
            reaped_ticks: field(16)? + field(17)?,
        })
    }

    /// The `/proc` folders of its threads. Memory and files are read there, since the main thread may have ended.
    pub(super) fn tasks(&self) -> io::Result<Vec<PathBuf>> {
        Ok(unless_gone(entries(format!("/proc/{}/task", self.pid).as_ref()))?.unwrap_or_default())
    }
}

pub(super) fn pids() -> io::Result<Vec<Pid>> {
    let pid = |folder: &PathBuf| folder.file_name()?.to_str()?.parse().ok().map(Pid::from_raw);
    Ok(entries("/proc".as_ref())?.iter().filter_map(pid).collect())
}

/// Every process that this one can see.
pub(super) fn all() -> io::Result<Vec<Process>> {
    let mut processes = Vec::new();
    for pid in pids()? {
        match unless_gone(fs::read(format!("/proc/{pid}/stat"))) {
            Ok(stat) => processes.extend(stat.as_deref().and_then(Process::parse)),
            // Another user's, on a host that hides them.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            Err(error) => return Err(error),
        }
    }
    Ok(processes)
}

/// The descendants of this process, parents first.
pub(super) fn descendants() -> io::Result<Vec<Process>> {
    let mut children: HashMap<Pid, Vec<Process>> = HashMap::new();
    for process in all()? {
        children.entry(process.parent).or_default().push(process);
    }
    let mut found = children.remove(&Pid::this()).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(&parent.pid).unwrap_or_default());
        next += 1;
    }
    Ok(found)
}

/// The children of this process's main thread, which is also the one that adopts orphans.
pub(super) fn children() -> Vec<Pid> {
    match fs::read_to_string("/proc/thread-self/children") {
        Ok(list) => list.split_whitespace().filter_map(|pid| pid.parse().ok()).map(Pid::from_raw).collect(),
        Err(_) => all().into_iter().flatten().filter(|p| p.parent == Pid::this()).map(|p| p.pid).collect(),
    }
}

pub(super) fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// `None` if the process or the descriptor has gone since it was listed.
pub(super) fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH)) => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pose_as_other_fields() {
        let stat = b"7 (\xff) S 9 9) R 3 7 7 0 -1 0 0 0 0 0 10 20 300 400 20 0 5 0 999 0 0";
        let (pid, parent) = (Pid::from_raw(7), Pid::from_raw(3));
        let expected = Process { pid, parent, start: 999, threads: 5, own_ticks: 30, reaped_ticks: 700 };
        assert_eq!(Process::parse(stat), Some(expected));
    }
}
