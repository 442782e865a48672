//! `exec --project`: adds to a request what builds, tests and commits need in a user's own checkout.

use std::env;
use std::path::{Path, PathBuf};

use sandproof_builtin::Request;

use super::{toolchains, worktree};
use crate::record::git;

/// Private folders of the sandbox, which macOS lacks.
const PRIVATE: [(&str, &str); 3] = [("HOME", "/var/tmp"), ("TMPDIR", "/tmp"), ("XDG_CACHE_HOME", "/var/tmp/.cache")];

/// The user's own flags outrank what is added. A root that cannot be used is left for the sandbox to refuse.
pub(super) fn widen(request: &mut Request) {
    let root = request.root.clone().or_else(|| env::var_os("AGENT_ROOT").map(PathBuf::from));
    let Some(root) = root.and_then(|root| root.canonicalize().ok()) else { return };
    let toolchains = toolchains::find(&root);
    let worktree = worktree::find(&root).unwrap_or_default();
    request.reads.extend(toolchains.reads.into_iter().chain(worktree.reads));
    request.writes.extend(worktree.writes.into_iter().filter(|_| cfg!(target_os = "linux")));

    let private = PRIVATE.iter().filter(|_| cfg!(target_os = "linux")).map(|(name, path)| format!("{name}={path}"));
    let added = private.chain(toolchains.variables).chain(identity(&root));
    request.variables.splice(..0, added.filter_map(|variable| variable.parse().ok()));
}

/// As variables, so that the rest of the user's git configuration stays hidden.
fn identity(root: &Path) -> Vec<String> {
    let mut variables = Vec::new();
    for (key, part) in [("user.name", "NAME"), ("user.email", "EMAIL")] {
        let configured = git(root, &["config", "--get", key]);
        for name in ["AUTHOR", "COMMITTER"].map(|role| format!("GIT_{role}_{part}")) {
            variables.extend(env::var(&name).ok().or(configured.clone()).map(|it| format!("{name}={}", it.trim())));
        }
    }
    variables
}
