//! `--project` and `--pass-env`: a user's toolchains, identity and worktrees, and nothing more of theirs.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use assert_cmd::assert::{Assert, OutputAssertExt};
use predicates::str::contains;

use crate::driver::{git, have, works};
use crate::project::{Project, has_full_confinement, has_python};

fn put(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The folder beside the root is the home, and `folders` of it lead the PATH.
fn at_home(project: &Project, folders: &[&str], flags: &[&str], payload: &[&str]) -> Assert {
    let own = folders.iter().map(|folder| project.outside.join(folder));
    let path = std::env::join_paths(own.chain(["/usr/local/bin", "/usr/bin", "/bin"].map(Into::into))).unwrap();
    project.command(flags, payload).env_clear().env("HOME", &project.outside).env("PATH", path).assert()
}

#[test]
fn a_toolchain_in_the_home_runs_with_project_and_is_named_without() {
    if !has_full_confinement() {
        return;
    }
    let project = Project::new();
    put(&project.outside.join(".local/bin/cat"), "#!/bin/sh\n/bin/cat \"${0%/bin/*}/lib/greeting\"");
    put(&project.outside.join(".local/bin/mine"), "#!/bin/sh\n");
    put(&project.outside.join(".local/lib/greeting"), "from the home");
    let run = |flags, payload| at_home(&project, &[".local/bin", ""], flags, payload);
    run(&[], &["cat"]).success().stdout("").stderr(contains(".local/bin/cat")).stderr(contains("runs in its place"));
    run(&[], &["mine"]).code(127).stderr(contains(".local/bin/mine")).stderr(contains("--project"));
    run(&["--project"], &["cat"]).success().stdout("from the home").stderr("");

    for secret in [".local/share/token", ".cargo/credentials.toml", ".gitconfig"].map(|it| project.outside.join(it)) {
        put(&secret, "# decoy");
        at_home(&project, &[".local/bin", ""], &["--project"], &["/bin/cat", secret.to_str().unwrap()])
            .code(1)
            .stdout("");
    }
    run(&["--project"], &["sh", "-c", r#"touch ~/a "$TMPDIR/b" && mkdir -p "$XDG_CACHE_HOME/c""#]).success();
    assert_eq!(fs::read_dir(&project.root).unwrap().count(), 0);
}

#[test]
fn links_that_the_command_could_have_planted_open_nothing() {
    if !has_full_confinement() {
        return;
    }
    let project = Project::new();
    let key = project.outside.join(".ssh/key");
    put(&key, "decoy");
    fs::create_dir_all(project.root.join(".venv/bin")).unwrap();
    symlink(&key, project.root.join(".venv/bin/python")).unwrap();
    symlink(key.parent().unwrap(), project.root.join("tools")).unwrap();
    at_home(&project, &["../root/tools"], &["--project"], &["cat", key.to_str().unwrap()]).code(1).stdout("");

    git(&project.outside, &["init", "-q", "other"]);
    let other = project.outside.join("other");
    git(&other, &["commit", "-q", "--allow-empty", "-m", "first"]);
    git(&other, &["worktree", "add", "-q", "../theirs"]);
    fs::copy(project.outside.join("theirs/.git"), project.root.join(".git")).unwrap();
    at_home(&project, &[], &["--project"], &["ls", other.join(".git").to_str().unwrap()]).failure().stdout("");
}

#[test]
fn git_commits_as_the_user_in_a_linked_worktree_and_cannot_plant_a_hook() {
    if !has_full_confinement() {
        return;
    }
    let project = Project::new();
    let main = project.outside.join("main");
    put(&project.outside.join(".gitconfig"), "[user]\nname = A User\nemail = user@example.invalid\n");
    git(&project.outside, &["init", "-q", "main"]);
    git(&main, &["commit", "-q", "--allow-empty", "-m", "first"]);
    git(&main, &["worktree", "add", "-q", "-b", "task", project.root.to_str().unwrap()]);
    let sh = |flags, script: &str| at_home(&project, &[], flags, &["sh", "-c", script]);
    let commit = "echo text >file && git add file && git commit -qm second";
    sh(&[], commit).failure();
    sh(&["--project"], commit).success();
    assert_eq!(
        git(&main, &["log", "-1", "--format=%s by %an <%ce>", "task"]),
        "second by A User <user@example.invalid>"
    );
    for name in ["hooks/pre-commit", "config", "worktrees/root/commondir", "../file"] {
        let path = main.join(".git").join(name);
        let before = fs::read(&path).ok();
        sh(&["--project"], &format!("rm -f '{0}'; echo planted >'{0}'; echo tried", path.display())).stdout("tried\n");
        assert_eq!(fs::read(&path).ok(), before, "{name}");
    }
    git(&main, &["config", "extensions.worktreeConfig", "true"]);
    let own_config = main.join(".git/worktrees/root/config.worktree");
    sh(&["--project"], &format!("git status -s && ! touch '{}'", own_config.display())).success();
}

#[test]
fn cargo_npm_and_a_virtual_environment_run_their_tests() {
    if !has_full_confinement() || !has_python() || !have("npm", works("npm", &["--version"])) {
        return;
    }
    let project = Project::new();
    put(&project.root.join("Cargo.toml"), "[package]\nname = 'p'\nedition = '2021'\n[lib]\ndoctest = false\n");
    put(&project.root.join("src/lib.rs"), "#[test] fn it() {}");
    put(&project.root.join("package.json"), r#"{"scripts": {"test": "node -p 6*7"}}"#);
    assert!(works("python3", &["-m", "venv", "--without-pip", project.root.join(".venv").to_str().unwrap()]));
    let path = std::env::var_os("PATH").unwrap();
    let run = |payload| project.command(&["--project"], payload).env("PATH", &path).assert().success();
    run(&["cargo", "test", "--offline"]).stdout(contains("1 passed"));
    run(&["npm", "test"]).stdout(contains("42"));
    run(&[".venv/bin/python", "-c", "import sys, unittest; print(sys.prefix)"]).stdout(contains(".venv"));
}

#[test]
fn pytest_runs_in_a_virtual_environment() {
    if !has_full_confinement() || !have("Debian's python3-pytest", works("/usr/bin/python3", &["-c", "import pytest"]))
    {
        return;
    }
    let project = Project::new();
    put(&project.root.join("test_it.py"), "def test_it(tmp_path): (tmp_path / 'file').touch()");
    let venv = project.root.join(".venv").display().to_string();
    assert!(works("/usr/bin/python3", &["-m", "venv", "--without-pip", "--system-site-packages", &venv]));
    let mut command = project.command(&["--project"], &[".venv/bin/python", "-m", "pytest"]);
    command.assert().success().stdout(contains("1 passed"));
}

#[test]
fn a_variable_is_passed_by_name() {
    let project = Project::new();
    let mut command =
        project.command(&["--pass-env", "ONE", "--pass-env", "UNSET"], &["sh", "-c", "echo $ONE $TWO ${UNSET-no}"]);
    command.env("ONE", "a=b").env("TWO", "decoy").env_remove("UNSET").assert().success().stdout("a=b no\n");
    project.command(&["--pass-env", "ONE=1"], &["true"]).assert().code(2).stderr(contains("--env"));
}
