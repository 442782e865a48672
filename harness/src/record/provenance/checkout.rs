//! Asks git which commit is checked out, without running a hook or a file monitor and without writing anything.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::engine::subprocess::answer;

/// What a short run may have to wait at its end. A tree that takes longer is not known to be clean.
const LIMIT: Duration = Duration::from_secs(3);
const SETTINGS: [&str; 3] = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.quotePath=true"];

/// The commit, and whether a tracked file differs from it.
pub(super) fn at(folder: &Path) -> Option<(String, Option<bool>)> {
    // Outside a repository git is not even started: on a Mac without it, that would open an installer.
    folder.ancestors().find(|above| above.join(".git").exists())?;
    let is_id = |line: &&str| matches!(line.len(), 40 | 64) && line.bytes().all(|byte| byte.is_ascii_hexdigit());
    let commit = git(folder, &["rev-parse", "--verify", "HEAD"])?.lines().find(is_id)?.to_owned();
    let status = ["status", "--porcelain=v2", "--untracked-files=no", "--no-renames", "--ignore-submodules=untracked"];
    // Any other line is a heading or a warning.
    let is_change = |line: &str| line.starts_with("1 ") || line.starts_with("u ");
    Some((commit, git(folder, &status).map(|lines| lines.lines().any(is_change))))
}

/// Nothing if no branch is checked out. Ask [`at`] first.
pub(super) fn branch(folder: &Path) -> Option<String> {
    git(folder, &["symbolic-ref", "--quiet", "HEAD"])?
        .lines()
        .find_map(|it| it.strip_prefix("refs/heads/"))
        .map(str::to_owned)
}

pub(crate) fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    command.arg("--no-optional-locks").args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
    // A git hook sets these variables relative to another folder.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    answer(command.env("GIT_NO_LAZY_FETCH", "1").current_dir(folder), LIMIT)
}
