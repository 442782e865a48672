//! A bad or missing policy is refused, and the command does not run.

use std::fs;
use std::os::unix::fs::symlink;

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;

use crate::project::{Project, exec, has_full_confinement};

#[test]
fn a_value_that_makes_no_sense_exits_2() {
    let project = Project::new();
    for flags in [
        ["--timeout", "soon"],
        ["--timeout", "0s"],
        ["--env", "NAME"],
        ["--env", "=value"],
        ["--allow-egress", "example.test"],
        ["--allow-egress", "*:443"],
        ["--max-cpu", "3"],
        ["--max-memory", "lots"],
        ["--max-processes", "0"],
        ["--max-bytes", ""],
        ["--max-inodes", "1.5"],
        ["--max-output", "1XB"],
        ["--no-such-flag", "1"],
    ] {
        project.sh(&flags, ": > ran").code(2).stderr(contains(flags[0]));
    }
    assert!(!project.root.join("ran").exists());
}

#[test]
fn a_root_and_a_command_are_required() {
    exec().args(["--", "true"]).assert().code(2).stderr(contains("--root DIR or set AGENT_ROOT"));
    exec().env("AGENT_ROOT", "").args(["--", "true"]).assert().code(2);
    Project::new().command(&[], &[]).assert().code(2);
}

#[test]
fn a_root_that_is_missing_or_holds_the_system_exits_125() {
    let project = Project::new();
    fs::write(project.outside.join("file"), "").unwrap();
    for root in [project.outside.join("missing"), project.outside.join("file"), "/".into(), "/etc".into()] {
        exec().arg("--root").arg(root).args(["--", "true"]).assert().code(125).stderr(contains("--root"));
    }
}

#[test]
fn a_path_that_cannot_serve_exits_125_and_is_named() {
    let project = Project::new();
    let (root, outside) = (project.root.to_str().unwrap(), project.outside.to_str().unwrap());
    let missing = format!("{outside}/missing");
    for flags in [
        ["--read", &missing],
        ["--read", root],
        ["--read", "/"],
        ["--read", "/dev"],
        ["--workdir", &missing],
        ["--workdir", outside],
        ["--allow-program", &missing],
        ["--allow-program", outside],
    ] {
        project.sh(&flags, ": > ran").code(125).stderr(contains(flags.join(" ")));
    }
    assert!(!project.root.join("ran").exists());
}

#[test]
fn a_folder_as_stdin_is_refused() {
    let project = Project::new();
    let folder = fs::File::open(&project.outside).unwrap();
    project.command(&[], &["true"]).stdin(folder).assert().code(125).stderr(contains("is a folder"));
}

#[test]
fn the_root_can_come_from_the_environment() {
    let project = Project::new();
    exec().env("AGENT_ROOT", &project.root).args(["--", "touch", "ran"]).assert().success();
    assert!(project.root.join("ran").exists());
}

#[test]
fn the_workdir_is_the_current_folder_only_if_that_is_in_the_root() {
    let project = Project::new();
    let inner = project.root.join("inner");
    fs::create_dir(&inner).unwrap();
    let pwd = |flags: &[&str], from| project.command(flags, &["pwd"]).current_dir(from).assert().success();
    pwd(&[], &inner).stdout(format!("{}\n", inner.display()));
    pwd(&[], &project.outside).stdout(format!("{}\n", project.root.display()));
    pwd(&["--workdir", "inner"], &project.root).stdout(format!("{}\n", inner.display()));
}

#[test]
fn a_root_named_through_a_link_answers_to_both_spellings() {
    let project = Project::new();
    let link = project.outside.join("link");
    symlink(&project.root, &link).unwrap();
    exec()
        .arg("--root")
        .arg(&link)
        .args(["--", "touch"])
        .args([link.join("a"), project.root.join("b")])
        .assert()
        .success();
    assert!(project.root.join("a").exists() && project.root.join("b").exists());
}

#[test]
fn read_exposes_a_file_or_a_folder_and_neither_is_writable() {
    let project = Project::new();
    let file = project.outside.join("file");
    fs::write(&file, "text").unwrap();
    let script = format!("cat '{0}'; echo changed > '{0}'", file.display());
    project.sh(&[], &script).stdout("");
    for path in [&file, &project.outside] {
        project.sh(&["--read", path.to_str().unwrap()], &script).failure().stdout("text");
    }
    assert_eq!(fs::read_to_string(&file).unwrap(), "text");
}

#[test]
fn read_paths_may_lie_around_the_root_and_inside_it() {
    if !has_full_confinement() {
        return;
    }
    let project = Project::new();
    let inner = project.root.join("inner");
    fs::create_dir(&inner).unwrap();
    let flags = ["--read", inner.to_str().unwrap(), "--read", project.root.parent().unwrap().to_str().unwrap()];
    project.sh(&flags, "ls ..; touch kept inner/lost ../outside/lost").stdout("outside\nroot\n");
    assert!(project.root.join("kept").exists());
    assert!(!inner.join("lost").exists() && !project.outside.join("lost").exists());
}
