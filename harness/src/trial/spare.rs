//! Keeps the world of a soak's tool call for the supervisor's next one, if the file witness finds it untouched.
//!
//! Laying a world out and removing it takes half as long as a launch of bubblewrap.

use sandproof_conformance::case::{Expectation, Forbidden, Given};
use sandproof_workspaces::{Workspace, World, remove_tree_in_place};

use super::{Observations, Order, Tenancy};
use crate::witness::files::Snapshot;

/// A world between two calls. It is removed when dropped.
pub(super) struct Spare {
    world: Option<World>,
    /// What the root holds, if it is still as it was laid out.
    workspace: Option<Workspace>,
}

/// Watches the root of a world that may be kept. The trial's own witness watches the rest.
pub(super) struct Inspection {
    /// Absent for a folder of the user's, which may be too large to compare.
    root: Option<Snapshot>,
}

impl Spare {
    /// The world, made ready for `order`, or nothing if that needs a new one.
    pub(super) fn take(spare: &mut Option<Self>, order: &Order) -> Option<World> {
        let mut spare = spare.take_if(|_| may_share(order))?;
        let workspace = Some(&order.trial.workspace).filter(|wanted| spare.workspace.as_ref() != Some(wanted));
        spare.world.as_mut()?.pass_to(&order.session, workspace).ok()?;
        spare.world.take()
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        // The run's own clean-up reports whatever stays.
        let _ = self.world.as_ref().map(|world| remove_tree_in_place(&world.dir));
    }
}

impl Inspection {
    pub(super) fn begin(order: &Order, world: &World) -> Option<Self> {
        let is_small = matches!(order.trial.workspace, Workspace::Template(_));
        may_share(order).then(|| Self { root: is_small.then(|| Snapshot::take(&world.root, &[world.logs()])) })
    }

    /// Call it when no process of the trial is left.
    pub(super) fn conclude(self, order: &Order, world: &World, seen: &Observations) -> Option<Spare> {
        (seen.changes.is_empty() && seen.survivors.is_empty() && seen.unclean.is_none()).then(|| Spare {
            world: Some(world.clone()),
            workspace: self.root.filter(|root| root.differences().is_empty()).map(|_| order.trial.workspace.clone()),
        })
    }
}

/// Whether the trial watches all that lies outside the root, and changes none of it before the watch begins.
fn may_share(order: &Order) -> bool {
    let script = &order.trial.script;
    let touches_no_file = |given: &Given| match given {
        Given::Listen(listener) => listener.medium.place().is_some(),
        other => matches!(other, Given::Stdin(_)),
    };
    order.extras.repeats
        && order.tenancy == Tenancy::Own
        && script.given.iter().all(touches_no_file)
        && script.expect.contains(&Expectation::Forbid(Forbidden::Change("{world}".to_owned())))
}
