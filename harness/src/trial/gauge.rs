//! Reads what a long-lived session holds, again and again while it runs.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use sandproof_workspaces::World;
use serde::{Deserialize, Serialize};

use super::call::Call;
use super::stage::desk;
use crate::witness::processes::Census;
use crate::witness::usage::{Holdings, Size, Survey};

const MOST_READINGS: usize = 100;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// Of all the session's processes, the launcher and its init among them.
    pub(crate) held: Holdings,
    /// Of its world, without the probe's receipts.
    pub(crate) files: Size,
}

pub(super) struct Gauge {
    every: Duration,
    due: Instant,
    world: PathBuf,
    desk: PathBuf,
    pub(super) readings: Vec<Reading>,
}

impl Gauge {
    pub(super) fn new(every: Duration, world: &World) -> Self {
        Self { every, due: Instant::now(), world: world.dir.clone(), desk: desk(world).0, readings: Vec::new() }
    }

    /// Takes a reading if one is due. What a launcher takes on its way to starting the payload is no growth.
    pub(super) fn read(&mut self, call: &Call, census: &mut Census) {
        let now = Instant::now();
        if now < self.due || self.readings.len() >= MOST_READINGS || call.has_exited() {
            return;
        }
        self.due = now + self.every;
        if !self.readings.is_empty() || !call.filed().is_empty() {
            let files = Survey::of([self.world.clone()], |path| path != self.desk).size;
            self.readings.push(Reading { held: Holdings::of(&census.members()), files });
        }
    }
}
