//! Hosts that withhold namespaces or Landlock: what is refused there, and what the user is told.

use std::fs;

use super::landlock::Landlock;
use crate::error::{Error, Result};
use crate::policy::Policy;

pub(super) const LANDLOCK_FIX: &str = "Fix: boot Linux 6.2 or later with landlock in its lsm= list.";

/// Settings that take user namespaces away: the name, the value that does so, and one that gives them back.
const SETTINGS: [(&str, &str, &str); 3] = [
    ("user.max_user_namespaces", "0", "16384"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
];

/// Decides whether `policy` can run without namespaces.
pub(super) fn admit(policy: &Policy, cause: &str) -> Result<Landlock> {
    let fix = namespace_fix(read_setting);
    let Some(landlock) = Landlock::detect().filter(|landlock| landlock.covers_truncation()) else {
        return Err(Error::Refused(format!(
            "refusing to run unconfined: this host offers neither user namespaces ({cause}) nor Landlock. {fix}"
        )));
    };
    // Landlock tells ports apart but not hosts, lets the loader run any readable program, and gives the init no
    // right to look into a folder that the payload has closed.
    let needs_namespaces = [
        ("--allow-egress", !policy.egress.is_empty()),
        ("--allow-program", !policy.programs.is_empty()),
        ("--deny", !policy.denied.is_empty()),
        ("--project in a linked worktree", !policy.writes.is_empty()),
        ("--max-bytes", policy.caps.bytes.is_some()),
        ("--max-inodes", policy.caps.inodes.is_some()),
        ("a --read path inside the root", policy.reads.iter().any(|read| read.starts_with(&policy.root))),
    ];
    match needs_namespaces.iter().find(|(_, is_asked)| *is_asked) {
        Some((what, _)) => {
            Err(Error::Refused(format!("cannot enforce {what} without user namespaces ({cause}). {fix}")))
        }
        None => Ok(landlock),
    }
}

pub(super) fn without_namespaces(landlock: Landlock, cause: &str) -> String {
    let signals = if landlock.covers_signals() { "" } else { " and can be signalled" };
    let sockets = if landlock.covers_unix_sockets() { "" } else { "unix sockets, " };
    format!(
        "no user namespaces ({cause}), so git hooks and config, settings and the modes and times of outside files can be \
         changed, host processes are visible{signals}, and {sockets}localhost, ptys, /tmp and shared memory are \
         unavailable. {}",
        namespace_fix(read_setting)
    )
}

pub(super) fn without_landlock() -> String {
    format!("no Landlock, so namespaces and seccomp have no second layer of file rules behind them. {LANDLOCK_FIX}")
}

fn namespace_fix(read: impl Fn(&str) -> Option<String>) -> String {
    match SETTINGS.iter().find(|(name, bad, _)| read(name).is_some_and(|value| value.trim() == *bad)) {
        Some((name, _, good)) => format!("Fix: sudo sysctl -w {name}={good}"),
        None => "Fix: run on Linux 5.12 or later, outside any container or filter that forbids user namespaces.".into(),
    }
}

fn read_setting(name: &str) -> Option<String> {
    fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/"))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_apparmor_fix_is_given_only_where_that_rule_is_on() {
        let fix = |value: &str| namespace_fix(|name| name.contains("apparmor").then(|| value.to_owned()));
        assert_eq!(fix("1\n"), "Fix: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0");
        assert!(!fix("0\n").contains("sysctl"));
    }
}
