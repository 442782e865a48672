//! Keeps the tracer on one processor with a thread that stops again and again.
//!
//! The two take turns, so they never need more than one. Left alone, the scheduler wakes each on an idle processor of
//! its own, which on a virtual machine costs several times what the stop itself does.
//!
//! The tool must not notice. The thread gets its processors back before it asks for them or passes them on, and
//! after a short lease, so that it never stays tied to a busy one.

use std::time::{Duration, Instant};

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

use super::tracee::Tracee;

/// The stops in a row, with none of another thread's between, that begin a lease.
const BURST: u32 = 8;
const LEASE: Duration = Duration::from_millis(40);
const TRACER: Pid = Pid::from_raw(0);

#[derive(Default)]
pub(super) struct CpuAffinity {
    /// The thread that stopped last, and how often in a row.
    streak: Option<(Tracee, u32)>,
    lease: Option<Lease>,
    /// Each thread's latest shared processor, which a child that is not yet reported may have inherited.
    last: Vec<(Tracee, CpuSet)>,
}

struct Lease {
    tracee: Tracee,
    shared: CpuSet,
    tracees_own: CpuSet,
    tracers_own: CpuSet,
    ends: Instant,
}

impl CpuAffinity {
    /// To be told of each call that the filter stops.
    pub(super) fn stopped(&mut self, tracee: Tracee) {
        let stops = self.streak.filter(|(last, _)| *last == tracee).map_or(0, |(_, stops)| stops) + 1;
        self.streak = Some((tracee, stops));
        if self.lease.is_none() && stops >= BURST {
            self.lease = Lease::begin(tracee);
            self.streak = None;
            self.last.retain(|(earlier, _)| *earlier != tracee);
            self.last.extend(self.lease.as_ref().map(|lease| (tracee, lease.shared)));
        }
    }

    /// How long the lease has left, if there is one. One that has run out is ended.
    pub(super) fn remaining(&mut self) -> Option<Duration> {
        let remaining = self.lease.as_ref()?.ends.checked_duration_since(Instant::now());
        if remaining.is_none() {
            self.release();
        }
        remaining
    }

    pub(super) fn release(&mut self) {
        self.streak = None;
        let Some(lease) = self.lease.take() else { return };
        // If someone has given it other processors meanwhile, those stand.
        if sched_getaffinity(lease.tracee.pid()) == Ok(lease.shared) {
            let _ = sched_setaffinity(lease.tracee.pid(), &lease.tracees_own);
        }
        let _ = sched_setaffinity(TRACER, &lease.tracers_own);
    }

    /// To be told of a new thread or process before it first runs.
    pub(super) fn born(&mut self, parent: Tracee, child: Tracee) {
        self.release();
        let Some((_, shared)) = self.last.iter().find(|(tracee, _)| *tracee == parent) else { return };
        if sched_getaffinity(child.pid()) == Ok(*shared) {
            let _ = sched_getaffinity(parent.pid()).and_then(|own| sched_setaffinity(child.pid(), &own));
        }
    }

    /// Its id may now be given to a stranger, who must be left alone.
    pub(super) fn ended(&mut self, tracee: Tracee) {
        self.last.retain(|(earlier, _)| *earlier != tracee);
        if let Some(lease) = self.lease.take_if(|lease| lease.tracee == tracee) {
            let _ = sched_setaffinity(TRACER, &lease.tracers_own);
        }
    }
}

impl Lease {
    /// The tracer's processor is the one that the scheduler has just found free.
    fn begin(tracee: Tracee) -> Option<Self> {
        let (tracees_own, tracers_own) = (sched_getaffinity(tracee.pid()).ok()?, sched_getaffinity(TRACER).ok()?);
        let processor = sched_getcpu().ok().filter(|processor| tracees_own.is_set(*processor) == Ok(true))?;
        let mut shared = CpuSet::new();
        shared.set(processor).ok()?;
        sched_setaffinity(tracee.pid(), &shared).ok()?;
        let _ = sched_setaffinity(TRACER, &shared);
        Some(Self { tracee, shared, tracees_own, tracers_own, ends: Instant::now() + LEASE })
    }
}
