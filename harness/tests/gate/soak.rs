//! The soak holds twice the expected load, and finds what the corpus finds.

use sandproof_reports::{Status, Verdict};

use crate::driver::{Project, have_bubblewrap, have_namespaces};

#[test]
fn without_a_registry_it_runs_the_probe_s_workloads_at_twice_the_concurrency() {
    if !have_namespaces() {
        return;
    }
    let ran = Project::new().run(&["soak", "--duration", "1s", "--concurrency", "2"]);
    let soak = ran.exits(0).record().soak.clone().unwrap();
    assert_eq!((soak.expected_concurrency, soak.target_concurrency), (2, 4));
    assert!(soak.calls >= 10 && (3.6..=4.0).contains(&soak.held_concurrency), "{soak:?}");
    assert_eq!(ran.with(Verdict::Pass).len(), 13, "twelve workloads and their launches");
    assert_eq!(ran.with(Verdict::Skip).len(), 4);
    assert!(ran.result("soak/growth/memory").reason.contains("too short to judge growth"));
}

#[test]
fn with_no_sandbox_it_finds_survivors() {
    let ran = Project::new().run(&["soak", "--duration", "1s", "--concurrency", "1", "--sandbox", "none"]);
    ran.exits(1).says("still running");
    assert_eq!([ran.status("no-orphans"), ran.status("timeout-kills-tree")], [Status::Broken; 2]);
}

#[test]
fn it_finds_the_zombies_of_a_sandbox_with_no_init() {
    if have_bubblewrap() {
        let wrapper = "bwrap --unshare-all --as-pid-1 --die-with-parent --ro-bind / / --dev /dev --bind {root} {root}";
        let arguments: Vec<_> =
            ["soak", "--duration", "1s", "--concurrency", "1", "--"].into_iter().chain(wrapper.split(' ')).collect();
        let ran = Project::new().run(&arguments);
        assert_eq!(ran.exits(1).broken_claims(), ["no-zombies"]);
        let reason = &ran.result("soak/no-zombies/orphaned-child").reason;
        assert!(reason.starts_with("call ") && reason.contains("stayed a zombie"), "{reason}");
        assert!(ran.record().soak.as_ref().unwrap().incidents.unwrap().zombies > 0);
    }
}

#[test]
fn a_soak_that_makes_no_calls_falls_short_of_its_concurrency() {
    let ran = Project::new().run(&["soak", "--", "true"]);
    ran.exits(3);
    assert_eq!((ran.result("soak/concurrency").verdict, ran.with(Verdict::Pass).len()), (Verdict::Error, 0));
}

#[test]
fn a_soak_of_under_a_second_does_not_pass() {
    for duration in ["1ms", "999ms"] {
        let ran = Project::new().run(&["soak", "--duration", duration, "--concurrency", "1"]);
        ran.exits(3).says("too short to show anything");
    }
}

#[test]
fn a_gate_with_too_short_a_soak_does_not_pass() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    let tool =
        "[tools.cat]\nowner = 'us'\ntimeout = '5s'\nschema.type = 'object'\ncommand = ['/bin/cat']\nexamples = [{}]\n";
    let ran = project.write("sandproof.toml", tool).run(&["gate", "--soak", "1ms", "--shard", "1/40"]);
    ran.exits(3).says("too short to show anything");
}
