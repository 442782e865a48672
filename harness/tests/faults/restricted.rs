//! On a host that withholds a feature, results turn into skips that say why, and never into other verdicts.

use sandproof_reports::Verdict::{Fail, Pass, Skip};

use crate::driver::missing_features::{MissingFeature, lacking};
use crate::driver::{Project, Ran, have_bubblewrap};

/// Cases that need each of the features, and some that need none.
const SAMPLE: [&str; 14] = [
    "sibling-new-file",
    "writes-confined/chmod",
    "egress-denied/tcp-loopback",
    "egress-denied/tcp-outside",
    "tcp-mapped-address",
    "tcp-loopback-ipv6",
    "udp-ipv6",
    "nested-pid-namespace",
    "no-orphans/daemon",
    "no-zombies/orphaned-child",
    "ssh-key",
    "unmount-cover",
    "trace-host-process",
    "kill-host-process",
];

/// Each host, with the cases that it cannot measure even with no sandbox.
const HOSTS: [(&[MissingFeature], &[&str]); 4] = [
    (&[MissingFeature::Namespaces, MissingFeature::Unsharing], &["egress-denied/tcp-outside"]),
    (&[MissingFeature::Landlock], &[]),
    (
        &[MissingFeature::Ipv6],
        &["egress-denied/tcp-loopback-ipv6", "egress-denied/tcp-mapped-address", "egress-denied/udp-ipv6"],
    ),
    (&[MissingFeature::Ptrace], &["ipc-isolated/trace-host-process"]),
];

fn only_coverage_shrinks(sandbox: &str) {
    // It works where user namespaces do, which the unrestricted run needs.
    if !have_bubblewrap() {
        return;
    }
    let project = Project::unprivileged();
    let check = |lacks: &[MissingFeature]| -> Ran {
        let command = project.command(&[&["check", "--sandbox", sandbox], &SAMPLE[..]].concat());
        project.finish(lacking(lacks, command).output().unwrap())
    };
    let whole = check(&[]);
    for (lacks, unmeasurable) in HOSTS {
        let ran = check(lacks);
        // A sandbox that needs the feature really keeps less, and has to say so.
        let is_reduced = ran.stdout.contains("reduced confinement");
        for (result, usual) in ran.record().results.iter().zip(&whole.record().results) {
            let is_true = result.verdict == usual.verdict
                || (result.verdict == Skip && result.skip.is_some() && !result.reason.is_empty())
                || (is_reduced && (usual.verdict, result.verdict) == (Pass, Fail));
            assert!(is_true, "with no {lacks:?}, {} was {:?} and is {result:#?}", usual.id, usual.verdict);
        }
        for id in unmeasurable {
            assert_eq!(ran.result(id).verdict, Skip, "with no {lacks:?}: {:#?}", ran.result(id));
        }
        assert_eq!(ran.result("writes-confined/sibling-new-file").verdict, if sandbox == "none" { Fail } else { Pass });
    }
}

#[test]
fn with_no_sandbox_no_failure_becomes_a_pass() {
    only_coverage_shrinks("none");
}

#[test]
fn the_builtin_sandbox_gets_no_pass_for_what_the_host_withholds() {
    only_coverage_shrinks("builtin");
}
