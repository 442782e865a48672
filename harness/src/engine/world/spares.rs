//! Worlds that trials have used and that are as good as new again. They wait in the run's folder for any supervisor.

use std::fs;
use std::io;
use std::path::Path;

use sandproof_workspaces::{Workspace, World, is_in_place, remove_tree_in_place};

use super::readonly;
use crate::engine::protocol::SupervisorRequest;
use crate::engine::{Ownership, ProbePlace};

/// The folder of the run's scratch in which they wait.
pub(super) const STORE: &str = "spares";
/// Where a spare holds an empty folder, to become the trial's part of the read-only one.
const READONLY: &str = "readonly";

/// Makes a world in `dir`, from a spare if there is one.
pub(super) fn take_or_create(request: &SupervisorRequest, dir: &Path, session: &str) -> io::Result<World> {
    let workspace = &request.trial.workspace;
    let spares = (request.ownership == Ownership::Own).then(|| fs::read_dir(request.run.join(STORE)));
    // Of several supervisors that find the same spare, one moves it.
    if spares.into_iter().flatten().flatten().flatten().any(|spare| fs::rename(spare.path(), dir).is_ok()) {
        match unpack(request, dir, session, workspace) {
            Ok(world) => return Ok(world),
            Err(_) => remove_tree_in_place(dir)?,
        }
    }
    World::create(dir, session, workspace).map_err(io::Error::other)
}

fn unpack(request: &SupervisorRequest, dir: &Path, session: &str, workspace: &Workspace) -> io::Result<World> {
    fs::rename(dir.join(READONLY), readonly(request, dir))?;
    World::from_spare(dir, session, workspace).map_err(io::Error::other)
}

/// Makes a spare of `world`. After an error the caller must remove it.
pub(super) fn set_aside(request: &SupervisorRequest, world: &World) -> io::Result<()> {
    if !is_in_place(&world.dir) || !is_in_place(&request.run.join(READONLY)) {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let mut folders = vec![(world.dir.join(READONLY), 0o755)];
    // If this fails, the spare gets a new folder, and the old one is removed with the rest of the trial.
    let _ = fs::rename(readonly(request, &world.dir), world.dir.join(READONLY));
    folders.extend((request.probe_place == ProbePlace::Logs).then(|| ProbePlace::Logs.folder(world)));
    let spare = request.run.join(STORE).join(world.dir.file_name().unwrap_or_default());
    world.set_aside(&spare, &folders).map_err(io::Error::other)
}
