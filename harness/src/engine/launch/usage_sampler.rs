//! Reads what a long-lived session holds, again and again while it runs.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use sandproof_workspaces::World;

use super::{ProbePlace, RunningCall};
use crate::engine::observations::{ProcessUsage, UsageSample};
use crate::engine::witness::processes::Census;
use crate::engine::witness::usage::DiskUsage;

const MOST_READINGS: usize = 100;

pub(crate) struct UsageSampler {
    every: Duration,
    due: Instant,
    world: PathBuf,
    desk: PathBuf,
    pub(crate) samples: Vec<UsageSample>,
}

impl UsageSampler {
    pub(crate) fn new(every: Duration, world: &World, place: ProbePlace) -> Self {
        Self { every, due: Instant::now(), world: world.dir.clone(), desk: place.dir(world).0, samples: Vec::new() }
    }

    /// Takes a reading if one is due. What a launcher takes on its way to starting the payload is no growth.
    pub(crate) fn read(&mut self, call: &RunningCall, census: &mut Census) {
        let now = Instant::now();
        if now < self.due || self.samples.len() >= MOST_READINGS || call.has_exited() {
            return;
        }
        self.due = now + self.every;
        if !self.samples.is_empty() || !call.filed().is_empty() {
            let files = DiskUsage::of([self.world.clone()], |path| path != self.desk).size;
            self.samples.push(UsageSample { held: ProcessUsage::of(&census.members()), files });
        }
    }
}
