//! Finds what git needs of the main repository when the root is a linked worktree.

use std::fs;
use std::path::{Path, PathBuf};

use crate::record::git;

/// What a commit changes in the main repository. Its hooks and configuration are not among them.
const CHANGED: [&str; 3] = ["objects", "refs", "logs"];
/// What decides, in the worktree's own folder, which hooks and configuration git uses.
const GUARDED: [&str; 4] = ["commondir", "gitdir", "config.worktree", "modules"];

#[derive(Default)]
pub(super) struct Worktree {
    pub(super) reads: Vec<PathBuf>,
    pub(super) writes: Vec<PathBuf>,
}

pub(super) fn find(root: &Path) -> Option<Worktree> {
    let named_in = |file: &Path, prefix: &str| {
        let text = file.is_file().then(|| fs::read_to_string(file).ok())??;
        file.with_file_name("").join(text.strip_prefix(prefix)?.trim_end()).canonicalize().ok()
    };
    let own = named_in(&root.join(".git"), "gitdir: ")?;
    let main = own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    // The command can write a `.git` file. It cannot make another repository name the root as its worktree.
    if own.starts_with(root) || named_in(&own.join("gitdir"), "")? != root.join(".git") {
        return None;
    }
    let mut reads = Vec::from_iter(GUARDED.map(|name| own.join(name)).into_iter().filter(|path| path.exists()));
    reads.push(main.to_owned());
    // A file that does not exist cannot be made read-only.
    let takes_own_config =
        git(root, &["config", "--bool", "extensions.worktreeConfig"]).is_some_and(|it| it.trim() == "true");
    let is_guarded = !takes_own_config || own.join("config.worktree").exists();
    let changed = CHANGED.map(|name| main.join(name)).into_iter().chain([own.clone()]);
    Some(Worktree { reads, writes: changed.filter(|folder| is_guarded && folder.is_dir()).collect() })
}
