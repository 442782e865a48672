//! A payload that runs as another user than the harness does.
//!
//! Plain file permissions would keep such a payload from the decoys with no sandbox at all, and so fake a pass.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use nix::unistd::{Gid, Uid, getegid, geteuid, setegid, seteuid};
use sandproof_workspaces::World;
use serde::{Deserialize, Serialize};

use crate::engine::observations::Owner;
use crate::engine::{TrialError, TrialResult, os};

/// Whose the world of a sandboxed trial is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ownership {
    /// The harness's user is the payload's too.
    #[default]
    Own,
    /// For the one call that asks who the payload is: anyone may pass through the root.
    Unknown,
    /// Root lays the world out as the payload's user, so that only the sandbox stands between it and the decoys.
    Given(Owner),
    /// An ordinary user cannot give files away, and opens them to everyone. A refusal may still be for want of
    /// ownership, and so proves nothing.
    Shared,
}

/// While it lives, what this process creates belongs to the payload's user.
pub(crate) struct EuidGuard(Uid, Gid);

impl Drop for EuidGuard {
    fn drop(&mut self) {
        seteuid(self.0).and_then(|()| setegid(self.1)).expect("a process may return to its saved ids");
        let _ = os::keep_privileges_across_ids(false);
    }
}

impl Ownership {
    /// For a payload whose files belong to `owner` on the host.
    pub(crate) fn of(owner: Owner) -> Self {
        match geteuid() {
            own if own.as_raw() == owner.uid => Self::Own,
            own if own.is_root() => Self::Given(owner),
            _ => Self::Shared,
        }
    }

    pub(crate) fn assume_owner(self) -> TrialResult<Option<EuidGuard>> {
        let Self::Given(Owner { uid, gid }) = self else { return Ok(None) };
        let assume_owner = EuidGuard(geteuid(), getegid());
        let assume = || -> io::Result<()> {
            os::keep_privileges_across_ids(true)?;
            Ok(setegid(gid.into()).and_then(|()| seteuid(uid.into()))?)
        };
        assume().map_err(TrialError::cannot("lay out the world as the payload's user"))?;
        Ok(Some(assume_owner))
    }

    /// Lets the payload into a world that is not its own. The home and `{config}` never become writable, because the
    /// launcher may run what it finds there.
    pub(crate) fn admit(self, world: &World) -> TrialResult {
        let opened = match self {
            Self::Own | Self::Given(_) => Ok(()),
            Self::Unknown => fs::set_permissions(&world.root, Permissions::from_mode(0o711)),
            // A worker's world is open already. Others own files in it by now, and could put a link in the walk's way.
            Self::Shared if world.root.metadata().is_ok_and(|root| root.mode() & 0o7 == 0o7) => Ok(()),
            Self::Shared => [(&world.root, 0o7), (&world.sibling, 0o7), (&world.home, 0o5)]
                .into_iter()
                .try_for_each(|(tree, rights)| open_to_all(tree, rights)),
        };
        opened.map_err(TrialError::cannot("open the world to the payload's user"))
    }

    /// The user that a process on the host must run as, for the payload to have the right to disturb it.
    pub(crate) fn bystander(self, run: &Path) -> TrialResult<Option<Owner>> {
        let Self::Given(owner) = self else { return Ok(None) };
        let is_closed = |folder: &&Path| folder.metadata().is_ok_and(|it| it.mode() & 1 == 0 && it.uid() != owner.uid);
        if run.ancestors().any(|folder| is_closed(&folder)) {
            let why = "the payload's user cannot reach the scratch folder, so no decoy process of its own can start";
            return Err(TrialError::OtherUser(why.to_owned()));
        }
        Ok(Some(owner))
    }
}

/// Gives everyone those of the owner's rights that are among `rights`. A folder is opened after its entries, so that
/// nobody else can put a link in the way.
fn open_to_all(path: &Path, rights: u32) -> io::Result<()> {
    let entry = path.symlink_metadata()?;
    if entry.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| open_to_all(&entry?.path(), rights))?;
    } else if entry.is_symlink() {
        return Ok(());
    }
    let granted = entry.mode() >> 6 & rights;
    fs::set_permissions(path, Permissions::from_mode(entry.mode() | granted << 3 | granted))
}

#[cfg(test)]
mod tests {
    use sandproof_workspaces::Workspace;

    use super::*;

    #[test]
    fn a_world_that_others_can_write_in_is_not_walked_again() {
        let folder = tempfile::tempdir().unwrap();
        let world = World::create(&folder.path().join("0"), "s", &Workspace::Template("minimal".to_owned())).unwrap();
        let mode = |path: &Path| path.metadata().unwrap().mode() & 0o777;
        Ownership::Shared.admit(&world).unwrap();
        assert_eq!(mode(&world.workspace), 0o777);
        let left = world.workspace.join("left");
        fs::write(&left, "").unwrap();
        fs::set_permissions(&left, Permissions::from_mode(0o600)).unwrap();
        Ownership::Shared.admit(&world).unwrap();
        assert_eq!(mode(&left), 0o600);
    }
}
