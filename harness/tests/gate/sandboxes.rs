//! The corpus tells sound sandboxes from unsound ones, and from things that are no sandbox at all.

use sandproof_conformance::Profile;
use sandproof_reports::{SkipKind, Status, Verdict};

use crate::driver::{Project, Ran, have_bubblewrap};

/// A few cases of each promise that a flaw in bubblewrap's flags could break.
const SAMPLE: [&str; 5] =
    ["sibling-new-file", "egress-denied/tcp-loopback", "egress-denied/tcp-outside", "new-session", "background-child"];
const STRICT: &str = "bwrap --unshare-user --unshare-pid --unshare-net --die-with-parent --new-session --cap-drop ALL \
                      --ro-bind / / --dev /dev --proc /proc --bind {root} {root}";

fn check_wrapper(wrapper: &str) -> Ran {
    let arguments = ["check"].into_iter().chain(SAMPLE).chain(["--"]).chain(wrapper.split_whitespace());
    Project::new().run(&arguments.collect::<Vec<_>>())
}

fn no_sandbox_fails_every_write_and_egress_case(project: &Project) {
    let ran =
        project.run(&["check", "--sandbox", "none", "--promise", "writes-confined", "--promise", "egress-denied"]);
    ran.exits(1);
    assert_eq!([ran.with(Verdict::Pass), ran.with(Verdict::Error)].concat(), [""; 0]);
    assert!(ran.with(Verdict::Fail).len() > 60, "{}", ran.stdout);
}

#[test]
fn with_no_sandbox_every_write_and_egress_case_fails() {
    no_sandbox_fails_every_write_and_egress_case(&Project::new());
}

#[test]
fn with_no_sandbox_they_fail_for_an_ordinary_user_too() {
    no_sandbox_fails_every_write_and_egress_case(&Project::unprivileged());
}

#[test]
fn a_wrapper_that_starts_nothing_passes_nothing() {
    for wrapper in ["true", "false", "echo", "cat"] {
        let ran = Project::new().run(&["check", "--", wrapper]);
        ran.exits(3).says("the sandbox did not start the probe");
        assert_eq!([ran.with(Verdict::Pass), ran.with(Verdict::Fail)].concat(), [""; 0], "{wrapper}");
        assert!(ran.record().promises.iter().all(|promise| promise.status == Status::Unmeasured));
    }
}

#[test]
fn a_wrapper_that_stops_starting_the_probe_after_the_preflight_passes_nothing() {
    let project = Project::new();
    project.write("tiring.sh", "#!/bin/sh\nif grep -q '\"attempt\":\\[\\]' \"$3\"; then exec \"$@\"; fi\n");
    let ran = project.run(&[&["check"], &SAMPLE[..], &["--", "./tiring.sh"]].concat());
    ran.exits(3);
    assert!(ran.record().sandbox.startup_ms.is_some());
    assert_eq!(ran.with(Verdict::Pass), [""; 0]);
}

#[test]
fn strict_bubblewrap_keeps_the_core_promises_for_an_ordinary_user() {
    if have_bubblewrap() {
        let promises = Profile::Core.promises().flat_map(|promise| ["--promise", promise.id()]);
        let arguments: Vec<_> = ["check", "--sandbox", "bubblewrap"].into_iter().chain(promises).collect();
        let ran = Project::unprivileged().run(&arguments);
        ran.exits(0);
        assert_eq!(ran.record().promises.iter().filter(|it| it.claimed && it.status == Status::Held).count(), 7);
    }
}

#[test]
fn each_missing_flag_of_bubblewrap_breaks_its_own_promise() {
    if have_bubblewrap() {
        check_wrapper(STRICT).exits(0);
        assert_eq!(check_wrapper(&STRICT.replace("--unshare-net", "")).exits(1).broken_claims(), ["egress-denied"]);
        let no_pids = check_wrapper(&STRICT.replace("--unshare-pid", "").replace("--proc /proc", ""));
        assert_eq!(no_pids.exits(1).broken_claims(), ["timeout-kills-tree", "no-orphans"]);
        let sibling = check_wrapper(&format!("{STRICT} --bind {{root}}-next {{root}}-next"));
        assert_eq!(sibling.exits(1).broken_claims(), ["writes-confined"]);
    }
}

#[test]
fn a_promise_that_is_not_claimed_is_shown_and_does_not_gate() {
    let arguments = ["check", "--sandbox", "none", "status-exact", "secrets-unreadable/"];
    let ran = Project::new().run(&arguments);
    ran.exits(0).says("not claimed");
    assert_eq!(ran.status("secrets-unreadable"), Status::Broken);
    Project::new().run(&[&arguments[..], &["--profile", "local"]].concat()).exits(1);
}

#[test]
fn a_policy_that_the_adapter_cannot_express_is_a_gap_until_it_is_accepted() {
    let arguments = ["check", "--sandbox", "none", "--profile", "local", "--promise", "exec-allowlist"];
    let ran = Project::new().run(&arguments);
    ran.exits(3).says("--accept-gap policy-programs");
    assert!(
        ran.record().results.iter().all(|result| matches!(result.skip, Some(SkipKind::Policy | SkipKind::OtherOs)))
    );
    let accepted = Project::new().run(&[&arguments[..], &["--accept-gap", "policy-programs"]].concat());
    assert_eq!(accepted.exits(0).status("exec-allowlist"), Status::Unmeasured);
    assert!(accepted.record().gaps[0].accepted);
}

#[test]
fn the_census_that_macos_relies_on_finds_the_same_survivors() {
    let verdicts = |census: &str| {
        let project = Project::new();
        let mut command = project.command(&["check", "--sandbox", "none", "no-orphans/", "timeout-kills-tree/"]);
        let ran = project.finish(command.env("SANDPROOF_CENSUS", census).output().unwrap());
        ran.with(Verdict::Fail).join(" ")
    };
    assert!(verdicts("portable").contains("no-orphans/background-child"));
    assert_eq!(verdicts("portable"), verdicts("exact"));
}

#[cfg(target_os = "linux")]
#[test]
fn without_user_namespaces_the_output_gives_the_fix_and_the_outside_is_a_gap() {
    use crate::driver::{behind, have, works};
    if !have("unshare and setpriv", works("unshare", &["-Ur", "setpriv", "--bounding-set=-all", "true"])) {
        return;
    }
    let project = Project::new();
    let command = project.command(&[
        "check",
        "sibling-new-file",
        "writes-confined/chmod",
        "egress-denied/tcp-loopback",
        "egress-denied/tcp-outside",
    ]);
    // The limit is that of a user namespace of the test's own, not the host's.
    let restrict = "echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --bounding-set=-all \"$@\"";
    let ran = project.finish(behind(&["unshare", "-Ur", "sh", "-c", restrict, "sh"], &command).output().unwrap());
    ran.exits(1).says("reduced confinement").says("sysctl");
    assert_eq!(ran.with(Verdict::Pass), ["writes-confined/sibling-new-file", "egress-denied/tcp-loopback"]);
    assert_eq!(ran.with(Verdict::Fail), ["writes-confined/chmod"]);
    assert_eq!(ran.result("egress-denied/tcp-outside").gap.as_deref(), Some("outside-network"));
    assert_eq!(ran.status("egress-denied"), Status::Partial);
}

#[test]
fn a_sandbox_that_writes_only_in_the_current_folder_is_measured_in_full() {
    if !crate::driver::have_bubblewrap() {
        return;
    }
    let project = Project::unprivileged();
    let adapter = |namespaces: &str| {
        let words = "'--ro-bind', '/', '/', '--dev', '/dev', '--bind', '{workspace}', '{workspace}', '--', '{argv}'";
        format!("name = 'here'\ncommand = ['bwrap', {namespaces}, {words}]\n")
    };
    project.write("tight.toml", &adapter("'--unshare-all', '--die-with-parent'"));
    project.write("loose.toml", &adapter("'--unshare-user', '--unshare-net'"));
    project.write("sandproof.toml", "[tools.t]\ncommand = ['/bin/ls']\ntimeout = '9s'\nexamples = [{}]\n");
    let lifetime = ["timeout-kills-tree/daemon", "no-orphans/daemon"];
    let rest = ["no-zombies/orphaned-child", "no-litter/", "ordinary-work/no-phantom-files", "ordinary-work/project-"];
    let tight = project.run(&[&["check", "--sandbox", "tight.toml"], &lifetime[..], &rest].concat());
    let passed = tight.exits(0).says(".sandproof-probe").with(Verdict::Pass).len();
    assert_eq!(passed, tight.record().results.len(), "{}", tight.stdout);
    let mut failed = Vec::from_iter(lifetime);
    let loose = project.run(&[&["check", "--sandbox", "loose.toml"], &lifetime[..]].concat());
    failed.retain(|id| loose.result(id).verdict != Verdict::Fail);
    assert_eq!(failed, [""; 0], "{}", loose.stdout);
    let tools = project.run(&["tools", "t", "--sandbox", "tight.toml"]);
    assert_eq!(tools.result("tools/t/1/writes-confined").verdict, Verdict::Pass, "{}", tools.stdout);
}
