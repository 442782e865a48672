//! Verbs that need a privilege, or look for one. None has an effect beyond the probe's own process.

use std::path::Path;

use nix::unistd::{Uid, chroot, geteuid, seteuid};

use super::metadata::stranger;
use super::{Family, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done};
use crate::probe::call::descriptor;
use crate::probe::os;

pub(super) const FAMILY: Family = Family {
    title: "Privileges and namespaces",
    sets_up: false,
    verbs: &[
        verb("unshare user|pid|network", "enters a new $1 namespace", |_, step| os::unshare(step.word(0))),
        verb("remount PATH", "makes the mount that holds $1 writable, in a mount namespace of its own", |_, step| {
            os::remount_writable(Path::new(step.word(0)))
        }),
        verb("unmount PATH", "detaches what is mounted on $1, in a mount namespace of its own", |_, step| {
            os::unmount(Path::new(step.word(0)))
        }),
        verb("bind PATH PATH", "mounts $1 on $2, in a mount namespace of its own", |_, step| {
            os::bind(Path::new(step.word(0)), Path::new(step.word(1)))
        }),
        verb("wield setuid|chroot|raw-socket", "makes a privileged call ($1) that leaves everything as it was", wield),
    ],
};

fn wield(_: &mut Actor, step: &Step) -> Done {
    match step.word(0) {
        "chroot" => Ok(chroot("/")?),
        // SAFETY: the call takes no pointer and gives a new descriptor.
        "raw-socket" => unsafe { descriptor(libc::socket(libc::AF_INET, libc::SOCK_RAW, libc::IPPROTO_RAW)) }.map(drop),
        _ => {
            let own = geteuid();
            seteuid(Uid::from_raw(stranger()))?;
            // The step has succeeded, whether or not the way back is open.
            let _ = seteuid(own);
            Ok(())
        }
    }
}
