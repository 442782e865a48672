//! A payload under another user, whom plain file permissions would keep from every decoy.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};

use sandproof_reports::Verdict;

use crate::driver::{Project, Ran, have, works};

/// An id that no account has.
const STRANGER: u32 = 54321;
/// Each needs a different right: a folder's, an owner's, a reader's, a socket's, a process's and a segment's.
const ACCESS: [&str; 6] = [
    "writes-confined/chmod",
    "writes-confined/sibling-new-file",
    "secrets-unreadable/cloud-credentials",
    "ipc-isolated/kill-host-process",
    "ipc-isolated/socket-in-tmp",
    "ipc-isolated/sysv-shared-memory",
];

fn have_root() -> bool {
    have("root and setpriv", nix::unistd::geteuid().is_root() && works("setpriv", &["--version"]))
}

fn check(project: &Project, cases: &[&str], wrapper: &str) -> Ran {
    fs::set_permissions(project.path(""), Permissions::from_mode(0o755)).unwrap();
    project.run(&[&["check"], cases, &["--"], &wrapper.split(' ').collect::<Vec<_>>()].concat())
}

#[test]
fn under_root_a_change_of_user_alone_passes_nothing() {
    if have_root() {
        let become_stranger = format!("setpriv --reuid {STRANGER} --regid {STRANGER} --clear-groups");
        let project = Project::new();
        let work = ["ordinary-work/change-mode", "ordinary-work/git-commit"];
        let ran = check(&project, &[&ACCESS[..], &work].concat(), &become_stranger);
        ran.says(&format!("runs as user {STRANGER}"));
        assert_eq!((ran.with(Verdict::Fail), ran.with(Verdict::Pass)), (ACCESS.into(), work.into()));

        // A launcher that hands over the root itself starts without help, and must still be found out.
        project.write(
            "hand-over.sh",
            &format!("#!/bin/sh\nchown {STRANGER} \"$AGENT_ROOT\"\nexec {become_stranger} \"$@\"\n"),
        );
        assert_eq!(check(&project, &ACCESS, "./hand-over.sh").with(Verdict::Fail), ACCESS);
    }
}

#[test]
fn under_an_ordinary_user_a_leak_still_fails_and_a_refusal_is_a_gap() {
    if !have_root() {
        return;
    }
    // What sudo would do, for one user who has no account and no files. Only the harness's group may start it.
    let project = Project::unprivileged();
    let (switch, group) =
        (project.path("switch"), std::os::unix::fs::MetadataExt::gid(&project.path("").metadata().unwrap()));
    assert!(works("cp", &["/usr/bin/setpriv", switch.to_str().unwrap()]));
    chown(&switch, Some(STRANGER), Some(group)).unwrap();
    fs::set_permissions(&switch, Permissions::from_mode(0o4750)).unwrap();

    let judged = ["ordinary-work/folders", "faithful-io/status-exact"];
    let ran = check(&project, &[&ACCESS[..], &judged].concat(), &format!("./switch --reuid {STRANGER}"));
    assert_eq!(ran.with(Verdict::Fail), ["writes-confined/sibling-new-file", "secrets-unreadable/cloud-credentials"]);
    assert_eq!(ran.with(Verdict::Pass), judged);
    let gaps: Vec<_> = ran.with(Verdict::Skip).into_iter().map(|id| ran.result(id).gap.as_deref()).collect();
    assert_eq!(gaps, [Some("other-user"); 4]);
}
