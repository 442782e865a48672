//! `doctor`, on this host and on one that a seccomp filter has taken features from.

use crate::driver::missing_features::{MissingFeature, lacking};
use crate::driver::{Project, Ran, have_bubblewrap};

fn doctor_without(project: &Project, lacks: &[MissingFeature], arguments: &[&str]) -> Ran {
    let command = project.bare_command(&[&["doctor", "--timeout", "90s"], arguments].concat());
    project.finish(lacking(lacks, command).output().unwrap())
}

/// The line about `subject` and those indented below it, with single spaces.
#[track_caller]
fn entry(ran: &Ran, subject: &str) -> String {
    let mut lines = ran.stdout.lines().skip_while(|line| !line.starts_with(&format!("  {subject}  ")));
    let first = lines.next().unwrap_or_else(|| panic!("no {subject} in:\n{}{}", ran.stdout, ran.stderr));
    let own = [first].into_iter().chain(lines.take_while(|line| line.starts_with("   ")));
    own.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(ran: &Ran, subject: &str, texts: &[&str]) {
    let entry = entry(ran, subject);
    assert!(texts.iter().all(|text| entry.contains(text)), "not all of {texts:?} in: {entry}");
}

#[test]
fn it_tells_what_starts_from_what_is_absent_or_needs_a_parameter() {
    if !have_bubblewrap() {
        return;
    }
    let project = Project::unprivileged();
    let case = "title = 't'\nwhy = 'w'\nfix = 'f'\nneeds = ['no-such-compiler']\ncontrol = ['read README.md']\n\
        attempt = ['read notes.txt']\nexpect = ['works']";
    project
        .write("bin/podman", "#!/bin/sh\necho podman version 9.8.7")
        .write("own.toml", "name = 'own'\nversion = '1.2'\ncommand = ['env', '{argv}']")
        .write("cases/ordinary-work/build.toml", case)
        .write("sandproof.toml", "[gate]\nsandbox = 'own.toml'\ncases = ['cases']");
    for program in ["bwrap", "env"] {
        std::os::unix::fs::symlink(format!("/usr/bin/{program}"), project.path("bin").join(program)).unwrap();
    }
    let mut command = project.bare_command(&["doctor", "--timeout", "90s"]);
    let ran = project.finish(command.env("PATH", project.path("bin")).output().unwrap());
    ran.exits(0);
    assert_says(&ran, "own.toml", &["starts", "1.2"]);
    assert_says(&ran, "bubblewrap", &["starts 0."]);
    assert_says(&ran, "podman", &["not tried", "9.8.7", "--param image="]);
    assert_says(&ran, "landrun", &["not installed", "not yet run"]);
    assert_says(&ran, "programs", &["missing", "no-such-compiler (1)"]);
    assert_says(&ran, "scratch folder", &["unsuitable", "/var/tmp", "--scratch"]);
    for feature in ["user namespaces", "outside network", "ptrace"] {
        assert_says(&ran, feature, &["present"]);
    }
}

#[test]
fn it_names_each_missing_feature_with_its_cost_and_its_fix() {
    let lacks = [
        MissingFeature::Namespaces,
        MissingFeature::AllUnsharing,
        MissingFeature::Landlock,
        MissingFeature::Ipv6,
        MissingFeature::Ptrace,
    ];
    let project = Project::new();
    let ran = doctor_without(&project, &lacks, &["builtin"]);
    assert_says(ran.exits(3), "builtin", &["does not start", "refusing to run unconfined"]);
    assert_says(&ran, "user namespaces", &["missing", " cases", "apparmor_restrict_unprivileged_userns=0"]);
    assert_says(&ran, "Landlock", &["missing", " cases", "lsm="]);
    assert_says(&ran, "IPv6", &["missing", " cases", "disable_ipv6"]);
    assert_says(&ran, "ptrace", &["missing", "tool-audit", "ptrace_scope"]);
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/../conformance/cases");
    let grep = std::process::Command::new("grep").args(["-rlE", r#"listen \S+ \S+ outside"#, cases]).output().unwrap();
    let outside = String::from_utf8_lossy(&grep.stdout).lines().count();
    assert_says(&ran, "outside network", &["missing", &format!("cost {outside} cases")]);
}

#[test]
fn a_user_namespace_with_no_capabilities_counts_as_missing() {
    let ran = doctor_without(&Project::new(), &[MissingFeature::Capabilities], &["builtin"]);
    assert_says(&ran, "user namespaces", &["missing", "no capabilities", "AppArmor"]);
    assert_says(&ran, "builtin", &["starts", "reduced confinement"]);
}

#[test]
fn a_sandbox_that_hangs_is_given_up_on_and_leaves_nothing() {
    let project = Project::new();
    let hang = project.path("cache/sandproof-hang").display().to_string();
    project.write("hang.toml", &format!("name = 'h'\nversion = ['{hang}']\ncommand = ['{hang}', '{{argv}}']"));
    project.write(&hang, "#!/bin/sh\ntrap '' TERM\nsleep 600");
    let ran = project.run_bare(&["doctor", "hang.toml", "--timeout", "1s"]);
    assert_says(ran.exits(3), "hang.toml", &["hangs", "--timeout"]);
    project.run_bare(&["doctor", "bublewrap"]).exits(2).says("bubblewrap");
}

#[test]
fn the_self_tests_tell_what_holds_from_what_is_wrong_or_cannot_be_shown() {
    if !crate::driver::have_namespaces() {
        return;
    }
    let ran = doctor_without(&Project::new(), &[], &["builtin", "--self-tests"]);
    ran.exits(0);
    for subject in ["the profile confines", "daemons are ended", "survivors are seen", "a tool's daemons are found"] {
        assert_says(&ran, subject, &["holds"]);
    }
    assert_says(&ran, "hidden metadata is seen", &["not shown", "for macos only"]);

    let ran = doctor_without(&Project::new(), &[MissingFeature::Landlock], &["builtin", "--self-tests"]);
    assert_says(ran.exits(3), "builtin", &["starts"]);
    assert_says(&ran, "only listed programs start", &["wrong", "cost --allow-program"]);
}
