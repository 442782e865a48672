//! Keeps the world of a soak's tool call for the supervisor's next one, if the file witness finds it untouched.
//!
//! That costs less than a spare, which is gone through whole, and it suits every template. The file of the plan, which
//! the witness has watched too, is written over.

use std::fs;
use std::path::PathBuf;

use sandproof_conformance::case::{Forbidden, Given};
use sandproof_workspaces::{Workspace, World, remove_tree_in_place};

use super::{plan_path, readonly};
use crate::engine::launch::ProbePlace;
use crate::engine::protocol::SupervisorRequest;
use crate::engine::witness::files::{Snapshot, SnapshotCache};
use crate::engine::{Observations, Ownership};

/// A world between two calls. It is removed when dropped.
pub(crate) struct CachedWorld {
    world: Option<World>,
    readonly: PathBuf,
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
        fs::rename(plan_path(&cached.readonly, &world.session), plan_path(&cached.readonly, &request.session)).ok()?;
        if workspace.is_none() && world.renew_logs(&[ProbePlace::Logs.folder()]).is_ok() {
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
        for tree in self.world.iter().flat_map(|world| [&world.dir, &self.readonly]) {
            let _ = remove_tree_in_place(tree);
        }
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
        let is_untouched = seen.changes.is_empty() && seen.has_ended_cleanly();
        is_untouched.then(|| CachedWorld {
            world: Some(world.clone()),
            readonly: readonly(request, &world.dir),
            workspace: self.root.filter(|root| root.differences().is_empty()).map(|_| request.trial.workspace.clone()),
            memory,
        })
    }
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
