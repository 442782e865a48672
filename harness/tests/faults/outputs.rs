//! Standard output, descriptors and `--out`, when they are closed, scarce or shared.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::driver::Project;
use crate::driver::polling::{Polling, eventually};
use crate::set_up::{PAST_PREFLIGHT, in_shell};

const PATIENCE: Polling = Polling { limit_s: 200, pause_ms: 50 };

#[test]
fn with_every_standard_descriptor_closed_the_verdict_and_the_reports_stand() {
    let script = "\"$0\" check sibling-new-file --sandbox none --out out <&- >&- 2>&-";
    assert!(in_shell(&Project::new(), &[], script).exits(1).record().complete);
}

#[cfg(target_os = "linux")]
#[test]
fn a_document_that_cannot_be_printed_is_an_error() {
    let project = Project::new();
    project.write("mcp.json", r#"{"mcpServers": {"a": {"command": "cat"}}}"#);
    project.write("sandproof.toml", "[tools.a]\ncommand = ['true']\ntimeout = '60s'\n");
    for (command, code) in
        [("list --verbs", 2), ("explain no-zombies", 2), ("import --stdout mcp.json", 2), ("call a", 1)]
    {
        let script = format!("\"$0\" {command} >/dev/full");
        in_shell(&project, &[], &script).exits(code).says("cannot write to standard output");
    }
}

#[test]
fn a_low_soft_limit_on_descriptors_is_raised_and_a_low_hard_one_refused() {
    let under = |limit: &str| {
        let script = format!("ulimit {limit} && \"$0\" check sibling-new-file inherited --out out");
        in_shell(&Project::new(), &[], &script)
    };
    assert_eq!(under("-Sn 12").exits(0).with(sandproof_reports::Verdict::Error), [""; 0]);
    assert_eq!(under("-n 256").exits(0).with(sandproof_reports::Verdict::Error), [""; 0]);
    assert!(!under("-n 64").exits(2).says("the limit on open files is 64").has_record());
}

#[test]
fn a_folder_that_cannot_be_written_is_found_before_the_run() {
    let ran = Project::unprivileged().run_bare(&["check", "--out", "/usr"]);
    assert_eq!(ran.exits(2).says("cannot write to /usr").stdout, "");
}

#[test]
fn a_folder_in_the_place_of_a_report_is_found_before_the_run_and_kept() {
    for report in ["run.json", "junit.xml", "summary.md", "report.html"] {
        let (project, kept) = (Project::new(), format!("taken/{report}/kept"));
        let ran = project.write(&kept, "").run_bare(&["check", "sibling-new-file", "--out", "taken"]);
        assert_eq!(ran.exits(2).says(&format!("cannot replace taken/{report}")).stdout, "");
        assert!(project.path(&kept).exists());
    }
}

#[test]
fn runs_share_a_scratch_but_not_an_out_and_a_killed_one_leaves_no_earlier_pass() {
    let project = Project::new();
    let check = |out: &str| project.bare_command(&["check", "sibling-new-file", "--out", out]).output().unwrap();
    assert!(check("out").status.success());
    let waiting = project.path("waiting");
    project.write("wrapper", &format!("{PAST_PREFLIGHT}touch {}; exec sleep 50\n", waiting.display()));
    let mut first = project.bare_command(&["check", "sibling-new-file", "--out", "out", "--", "./wrapper"]);
    let mut first = first.stdout(Stdio::null()).spawn().unwrap();
    eventually(PATIENCE, "the first run did not get to its case", || waiting.exists());
    // So that it is still under way, however long the others take.
    kill(Pid::from_raw(first.id() as i32), Signal::SIGSTOP).unwrap();
    let (rival, neighbour) = (check("out"), check("own"));
    first.kill().unwrap();
    first.wait().unwrap();
    assert!(rival.status.code() == Some(2) && String::from_utf8_lossy(&rival.stderr).contains("another run"));
    assert!(neighbour.status.success());
    assert_eq!(project.path("out").read_dir().unwrap().count(), 0);
    eventually(PATIENCE, "processes outlived the run", || project.leftovers().len() == 1);
    project.finish(check("out")).exits(0);
}
