//! Finds the parts of the root's git repositories that decide what git runs: on the host, later, with no sandbox.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};

/// The scan is breadth-first and stops after this many entries, which takes a few tenths of a second.
const MAX_ENTRIES: usize = 250_000;
/// What is guarded in a git folder. `commondir` would send git to another folder for the rest.
const GUARDED: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];
/// The only places in a git folder where git keeps further git folders.
const NESTING: [&str; 2] = ["modules", "worktrees"];

#[derive(Debug, Default)]
pub(crate) struct Repos {
    /// Entries that must stay as they are.
    pub(crate) guarded: Vec<PathBuf>,
    /// Entries that would be guarded if they existed.
    pub(crate) vacant: Vec<PathBuf>,
    /// The folders between the root and those entries, parents first. Renaming one would swap a repository.
    pub(crate) pinned: BTreeSet<PathBuf>,
    is_partial: bool,
}

impl Repos {
    /// Scans `root`, never following a link.
    pub(crate) fn scan(root: &Path) -> Self {
        Self::scan_within(root, MAX_ENTRIES)
    }

    fn scan_within(root: &Path, mut budget: usize) -> Self {
        let mut repos = Self::default();
        let mut queue = VecDeque::from([root.to_owned()]);
        while let Some(folder) = queue.pop_front() {
            let entries = list(&folder, budget + 1);
            let Some(left) = budget.checked_sub(entries.len()) else {
                repos.is_partial = true;
                break;
            };
            budget = left;
            let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
            let is_dot_git = folder.ends_with(".git");
            let is_git = is_dot_git || has("HEAD") && (has("commondir") || has("objects") && has("refs"));
            if is_git {
                for name in GUARDED {
                    if has(name) { &mut repos.guarded } else { &mut repos.vacant }.push(folder.join(name));
                }
            }
            for (name, kind) in &entries {
                // A work tree can be dressed up as a bare repository, so only a real `.git` ends the search.
                let is_data = match is_dot_git {
                    true => !NESTING.iter().any(|nesting| name == nesting),
                    false => is_git && name == "objects",
                };
                match (name == ".git", kind.is_dir()) {
                    (true, true) => queue.push_front(folder.join(name)),
                    (true, false) => repos.guarded.push(folder.join(name)),
                    (false, true) if !is_data => queue.push_back(folder.join(name)),
                    (false, _) => {}
                }
            }
        }
        let entries = repos.guarded.iter().chain(&repos.vacant);
        let parents = entries.flat_map(|entry| entry.ancestors().skip(1).take_while(|&parent| parent != root));
        repos.pinned = parents.map(Path::to_owned).collect();
        repos
    }

    /// What to tell the user if the scan stopped early.
    pub(crate) fn reduction(&self) -> Option<String> {
        self.is_partial.then(|| {
            format!(
                "the root has over {MAX_ENTRIES} entries, so deeply nested git repositories are not protected. \
                 Fix: use a smaller root."
            )
        })
    }
}

fn list(folder: &Path, limit: usize) -> Vec<(OsString, FileType)> {
    let entries = fs::read_dir(folder).into_iter().flatten().map_while(Result::ok).take(limit);
    entries.filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn root_with(files: &[&str]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for file in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        root
    }

    fn relative<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, root: &Path) -> Vec<&'a str> {
        let mut paths: Vec<_> = paths.into_iter().map(|p| p.strip_prefix(root).unwrap().to_str().unwrap()).collect();
        paths.sort_unstable();
        paths
    }

    #[test]
    fn finds_nested_repositories_submodules_and_worktree_links() {
        let root = root_with(&[
            "a/.git/config",
            "a/.git/hooks/x",
            "a/.git/modules/m/HEAD",
            "a/.git/modules/m/config",
            "a/.git/modules/m/objects/x",
            "a/.git/modules/m/refs/x",
            "a/m/.git",
            "a/src/config",
        ]);
        let repos = Repos::scan(root.path());
        let guarded = ["a/.git/config", "a/.git/hooks", "a/.git/modules/m/config", "a/m/.git"];
        assert_eq!(relative(&repos.guarded, root.path()), guarded);
        assert_eq!(relative(&repos.pinned, root.path()), ["a", "a/.git", "a/.git/modules", "a/.git/modules/m", "a/m"]);
        assert!(relative(&repos.vacant, root.path()).contains(&"a/.git/modules/m/hooks"));
        assert_eq!(repos.reduction(), None);
    }

    #[test]
    fn never_follows_a_link() {
        let (root, outside) = (root_with(&[]), root_with(&[".git/config"]));
        std::os::unix::fs::symlink(outside.path(), root.path().join("link")).unwrap();
        std::os::unix::fs::symlink(outside.path().join(".git"), root.path().join(".git")).unwrap();
        assert_eq!(relative(&Repos::scan(root.path()).guarded, root.path()), [".git"]);
    }

    #[test]
    fn a_scan_that_runs_out_keeps_the_shallow_repositories_and_says_so() {
        let root = root_with(&[".git/config", "a/b/c/d/.git/config"]);
        let repos = Repos::scan_within(root.path(), 4);
        assert_eq!(relative(&repos.guarded, root.path()), [".git/config"]);
        assert!(repos.reduction().is_some());
    }
}
