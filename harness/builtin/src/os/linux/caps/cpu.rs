//! The CPU time of a session. Each source misses something and none adds anything, so the largest is taken.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{FromRawFd, RawFd};
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::unistd::{Pid, SysconfVar, sysconf};

use crate::os::linux::process::Process;

pub(super) struct CpuMeter {
    ticks_per_second: u64,
    /// The kernel's own count over all descendants, where the host allows performance counters.
    task_clock: Option<File>,
    /// What each process had used when last seen, by pid and start time.
    seen: HashMap<(Pid, u64), u64>,
    /// The same, summed over the processes that have gone.
    departed_ticks: u64,
}

impl CpuMeter {
    /// Must be called before the payload is forked.
    pub(super) fn start() -> io::Result<Self> {
        let ticks_per_second = sysconf(SysconfVar::CLK_TCK)?.ok_or(io::ErrorKind::Unsupported)? as u64;
        Ok(Self { ticks_per_second, task_clock: open_task_clock(), seen: HashMap::new(), departed_ticks: 0 })
    }

    pub(super) fn read(&mut self, processes: &[Process]) -> io::Result<Duration> {
        Ok(self.by_parents(processes)?.max(self.by_sightings(processes)).max(self.by_task_clock()?))
    }

    /// Misses children whose parent ignores SIGCHLD: their time is credited to nobody.
    fn by_parents(&self, processes: &[Process]) -> io::Result<Duration> {
        let reaped = getrusage(UsageWho::RUSAGE_CHILDREN)?;
        let reaped = Duration::from_micros((reaped.user_time() + reaped.system_time()).num_microseconds() as u64);
        Ok(reaped + self.duration(processes.iter().map(|process| process.own_ticks + process.reaped_ticks).sum()))
    }

    /// Misses processes that come and go between two samples.
    fn by_sightings(&mut self, processes: &[Process]) -> Duration {
        let now: HashMap<_, _> = processes.iter().map(|p| ((p.pid, p.start), p.own_ticks)).collect();
        // A process can be missing from one listing while it changes parents, so its number must be free too.
        let is_gone = |pid: Pid| now.keys().any(|key| key.0 == pid) || nix::sys::signal::kill(pid, None).is_err();
        let departed = self.seen.extract_if(|key, _| !now.contains_key(key) && is_gone(key.0));
        self.departed_ticks += departed.map(|(_, ticks)| ticks).sum::<u64>();
        self.seen.extend(now);
        self.duration(self.departed_ticks + self.seen.values().sum::<u64>())
    }

    fn by_task_clock(&self) -> io::Result<Duration> {
        let mut nanoseconds = [0; 8];
        if let Some(mut clock) = self.task_clock.as_ref() {
            clock.read_exact(&mut nanoseconds)?;
        }
        Ok(Duration::from_nanos(u64::from_ne_bytes(nanoseconds)))
    }

    fn duration(&self, ticks: u64) -> Duration {
        Duration::from_millis(ticks * 1000 / self.ticks_per_second)
    }
}

/// The first version of the kernel's `perf_event_attr`.
#[repr(C)]
#[derive(Default)]
struct PerfEvent {
    kind: u32,
    size: u32,
    config: u64,
    sampling: [u64; 3],
    flags: u64,
    unused: [u64; 2],
}

/// A counter that children inherit and that starts when they exec, so that the init's own time is left out.
fn open_task_clock() -> Option<File> {
    const SOFTWARE: u32 = 1;
    const TASK_CLOCK: u64 = 1;
    const DISABLED: u64 = 1;
    const INHERIT: u64 = 1 << 1;
    // An ordinary user must ask for this. It affects sampling, and the clock counts system time all the same.
    const EXCLUDE_KERNEL: u64 = 1 << 5;
    const ENABLE_ON_EXEC: u64 = 1 << 12;
    const CLOEXEC: libc::c_ulong = 8;
    let event = PerfEvent {
        kind: SOFTWARE,
        size: size_of::<PerfEvent>() as u32,
        config: TASK_CLOCK,
        flags: DISABLED | INHERIT | EXCLUDE_KERNEL | ENABLE_ON_EXEC,
        ..PerfEvent::default()
    };
    // SAFETY: `event` is as long as it says it is, and outlives the call.
    let fd = unsafe { libc::syscall(libc::SYS_perf_event_open, &raw const event, 0, -1, -1, CLOEXEC) };
    // SAFETY: a result that is not negative is a new descriptor.
    (fd >= 0).then(|| unsafe { File::from_raw_fd(fd as RawFd) })
}
