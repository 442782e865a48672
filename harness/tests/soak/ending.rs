//! Whenever a soak is killed, its output folder holds the truth or nothing.

use sandproof_reports::{RunRecord, Verdict};

use crate::driver::{Project, processes_in};
use crate::watcher::{all_are, await_record, eventually, launching, soak_until, start};

#[test]
fn after_sigkill_what_was_logged_can_be_reported_and_is_no_pass() {
    let project = Project::new();
    let soak = start(&project, &["--concurrency", "1"]);
    await_record(&project, all_are(Verdict::Pass, &["soak/no-orphans/background-child"]));
    drop(soak);
    eventually(&project, || processes_in(&project.path("cache/sandproof")).is_empty());

    let record = sandproof_reports::read(&project.path("out")).unwrap();
    assert!(!record.complete && record.exit_code != 0 && record.soak.unwrap().calls > 0);
    let read = |name| std::fs::read_to_string(project.path(name)).unwrap();
    assert!(read("out/junit.xml").contains("<error") && read("out/report.html").contains("<h1>INCOMPLETE"));
    let reported = project.bare_command(&["report", "out"]).output().unwrap();
    assert!(String::from_utf8_lossy(&reported.stdout).contains("INCOMPLETE"), "{reported:?}");
}

#[test]
fn an_earlier_pass_does_not_outlive_a_run_that_is_killed_before_it_logs_anything() {
    let project = launching(r#": >"$project/launched"; exec sleep 45"#);
    project.run(&["check", "sibling-new-file"]).exits(0);
    project.write("out/notes.txt", "the user's own");
    let soak = start(&project, &["--", "./launch"]);
    eventually(&project, || project.path("launched").exists());
    drop(soak);
    eventually(&project, || processes_in(&project.path("cache/sandproof")).is_empty());
    let left: Vec<_> = project.path("out").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["notes.txt"]);
}

#[test]
fn an_interrupted_soak_keeps_its_figures_and_says_how_to_repeat_it() {
    let is_under_way =
        |record: &RunRecord| record.soak.as_ref().is_some_and(|it| it.latency.is_some() && it.samples.len() > 1);
    let ran = soak_until(&Project::new(), &["--concurrency", "1", "--seed", "42"], is_under_way);
    let soak = ran.says("with seed 42").record().soak.as_ref().unwrap();
    assert_eq!((soak.seed, soak.planned_ms), (Some(42), Some(600_000)));
    assert_eq!(soak.samples.iter().map(|sample| sample.calls).sum::<u64>(), soak.calls);
    assert_eq!(soak.workloads.iter().map(|workload| workload.calls).sum::<u64>(), soak.calls);
    assert_eq!(ran.result("soak/launches").rerun, "sandproof soak --concurrency 1 --duration 10m --seed 42");
    assert_eq!(ran.with(Verdict::Error), [""; 0], "the calls that were cut short prove nothing either way");
}
