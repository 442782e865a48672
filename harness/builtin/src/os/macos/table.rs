//! The process table, as libproc shows it.

use std::mem::MaybeUninit;

use nix::unistd::Pid;

use crate::os::tracker::Running;

/// macOS gives out no pid above 99,999.
const MAX_PROCESSES: usize = 100_000;

pub(in crate::os) fn pids() -> Vec<Pid> {
    let mut pids: Vec<libc::pid_t> = vec![0; MAX_PROCESSES];
    // SAFETY: the size given is the buffer's size in bytes.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as libc::c_int) };
    pids[..count.max(0) as usize].iter().copied().map(Pid::from_raw).collect()
}

/// Nothing for a zombie, and for another user's process. A sandbox cannot start a setuid program.
pub(in crate::os) fn running(pid: Pid) -> Option<Running> {
    let mut info = MaybeUninit::<libc::proc_bsdinfo>::uninit();
    let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    // SAFETY: the size given is the buffer's, and the buffer is read only if the call filled all of it.
    let info = unsafe {
        let filled = libc::proc_pidinfo(pid.as_raw(), libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size);
        (filled == size).then(|| info.assume_init())
    }?;
    let start = info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec;
    Some(Running { pid, start, parent: Pid::from_raw(info.pbi_ppid as libc::pid_t) })
}
