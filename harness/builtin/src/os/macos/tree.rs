//! Follows a session's processes by polling the process table. One that starts a session of its own and loses its
//! parent between two polls is missed.

use std::collections::HashSet;
use std::mem::MaybeUninit;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};

const PATIENCE: Duration = Duration::from_millis(500);
/// macOS gives out no pid above 99,999.
const MAX_PROCESSES: usize = 100_000;

/// A pid and a start time, which tells a process from a later one with the same number.
type Identity = (Pid, u64);

pub(super) struct Tree {
    session: Pid,
    members: HashSet<Identity>,
}

impl Tree {
    pub(super) fn of_session(session: Pid) -> Self {
        Self { session, members: HashSet::new() }
    }

    /// Keeps the members that still run, and adds the session's processes and all their children.
    pub(super) fn refresh(&mut self) {
        let (mut found, mut rest): (Vec<_>, Vec<_>) = running()
            .filter(|&((pid, _), _)| pid != Pid::this())
            .partition(|(process, _)| self.members.contains(process) || getsid(Some(process.0)) == Ok(self.session));
        self.members.clear();
        while let Some((member, _)) = found.pop() {
            found.extend(rest.extract_if(.., |(_, parent)| *parent == member.0));
            self.members.insert(member);
        }
    }

    pub(super) fn end(mut self) {
        let start = Instant::now();
        self.refresh();
        while !self.members.is_empty() && start.elapsed() < PATIENCE {
            for &(pid, _) in &self.members {
                let _ = kill(pid, Signal::SIGKILL);
            }
            thread::sleep(Duration::from_millis(1));
            self.refresh();
        }
    }
}

/// Every process that is not a zombie, with its parent.
fn running() -> impl Iterator<Item = (Identity, Pid)> {
    let mut pids: Vec<libc::pid_t> = vec![0; MAX_PROCESSES];
    // SAFETY: the size given is the buffer's size in bytes.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as libc::c_int) };
    pids.truncate(count.max(0) as usize);
    pids.into_iter().filter(|&pid| pid > 1).filter_map(describe)
}

fn describe(pid: libc::pid_t) -> Option<(Identity, Pid)> {
    let mut info = MaybeUninit::<libc::proc_bsdinfo>::uninit();
    let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    // SAFETY: the size given is the buffer's, and the buffer is read only if the call filled all of it.
    let info = unsafe {
        let filled = libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size);
        (filled == size).then(|| info.assume_init())
    }?;
    let start = info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec;
    Some(((Pid::from_raw(pid), start), Pid::from_raw(info.pbi_ppid as libc::pid_t)))
}
