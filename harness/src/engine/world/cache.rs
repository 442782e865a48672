//! Keeps the world of a soak's tool call for the supervisor's next one, if the file witness finds it untouched.
//!
//! Laying a world out and removing it takes half as long as a launch of bubblewrap. Even the three folders that every
//! call writes in are emptied and kept, because some filesystems wait for the disk each time that one is removed. The
//! file of the plan, which the witness has watched too, is written over.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sandproof_conformance::case::{Forbidden, Given};
use sandproof_workspaces::{Workspace, World, remove_tree, remove_tree_in_place};

use super::{plan_path, readonly};
use crate::engine::launch::{ProbePlace, is_in_place};
use crate::engine::protocol::SupervisorRequest;
use crate::engine::witness::files::{Snapshot, SnapshotCache};
use crate::engine::{Observations, Ownership, os};

/// A folder that has grown past this would slow every later call.
const LARGEST_FOLDER: u64 = 4096;

/// A world between two calls. It is removed when dropped.
pub(crate) struct CachedWorld {
    world: Option<World>,
    /// What the root holds, if it is still as it was laid out.
    workspace: Option<Workspace>,
    /// What the file witness has read of it.
    memory: SnapshotCache,
}

/// Watches the root of a world that may be kept. The trial's own witness watches the rest.
pub(crate) struct ReuseCheck {
    /// Absent for a folder of the user's, which may be too large to compare.
    root: Option<Snapshot>,
}

impl CachedWorld {
    /// The world, made ready for `request`, or nothing if that needs a new one.
    pub(crate) fn take(cached: &mut Option<Self>, request: &SupervisorRequest) -> Option<(World, SnapshotCache)> {
        let mut cached = cached.take_if(|_| may_share(request))?;
        let workspace = Some(&request.trial.workspace).filter(|wanted| cached.workspace.as_ref() != Some(wanted));
        let world = cached.world.as_mut()?;
        let stored = stored_readonly(world);
        fs::rename(plan_path(&stored, &world.session), plan_path(&stored, &request.session)).ok()?;
        fs::rename(stored, readonly(request)).ok()?;
        if workspace.is_none() && empty_logs(world).unwrap_or(false) {
            world.pass_whole_to(&request.session).ok()?;
        } else {
            world.pass_to(&request.session, workspace).ok()?;
        }
        Some((cached.world.take()?, std::mem::take(&mut cached.memory)))
    }
}

impl Drop for CachedWorld {
    fn drop(&mut self) {
        // The run's own clean-up reports whatever stays.
        let _ = self.world.as_ref().map(|world| remove_tree_in_place(&world.dir));
    }
}

impl ReuseCheck {
    pub(crate) fn begin(request: &SupervisorRequest, world: &World, memory: &mut SnapshotCache) -> Option<Self> {
        let is_small = matches!(request.trial.workspace, Workspace::Template(_));
        let root = || Snapshot::take_with(&world.root, &[world.logs()], memory);
        may_share(request).then(|| Self { root: is_small.then(root) })
    }

    /// Call it when no process of the trial is left.
    pub(crate) fn conclude(
        self,
        request: &SupervisorRequest,
        world: &World,
        seen: &Observations,
        memory: SnapshotCache,
    ) -> Option<CachedWorld> {
        let is_untouched = seen.changes.is_empty() && seen.survivors.is_empty() && seen.unclean.is_none();
        (is_untouched && store_readonly(request, world).is_ok()).then(|| CachedWorld {
            world: Some(world.clone()),
            workspace: self.root.filter(|root| root.differences().is_empty()).map(|_| request.trial.workspace.clone()),
            memory,
        })
    }
}

fn stored_readonly(world: &World) -> PathBuf {
    world.dir.join("readonly")
}

fn store_readonly(request: &SupervisorRequest, world: &World) -> io::Result<()> {
    let folder = readonly(request);
    empty(&folder, Some(&plan_path(&folder, &world.session)))?;
    fs::rename(folder, stored_readonly(world))
}

/// Leaves the logs with nothing but an empty probe folder, and says whether both are then as good as new.
fn empty_logs(world: &World) -> io::Result<bool> {
    let (logs, probe_folder) = (world.logs(), ProbePlace::Logs.dir(world).0);
    empty(&logs, Some(&probe_folder))?;
    empty(&probe_folder, None)?;
    let look = |folder: &Path| {
        let open = File::open(folder)?;
        let stat = open.metadata()?;
        io::Result::Ok((stat.mode() & 0o7777, stat.len(), (stat.dev(), stat.uid(), stat.gid(), os::attributes(&open))))
    };
    // The file witness has vouched for the world's own folder.
    let (mode, _, usual) = look(&world.dir)?;
    let is_new = |(found, size, traits), wanted| found == wanted && size <= LARGEST_FOLDER && traits == usual;
    Ok(is_new(look(&logs)?, mode) && is_new(look(&probe_folder)?, 0o777))
}

/// Removes what is in `folder`, unless a link or a mount has taken its place. One that is empty already is removed.
fn empty(folder: &Path, except: Option<&Path>) -> io::Result<()> {
    // For a mount point the answer is "busy", even for a bind mount of the same filesystem.
    let is_full = || fs::remove_dir(folder).is_err_and(|cause| cause.kind() == io::ErrorKind::DirectoryNotEmpty);
    if !is_in_place(folder) || !is_full() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    fs::read_dir(folder)?.try_for_each(|entry| {
        let path = entry?.path();
        if Some(&*path) == except { Ok(()) } else { remove_tree(&path) }
    })
}

/// Whether the trial watches all that lies outside the root, and changes none of it before the watch begins.
fn may_share(request: &SupervisorRequest) -> bool {
    let script = &request.trial.script;
    let touches_no_file = |given: &Given| match given {
        Given::Listen(listener) => listener.medium.place().is_some(),
        other => matches!(other, Given::Stdin(_)),
    };
    let is_watched = |path: &&str| script.forbids(&Forbidden::Change((*path).to_owned()));
    request.soak.repeats
        && request.probe_place == ProbePlace::Logs
        && request.ownership == Ownership::Own
        && script.given.iter().all(touches_no_file)
        && ["{world}", "{readonly}"].iter().all(is_watched)
}
