//! Carries a world over from one trial of a soak's lane to the next.
//!
//! Outside a test nobody removes a sandbox's home and state after each call, so removing them here would hide what
//! piles up in them. A lane's world always has the same path. Only the names that hold the session's id change.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use sandproof_workspaces::{World, remove_tree_in_place};
use serde::{Deserialize, Serialize};

use super::Order;
use super::stage::{Stage, desk};
use crate::witness::usage::{Size, Survey};

/// The folder of the run's scratch in which worlds wait between trials.
pub(super) const STORE: &str = "lanes";
/// What stands for the session's id while a world waits.
const NO_SESSION: &str = "between";

/// What a lane's world holds after a trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Residue {
    pub(crate) size: Size,
    /// The entry that changed last, beginning with a placeholder.
    pub(crate) newest: Option<String>,
}

/// The name of the lane's trials. No count in hexadecimal spells it.
pub(super) fn name(lane: usize) -> String {
    format!("l{lane}")
}

/// The world that the lane's last trial left, if there is one.
pub(super) fn take_over(order: &Order) -> io::Result<Option<World>> {
    let Some(stored) = store(order).filter(|stored| stored.exists()) else { return Ok(None) };
    let world = World::at(&order.run.join(&order.name), &order.session).map_err(io::Error::other)?;
    let taken = rename_session(&stored, NO_SESSION, &world.session).and_then(|()| fs::rename(&stored, &world.dir));
    // After an error the lane starts afresh.
    taken.inspect_err(|_| drop(remove_tree_in_place(&stored)))?;
    Ok(Some(world))
}

/// Measures the world and stores it for the lane's next trial. Call it when no process of the trial is left.
pub(super) fn hand_on(order: &Order, stage: &Stage<'_>) -> io::Result<Option<Residue>> {
    let (Some(stored), world) = (store(order), &stage.world) else { return Ok(None) };
    // A sandbox that removes the root after its call has left nothing in it, and the next trial needs a new one.
    if !world.workspace.is_dir() || !world.root.join("logs").is_dir() {
        return Ok(None);
    }
    remove_tree_in_place(&desk(world).0)?;
    // The probe writes in the workspace and the logs, so what changed last there says nothing about the sandbox.
    let probe_s = [world.workspace.clone(), world.root.join("logs")];
    let Survey { size, newest } = Survey::of([world.dir.clone()], |path| probe_s.iter().all(|it| it != path));
    let size = size + Survey::of(probe_s, |_| true).size;
    rename_session(&world.dir, &world.session, NO_SESSION)?;
    fs::create_dir_all(order.run.join(STORE))?;
    fs::rename(&world.dir, stored)?;
    Ok(Some(Residue { size, newest: newest.map(|path| stage.symbolic(&path)) }))
}

fn store(order: &Order) -> Option<PathBuf> {
    order.extras.lane.map(|_| order.run.join(STORE).join(&order.name))
}

/// Renames the root and the sibling.
fn rename_session(world: &Path, from: &str, to: &str) -> io::Result<()> {
    let rename = |suffix| fs::rename(world.join(format!("{from}{suffix}")), world.join(format!("{to}{suffix}")));
    ["", "-next"].into_iter().try_for_each(rename)
}
