//! Keeps the soak's clock, and at each tick reads the levels that belong to no single call.

use std::time::{Duration, Instant};

use sandproof_reports::Levels;

use super::Soaking;
use crate::os::{self, Process, State};
use crate::trial::Strays;
use crate::witness::usage::{Holdings, Size, Survey};

/// The clock starts when the target is first reached, or after this long.
const WARM_UP: Duration = Duration::from_secs(5);
/// A soak has sixty ticks, unless they would be outside these limits.
const SHORTEST_TICK: Duration = Duration::from_millis(100);
const LONGEST_TICK: Duration = Duration::from_secs(1);
/// How soon an interruption is noticed.
const GLANCE: Duration = Duration::from_millis(50);
/// After a walk of the files comes a rest this many times as long.
const REST: u32 = 4;

/// The files that outlive calls and are in no lane's world.
struct Files<'a> {
    strays: Strays<'a>,
    first: Option<Size>,
    last: Size,
    due: Instant,
}

/// Returns when the load has been kept up for the soak's duration, or the soak is over for another reason.
pub(super) fn watch(soaking: &Soaking<'_>) {
    let Soaking { run, regimen, slots, .. } = soaking;
    let start = Instant::now();
    let mut files =
        Files { strays: Strays::around(&run.runner.scratch), first: None, last: Size::default(), due: start };
    while !slots.load().filled && start.elapsed() < WARM_UP && !soaking.is_over() {
        std::thread::sleep(GLANCE / 10);
    }
    let (began, tick) = (slots.load(), (regimen.duration / 60).clamp(SHORTEST_TICK, LONGEST_TICK));
    let mut is_last = soaking.is_over();
    while !is_last {
        let due = (Instant::now() + tick).min(began.at + regimen.duration);
        while let Some(rest) = due.checked_duration_since(Instant::now()).filter(|_| !soaking.is_over()) {
            std::thread::sleep(rest.min(GLANCE));
        }
        let (outside, daemons) = (files.gain(soaking), daemons(soaking));
        let own = std::process::id() as i32;
        let (harness_descriptors, harness_memory) = (os::descriptors(own), os::resident_memory(own));
        let (load, mut ledger) = (slots.load(), soaking.ledger());
        let inside = ledger.growth.gained();
        let levels = Levels {
            scratch_bytes: outside.map(|outside| inside.bytes.saturating_add(outside.bytes)),
            scratch_inodes: outside.map(|outside| inside.inodes + outside.inodes),
            daemon_descriptors: daemons.descriptors,
            daemon_memory: daemons.memory,
            harness_descriptors,
            harness_memory,
            ..Levels::default()
        };
        is_last = load.at - began.at >= regimen.duration || soaking.is_over();
        ledger.harness_peak = ledger.harness_peak.max(harness_memory);
        ledger.series.tick(load.at - began.at, load.occupied - began.occupied, levels, is_last);
    }
}

impl Files<'_> {
    /// What they have gained since the first reading. Nothing if it is too soon for another.
    fn gain(&mut self, soaking: &Soaking<'_>) -> Option<Size> {
        let start = Some(Instant::now()).filter(|now| *now >= self.due)?;
        let tops = self.strays.list().into_iter().chain(soaking.regimen.folders.iter().cloned());
        let Survey { size, newest } = Survey::of(tops, |_| !soaking.is_over());
        if soaking.is_over() {
            return None;
        }
        // A short walk that was kept waiting for the processor earns no rest.
        self.due = start + if size.inodes > 1000 { (1 + REST) * start.elapsed() } else { Duration::ZERO };
        if let Some(newest) = newest.filter(|_| self.first.is_some()) {
            soaking.ledger().growth.blame(self.last, size, &|| newest.display().to_string());
        }
        self.last = size;
        let first = self.first.get_or_insert(size);
        // A folder that is emptied early on must not have to make that up before it counts as growing.
        *first = Size { bytes: first.bytes.min(size.bytes), inodes: first.inodes.min(size.inodes) };
        Some(Size { bytes: size.bytes - first.bytes, inodes: size.inodes - first.inodes })
    }
}

fn daemons(soaking: &Soaking<'_>) -> Holdings {
    let lives = |daemon: &Process| {
        os::process(daemon.pid).is_some_and(|it| it.start == daemon.start && it.state != State::Zombie)
    };
    let Some(lost) = soaking.regimen.daemons.iter().find(|daemon| !lives(daemon)) else {
        return Holdings::of(&soaking.regimen.daemons);
    };
    soaking.ledger().growth.lost_daemon = Some(format!("{} (pid {})", lost.name, lost.pid));
    Holdings::default()
}
