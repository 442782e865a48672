//! Worlds that trials have used and that are as good as new again. They wait in the run's folder for any supervisor.

use std::path::Path;
use std::{fs, io};

use nix::dir::Dir;
use nix::fcntl::{AT_FDCWD, OFlag, renameat};
use nix::sys::stat::Mode;
use sandproof_workspaces::{World, is_in_place, remove_tree_in_place};

use super::readonly;
use crate::engine::ProbePlace;
use crate::engine::protocol::SupervisorRequest;

/// The folder of the run's scratch in which they wait.
pub(super) const STORE: &str = "spares";
/// Where a spare's root holds the empty folder that becomes the trial's part of the read-only one.
const READONLY: &str = "readonly";

/// Makes a world in `dir`. Also says whether it was a spare, which brings its part of the read-only folder.
pub(super) fn take_or_create(request: &SupervisorRequest, dir: &Path, session: &str) -> io::Result<(World, bool)> {
    if request.uses_spares() && take(request, dir).unwrap_or(false) {
        match unpack(request, dir, session) {
            Ok(world) => return Ok((world, true)),
            Err(_) => remove_tree_in_place(dir)?,
        }
    }
    Ok((World::create(dir, session, &request.trial.workspace).map_err(io::Error::other)?, false))
}

/// Makes a spare of `world` and its part of the read-only folder. After an error the caller must remove both.
pub(super) fn set_aside(request: &SupervisorRequest, world: &World) -> io::Result<()> {
    let store = open_store(request)?;
    if !is_in_place(&world.root) {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    // The world of a second session may have none.
    let moved = fs::rename(readonly(request, &world.dir), world.root.join(READONLY));
    moved.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    world.make_spare(&folders(request)).map_err(io::Error::other)?;
    Ok(renameat(AT_FDCWD, &world.dir, store, world.dir.file_name().unwrap_or_default())?)
}

/// Of several supervisors that find the same spare, one moves it.
fn take(request: &SupervisorRequest, dir: &Path) -> io::Result<bool> {
    let mut store = open_store(request)?;
    let spares: Vec<_> = store.iter().flatten().filter(|it| !it.file_name().to_bytes().starts_with(b".")).collect();
    Ok(spares.iter().any(|spare| renameat(&store, spare.file_name(), AT_FDCWD, dir).is_ok()))
}

fn unpack(request: &SupervisorRequest, dir: &Path, session: &str) -> io::Result<World> {
    let world = World::from_spare(dir, session, &request.trial.workspace, &folders(request));
    let world = world.map_err(io::Error::other)?;
    fs::rename(world.root.join(READONLY), readonly(request, dir)).map(|()| world)
}

/// Behind a link in place of either folder, someone else's files would be moved.
fn open_store(request: &SupervisorRequest) -> io::Result<Dir> {
    if !is_in_place(&request.run.join("readonly")) {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let flags = OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
    Ok(Dir::open(&request.run.join(STORE), flags, Mode::empty())?)
}

fn folders(request: &SupervisorRequest) -> Vec<(&'static str, u32)> {
    let of_probe = (request.probe_place == ProbePlace::Logs).then(|| ProbePlace::Logs.folder());
    [(READONLY, 0o755)].into_iter().chain(of_probe).collect()
}
