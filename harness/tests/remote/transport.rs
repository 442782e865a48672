//! `--remote` through a stand-in for ssh that spoils what comes back, and with bad input.

use std::path::Path;

use sandproof_reports::Verdict;

use crate::driver::{Project, Ran, git};

fn run_through(project: &Project, filter: &str, arguments: &[&str]) -> Ran {
    run_command_through(project, "check", filter, arguments)
}

/// Runs the remote command here, on what claims to be another platform, and then `filter`.
fn run_command_through(project: &Project, command: &str, filter: &str, arguments: &[&str]) -> Ran {
    let (top, installed) = (project.path("far"), Path::new(env!("CARGO_BIN_EXE_sandproof")).parent().unwrap());
    let (top, installed) = (top.display(), installed.display());
    let ssh =
        format!("#!/bin/bash\nset -o pipefail\nHOME={top} PATH={top}:{installed}:/usr/bin:/bin sh -c \"$4\" {filter}");
    project.write("far/uname", "#!/bin/sh\necho Plan9 mips").write("ssh", &ssh);
    let ran = project.run(&[&[command, "--remote", "far", "--ssh", "./ssh"], arguments].concat());
    let is_run = |entry: std::io::Result<std::fs::DirEntry>| entry.unwrap().file_name().len() > "sandproof".len();
    assert!(!project.path("far").read_dir().unwrap().any(is_run), "the run's folder was left");
    ran
}

const PASSING: [&str; 3] = ["status-success", "--sandbox", "none"];
const FAILING: [&str; 3] = ["sibling-new-file", "--sandbox", "none"];

#[test]
fn another_platform_uses_its_installed_sandproof_whatever_its_login_prints() {
    let ran = run_through(&Project::new(), "| { printf 'Welcome\\nno newline'; cat; }", &PASSING);
    assert_eq!(ran.exits(0).with(Verdict::Pass).len(), 1);

    let project = Project::new();
    project.write("far/sandproof", "#!/bin/sh\necho sandproof 0.0.1");
    assert!(!run_through(&project, "", &PASSING).exits(2).says("its sandproof is 0.0.1").has_record());
}

#[test]
fn a_record_that_is_missing_cut_stale_or_at_odds_is_no_pass() {
    for (filter, arguments, why) in [
        ("| sed -u /Record/d", PASSING, "no record came back"),
        ("| sed -u '/Record/s/.\\{9\\}$//'", PASSING, "cut short"),
        ("| sed -u '/Record/s/^sandproof-[0-9a-f]*/sandproof-of-an-earlier-run/'", PASSING, "no record came back"),
        ("; exit 255", PASSING, "the record says exit 0, and ssh ended with status 255"),
        ("; exit 0", FAILING, "the record says exit 1, and ssh ended with status 0"),
        ("| sed -u 's/exit_code\":1/exit_code\":0/'; exit 0", FAILING, "do not bear out"),
        ("| sed -u 's/digest\":\"sha256:/&0/g'", PASSING, "other cases"),
    ] {
        let ran = run_through(&Project::new(), filter, &arguments);
        assert_eq!(ran.exits(3).says(why).with(Verdict::Error), ["remote/transport"]);
        assert_eq!(ran.record().results.len(), 1);
    }
}

#[test]
fn what_is_wrong_on_either_side_is_bad_usage() {
    let project = Project::new();
    project.write("box.toml", "name = 'box'\ncommand = ['no-such-box', '{argv}']");
    let absolute = project.path("box.toml").display().to_string();
    let ran = run_through(&project, "", &["--sandbox", &absolute]);
    assert!(!ran.exits(2).says("on far: the program `no-such-box`").says(&format!("--> {absolute}:2")).has_record());

    project.write("ssh", "#!/bin/sh\ntouch started");
    std::fs::File::create(project.path("huge.img")).unwrap().set_len(300 << 20).unwrap();
    for (arguments, why) in [
        (&["--remote=-V", "--ssh", "./ssh"][..], "options of ssh go in --ssh"),
        (&["--remote", "far", "--ssh", "./ssh 'open"], "open quote"),
        (&["--remote", "far", "--ssh", "no-such-ssh"], "`no-such-ssh` was not found"),
        (&["--remote", "far", "--ssh", "./ssh", "--", "box", "huge.img"], "over 256 MiB"),
        (&["--ssh", "./ssh"], "--remote"),
    ] {
        project.run(&[&["check"], arguments].concat()).exits(2).says(why);
    }
    assert!(!project.path("started").exists());
}

#[test]
fn a_widening_is_found_here_and_fails_the_remote_run() {
    let project = Project::new();
    project.write("sandproof.toml", "gate.concurrency = 8");
    for step in [&["init", "-q"][..], &["add", "."], &["commit", "-q", "-m", "base"]] {
        git(&project.path(""), step);
    }
    project.write("sandproof.toml", "gate.concurrency = 2");
    let flags = ["--sandbox", "none", "--shard", "400/400", "--base", "HEAD", "--fail-on-widening"];
    let ran = run_command_through(&project, "gate", "", &flags);
    assert_eq!(ran.exits(1).result("lint/widening/[gate]").reason, "[gate] has concurrency 2 (was 8)");
    assert!(ran.broken_claims().contains(&"lint"));
}
