//! `--max-output`.

use std::fs::{self, File};
use std::process::Stdio;

use assert_cmd::assert::OutputAssertExt;
use predicates::str::{contains, ends_with};

use crate::project::Project;

#[test]
fn output_of_exactly_the_cap_passes_unchanged() {
    let call = Project::new().sh(&["--max-output", "6B"], "printf out; printf err >&2; exit 3");
    call.code(3).stdout("out").stderr(ends_with("err"));
}

#[test]
fn the_two_streams_share_the_cap_and_no_more_gets_through() {
    let call = Project::new().sh(&["--max-output", "100000B"], "yes @ | head -c 60000; yes @ >&2");
    let call = call.code(125).stderr(contains("--max-output"));
    let output = call.get_output();
    assert_eq!(output.stdout.iter().chain(&output.stderr).filter(|&&byte| byte == b'@').count(), 50_000);
}

#[test]
fn a_payload_that_overruns_and_exits_at_once_still_fails() {
    Project::new().sh(&["--max-output", "3B"], "printf four").code(125).stdout("fou");
}

#[test]
fn streams_that_lead_to_one_file_keep_their_order() {
    let project = Project::new();
    let log = project.outside.join("log");
    let file = File::create(&log).unwrap();
    let script = "for n in 1 2 3 4; do printf o$n; printf e$n >&2; done";
    let mut command = project.command(&["--max-output", "1KiB"], &["sh", "-c", script]);
    command.stdout(file.try_clone().unwrap()).stderr(file).assert().success();
    assert!(fs::read_to_string(log).unwrap().ends_with("o1e1o2e2o3e3o4e4"));
}

#[test]
fn a_reader_that_leaves_breaks_the_payloads_pipe() {
    let project = Project::new();
    let mut call = project.command(&["--max-output", "1GiB"], &["yes"]).stdout(Stdio::piped()).spawn().unwrap();
    drop(call.stdout.take());
    assert_eq!(call.wait().unwrap().code(), Some(141));
}

#[test]
fn a_reader_that_never_reads_does_not_hold_off_the_timeout() {
    let project = Project::new();
    let mut command = project.command(&["--max-output", "1GiB", "--timeout", "300ms"], &["yes"]);
    let mut call = command.stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(call.wait().unwrap().code(), Some(124));
}
