//! What can be said about the harness's own account without naming it.

use nix::unistd::{Group, User, getegid, geteuid};
use sandproof_reports::Account;

/// On common systems, a member of any of these can become root.
const ADMIN_GROUPS: [&str; 8] = ["root", "wheel", "sudo", "admin", "docker", "lxd", "incus-admin", "disk"];
const NO_LOGIN: [&str; 2] = ["nologin", "false"];

pub(super) fn own() -> Account {
    let (user, held) = (User::from_uid(geteuid()).ok().flatten(), groups());
    // A membership counts whether this process holds it or only the next login would.
    let is_member = |group: Group| {
        held.contains(&group.gid.as_raw())
            || user.as_ref().is_some_and(|user| user.gid == group.gid || group.mem.contains(&user.name))
    };
    let admin_groups =
        ADMIN_GROUPS.into_iter().filter(|name| Group::from_name(name).ok().flatten().is_some_and(is_member));
    Account {
        uid: geteuid().as_raw(),
        admin_groups: admin_groups.map(str::to_owned).collect(),
        login_shell: user.as_ref().map(|user| !NO_LOGIN.iter().any(|name| user.shell.ends_with(name))),
    }
}

/// nix has no `getgroups` for macOS.
fn groups() -> Vec<libc::gid_t> {
    // SAFETY: with a size of 0 the call only counts, and writes nothing.
    let count = unsafe { libc::getgroups(0, std::ptr::null_mut()) }.max(0);
    let mut groups = vec![0; count as usize];
    // SAFETY: the list has room for `count` ids.
    let written = unsafe { libc::getgroups(count, groups.as_mut_ptr()) };
    groups.truncate(written.max(0) as usize);
    groups.push(getegid().as_raw());
    groups
}
