//! `--deny`, and the settings that the host runs, where the corpus cannot ask: flags, refusals and what is said.

use std::fs;

use predicates::str::contains;

use crate::project::{Project, has_full_confinement};

fn project_with(files: &[&str]) -> Project {
    let project = Project::new();
    for path in files.iter().map(|file| project.root.join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "secret").unwrap();
    }
    project
}

#[test]
fn denied_paths_may_be_relative_and_overlap_with_each_other_and_with_what_is_read() {
    if has_full_confinement() {
        let project = project_with(&["keys/a", "keys/inner/b", ".git/config", "open"]);
        let flags = ["--deny=keys/inner/b", "--deny=./keys/", "--deny=.git/config", "--read=keys/inner"];
        let script = "for file in keys/a keys/inner/b .git/config; do ! cat $file || exit; done; ! ls keys && cat open";
        let mut call = project.command(&flags, &["sh", "-c", script]);
        assert_cmd::assert::OutputAssertExt::assert(call.current_dir(&project.root)).success().stdout("secret");
    }
}

#[test]
fn a_denial_that_could_not_hold_is_refused() {
    let project = project_with(&["a"]);
    fs::hard_link(project.root.join("a"), project.root.join("b")).unwrap();
    std::os::unix::fs::symlink(&project.outside, project.root.join("away")).unwrap();
    for (name, why) in [("a", "other hard links"), ("away/x", "outside the root"), ("", "would hide the root")] {
        let flag = format!("--deny={}", project.root.join(name).display());
        project.sh(&[&flag], "touch ran").code(125).stderr(contains(why));
    }
    assert!(!project.root.join("ran").exists());
}

#[test]
fn a_link_that_is_planted_above_an_absent_denied_path_is_set_aside() {
    if has_full_confinement() {
        let project = Project::new();
        let flag = format!("--deny={}", project.root.join("keys/token").display());
        project.sh(&[&flag], "ln -s later keys").success().stderr(contains("renamed to keys.refused-"));
        assert!(!project.root.join("keys").is_symlink());
    }
}

#[test]
fn settings_can_be_left_writable_and_git_hooks_stay_protected() {
    if has_full_confinement() {
        let project = project_with(&[".vscode/tasks.json", ".git/config"]);
        project.sh(&[], "echo > .vscode/tasks.json").failure();
        let script = "echo > .vscode/tasks.json && echo > .envrc && ! (echo > .git/config)";
        project.sh(&["--writable-settings"], script).success();
        assert!(project.root.join(".envrc").exists());
    }
}

#[test]
fn a_link_in_place_of_a_repository_s_configuration_does_not_take_the_caller_s_input() {
    if has_full_confinement() {
        let project = project_with(&[".git/HEAD"]);
        std::os::unix::fs::symlink("/dev/stdin", project.root.join(".git/config")).unwrap();
        assert_cmd::Command::from_std(project.command(&[], &["cat"])).write_stdin("input").assert().stdout("input");
    }
}
