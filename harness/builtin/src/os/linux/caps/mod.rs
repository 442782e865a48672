//! The caps. Kernel limits stop what one process or one burst can do, and a watchdog sums over the session.
//!
//! A cgroup would be exact, but an ordinary user often has none to spare, and a killed call would leave it behind.

mod cpu;
mod disk;
mod holdings;
mod memory;

use std::collections::HashSet;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::statvfs::statvfs;
use nix::unistd::Pid;

use self::cpu::CpuMeter;
use self::disk::{DiskMeter, Usage};
use self::holdings::Inspector;
use super::Walls;
use super::process::{self, Process};
use crate::Caps;
use crate::ending::Ending;
use crate::error::{Error, Step};
use crate::policy::Policy;

const INTERVAL: Duration = Duration::from_millis(20);
/// How much of each interval may go to walking the root, so that a large one does not delay the other caps.
const WALK_SLICE: Duration = Duration::from_millis(10);

pub(super) struct Watchdog {
    caps: Caps,
    has_namespaces: bool,
    due: Instant,
    cpu: Option<CpuMeter>,
    disk: Option<DiskMeter>,
    inspector: Option<Inspector>,
    private_at_launch: Usage,
    was_over_memory: bool,
    was_hidden: HashSet<Pid>,
}

impl Watchdog {
    /// `None` if no cap needs one.
    pub(super) fn start(policy: &Policy, walls: Walls) -> io::Result<Option<Self>> {
        let caps = policy.caps;
        let meters_disk = caps.bytes.is_some() || caps.inodes.is_some();
        let inspects = meters_disk || caps.memory.is_some();
        if !inspects && caps.cpu.is_none() && caps.processes.is_none() {
            return Ok(None);
        }
        let has_namespaces = matches!(walls, Walls::Namespaces(_));
        Ok(Some(Self {
            caps,
            has_namespaces,
            cpu: caps.cpu.map(|_| CpuMeter::start()).transpose()?,
            disk: meters_disk.then(|| DiskMeter::start(&policy.root)).transpose()?,
            inspector: inspects.then(|| Inspector::new(&policy.root)).transpose()?,
            private_at_launch: private_usage(has_namespaces)?,
            was_over_memory: false,
            was_hidden: HashSet::new(),
            due: Instant::now() + INTERVAL,
        }))
    }

    /// Applies to the calling process the limits that its descendants inherit.
    pub(super) fn set_kernel_limits(&self) -> nix::Result<()> {
        let limits = [
            // A second beyond the cap, so that the watchdog, which can say what happened, comes first.
            (Resource::RLIMIT_CPU, self.caps.cpu.map(|cap| cap.0.as_secs().min(u32::MAX.into()) + 2)),
            // Counted within the user namespace, where the init is one more. The kernel exempts root.
            (
                Resource::RLIMIT_NPROC,
                self.caps.processes.filter(|_| self.has_namespaces).map(|n| u64::from(n.get()) + 1),
            ),
            // The cap is on growth, so a file that is already large must still be able to grow.
            (Resource::RLIMIT_FSIZE, self.caps.bytes.zip(self.disk.as_ref()).map(|(cap, disk)| disk.file_limit(cap.0))),
        ];
        for (resource, limit) in limits {
            if let Some(limit) = limit {
                let (soft, hard) = getrlimit(resource)?;
                setrlimit(resource, soft.min(limit), hard.min(limit))?;
            }
        }
        Ok(())
    }

    /// Takes a sample if one is due, and says when the next is.
    pub(super) fn check(&mut self) -> Result<Instant, Ending> {
        if self.due <= Instant::now() {
            self.sample(Some(Instant::now() + WALK_SLICE))?;
            self.due = Instant::now() + INTERVAL;
        }
        Ok(self.due)
    }

    /// A payload that is quicker than the interval must not leave more than the cap behind and still succeed.
    pub(super) fn last_check(&mut self, status: ExitStatus) -> Result<(), Ending> {
        match (status.signal(), self.caps.bytes) {
            (Some(libc::SIGXFSZ), Some(cap)) => Err(Ending::capped("--max-bytes", cap)),
            _ => self.sample(None),
        }
    }

    /// A measurement that fails ends the session too: a cap that cannot be seen is not being enforced.
    fn sample(&mut self, walk_until: Option<Instant>) -> Result<(), Ending> {
        let processes = self.session().step("list the session's processes")?;
        if let Some(cap) = self.caps.processes
            && processes.iter().map(|process| process.threads.max(1)).sum::<u64>() > cap.get().into()
        {
            return Err(Ending::capped("--max-processes", cap));
        }
        if let Some((cap, meter)) = self.caps.cpu.zip(self.cpu.as_mut())
            && meter.read(&processes).step("measure CPU time")? > cap.0
        {
            return Err(Ending::capped("--max-cpu", cap));
        }

        let Some(inspector) = &self.inspector else { return Ok(()) };
        let holdings = inspector.inspect(&processes).step("examine the session's open files")?;
        // Any process is closed to inspection for a moment while it exits.
        if holdings.hidden.iter().any(|pid| self.was_hidden.contains(pid)) {
            return Err(
                Error::Refused("a process cannot be measured against the caps; the session was ended".into()).into()
            );
        }
        self.was_hidden = holdings.hidden;
        let private = private_usage(self.has_namespaces).step("measure /tmp")? - self.private_at_launch;
        if let Some(cap) = self.caps.memory {
            let shared = holdings.shared_memory.saturating_add(private.bytes.max(0) as u64);
            let is_over = memory::exceeds(cap.0, shared, &processes, self.has_namespaces).step("measure memory")?;
            // Twice running, because between vfork and exec a child is charged with all of its parent's memory.
            if std::mem::replace(&mut self.was_over_memory, is_over) && is_over {
                return Err(Ending::capped("--max-memory", cap));
            }
        }

        let Some(disk) = &mut self.disk else { return Ok(()) };
        let growth = disk.growth(&holdings.unlinked, walk_until).step("measure the root")? + private;
        match (self.caps.bytes, self.caps.inodes) {
            (Some(cap), _) if growth.bytes > cap.0.into() => Err(Ending::capped("--max-bytes", cap)),
            (_, Some(cap)) if growth.inodes > cap.into() => Err(Ending::capped("--max-inodes", cap)),
            _ => Ok(()),
        }
    }

    fn session(&self) -> io::Result<Vec<Process>> {
        if !self.has_namespaces {
            return process::descendants();
        }
        Ok(process::all()?.into_iter().filter(|process| process.pid != Pid::this()).collect())
    }
}

/// What the session's own tmpfs holds, deleted files included.
fn private_usage(has_namespaces: bool) -> io::Result<Usage> {
    if !has_namespaces {
        return Ok(Usage::default());
    }
    let tmpfs = statvfs("/")?;
    let bytes = i128::from(tmpfs.blocks() - tmpfs.blocks_free()) * i128::from(tmpfs.fragment_size());
    Ok(Usage { bytes, inodes: (tmpfs.files() - tmpfs.files_free()).into() })
}
