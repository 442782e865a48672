//! Runs the system's programs.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

/// Whether a shell command that tries out a prerequisite succeeds. If not, says so, and fails in CI.
pub(crate) fn have(check: &str) -> bool {
    let found = shell(Path::new("/"), check).output().is_ok_and(|output| output.status.success());
    if !found {
        assert!(env::var_os("CI").is_none(), "a prerequisite is missing: `{check}` failed");
        eprintln!("NOT RUN: `{check}` failed");
    }
    found
}

/// Runs a script that must succeed, and returns its trimmed output.
#[track_caller]
pub(crate) fn sh(dir: &Path, script: &str) -> String {
    let output = shell(dir, script).output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{script}\n{stdout}\n{}", String::from_utf8_lossy(&output.stderr));
    stdout.trim().to_owned()
}

pub(crate) fn fails(dir: &Path, script: &str) -> bool {
    !shell(dir, script).output().unwrap().status.success()
}

/// Runs the test `name` again in a process of its own, after the shell words `wrapper`. True in that process.
pub(crate) fn again_under(wrapper: &str, name: &str) -> bool {
    if env::var_os("SANDPROOF_TEST_AGAIN").is_some() {
        return true;
    }
    let tests = env::current_exe().unwrap();
    let script = format!("export SANDPROOF_TEST_AGAIN=1; {wrapper} '{}' --exact {name}", tests.display());
    assert!(sh(Path::new("/"), &script).contains("1 passed"));
    false
}

fn shell(dir: &Path, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(dir).stdin(Stdio::null());
    // Inside a git hook these name the developer's own repository.
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GIT_")) {
        command.env_remove(name);
    }
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ALLOW_PROTOCOL", "file");
    command
}
