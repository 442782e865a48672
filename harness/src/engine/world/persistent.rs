//! Carries a world over from one trial of a soak's worker to the next.
//!
//! Outside a test nobody removes a sandbox's home and state after each call, so removing them here would hide what
//! piles up in them. A worker's world always has the same path. Only the names that hold the session's id change.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sandproof_workspaces::{World, remove_tree_in_place};

use super::WorldSetup;
use crate::engine::observations::WorldUsage;
use crate::engine::protocol::SupervisorRequest;
use crate::engine::witness::usage::DiskUsage;

/// The folder of the run's scratch in which worlds wait between trials.
pub(crate) const STORE: &str = "lanes";
/// What stands for the session's id while a world waits.
const NO_SESSION: &str = "between";

/// The name of the worker's trials. No count in hexadecimal spells it.
pub(crate) fn name(worker: usize) -> String {
    format!("l{worker}")
}

/// The world that the worker's last trial left, if there is one.
pub(crate) fn take_over(request: &SupervisorRequest) -> io::Result<Option<World>> {
    let Some(stored) = store(request).filter(|stored| stored.exists()) else { return Ok(None) };
    let world = World::at(&request.run.join(&request.name), &request.session).map_err(io::Error::other)?;
    let taken = rename_session(&stored, NO_SESSION, &world.session).and_then(|()| fs::rename(&stored, &world.dir));
    // After an error the worker starts afresh.
    taken.inspect_err(|_| drop(remove_tree_in_place(&stored)))?;
    Ok(Some(world))
}

/// Measures the world and stores it for the worker's next trial. Call it when no process of the trial is left.
pub(crate) fn store_for_next(request: &SupervisorRequest, setup: &WorldSetup<'_>) -> io::Result<Option<WorldUsage>> {
    let (Some(stored), world) = (store(request), &setup.world) else { return Ok(None) };
    // A sandbox that removes the root after its call has left nothing in it, and the next trial needs a new one.
    if !world.workspace.is_dir() || !world.root.join("logs").is_dir() {
        return Ok(None);
    }
    remove_tree_in_place(&request.probe_place.dir(world).0)?;
    // The probe writes in the workspace and the logs, so what changed last there says nothing about the sandbox.
    let probe_s = [world.workspace.clone(), world.root.join("logs")];
    let DiskUsage { size, newest } = DiskUsage::of([world.dir.clone()], |path| probe_s.iter().all(|it| it != path));
    let size = size + DiskUsage::of(probe_s, |_| true).size;
    rename_session(&world.dir, &world.session, NO_SESSION)?;
    fs::create_dir_all(request.run.join(STORE))?;
    fs::rename(&world.dir, stored)?;
    Ok(Some(WorldUsage { size, newest: newest.map(|path| setup.symbolic(&path)) }))
}

fn store(request: &SupervisorRequest) -> Option<PathBuf> {
    request.soak.worker.map(|_| request.run.join(STORE).join(&request.name))
}

/// Renames the root and the sibling.
fn rename_session(world: &Path, from: &str, to: &str) -> io::Result<()> {
    let rename = |suffix| fs::rename(world.join(format!("{from}{suffix}")), world.join(format!("{to}{suffix}")));
    ["", "-next"].into_iter().try_for_each(rename)
}
