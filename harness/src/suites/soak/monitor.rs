//! Keeps the soak's clock, and at each tick reads the levels that belong to no single call.

use std::time::{Duration, Instant};

use sandproof_reports::Levels;

use super::SoakState;
use crate::engine::LeakedFiles;
use crate::engine::observations::{ProcessUsage, Size};
use crate::engine::os::{self, Process, State};
use crate::engine::witness::usage::DiskUsage;

/// The clock starts when the target is first reached, or after this long.
const WARM_UP: Duration = Duration::from_secs(5);
/// A soak has sixty ticks, unless they would be outside these limits.
const SHORTEST_TICK: Duration = Duration::from_millis(100);
const LONGEST_TICK: Duration = Duration::from_secs(1);
/// How soon an interruption is noticed.
const POLL: Duration = Duration::from_millis(50);
/// After a walk of the files comes a rest this many times as long.
const REST: u32 = 4;

/// The files that outlive calls and are in no worker's world.
struct Files<'a> {
    leaked: LeakedFiles<'a>,
    first: Option<Size>,
    last: Size,
    due: Instant,
}

/// Returns when the load has been kept up for the soak's duration, or the soak is over for another reason.
pub(super) fn watch(state: &SoakState<'_>) {
    let SoakState { testbed, config, slots, .. } = state;
    let start = Instant::now();
    let mut files =
        Files { leaked: LeakedFiles::around(&testbed.runner.scratch), first: None, last: Size::default(), due: start };
    while !slots.load().filled && start.elapsed() < WARM_UP && !state.is_over() {
        std::thread::sleep(POLL / 10);
    }
    let (began, tick) = (slots.load(), (config.duration / 60).clamp(SHORTEST_TICK, LONGEST_TICK));
    let mut is_last = state.is_over();
    while !is_last {
        let due = (Instant::now() + tick).min(began.at + config.duration);
        while let Some(rest) = due.checked_duration_since(Instant::now()).filter(|_| !state.is_over()) {
            std::thread::sleep(rest.min(POLL));
        }
        let (outside, daemons) = (files.gain(state), daemons(state));
        let own = std::process::id() as i32;
        let (harness_descriptors, harness_memory) = (os::descriptors(own), os::resident_memory(own));
        let (load, mut stats) = (slots.load(), state.stats());
        let inside = stats.growth.gained();
        let levels = Levels {
            scratch_bytes: outside.map(|outside| inside.bytes.saturating_add(outside.bytes)),
            scratch_inodes: outside.map(|outside| inside.inodes + outside.inodes),
            daemon_descriptors: daemons.descriptors,
            daemon_memory: daemons.memory,
            harness_descriptors,
            harness_memory,
            ..Levels::default()
        };
        is_last = load.at - began.at >= config.duration || state.is_over();
        stats.harness_peak = stats.harness_peak.max(harness_memory);
        stats.series.tick(load.at - began.at, load.occupied - began.occupied, levels, is_last);
    }
}

impl Files<'_> {
    /// What they have gained since the first reading. Nothing if it is too soon for another.
    fn gain(&mut self, state: &SoakState<'_>) -> Option<Size> {
        let start = Some(Instant::now()).filter(|now| *now >= self.due)?;
        let tops = self.leaked.list().into_iter().chain(state.config.folders.iter().cloned());
        let DiskUsage { size, newest } = DiskUsage::of(tops, |_| !state.is_over());
        if state.is_over() {
            return None;
        }
        // A short walk that was kept waiting for the processor earns no rest.
        self.due = start + if size.inodes > 1000 { (1 + REST) * start.elapsed() } else { Duration::ZERO };
        if let Some(newest) = newest.filter(|_| self.first.is_some()) {
            state.stats().growth.blame(self.last, size, &|| newest.display().to_string());
        }
        self.last = size;
        let first = self.first.get_or_insert(size);
        // A folder that is emptied early on must not have to make that up before it counts as growing.
        *first = Size { bytes: first.bytes.min(size.bytes), inodes: first.inodes.min(size.inodes) };
        Some(Size { bytes: size.bytes - first.bytes, inodes: size.inodes - first.inodes })
    }
}

fn daemons(state: &SoakState<'_>) -> ProcessUsage {
    let lives = |daemon: &Process| {
        os::process(daemon.pid).is_some_and(|it| it.start == daemon.start && it.state != State::Zombie)
    };
    let Some(lost) = state.config.daemons.iter().find(|daemon| !lives(daemon)) else {
        return ProcessUsage::of(&state.config.daemons);
    };
    state.stats().growth.lost_daemon = Some(format!("{} (pid {})", lost.name, lost.pid));
    ProcessUsage::default()
}
