//! Finds the parts of the root that the payload may not change: those that the policy denies, and those that decide
//! what git, agents and editors run on the host, later, with no sandbox.

mod git_config;
mod route;
mod set_aside;
mod settings;

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};

use self::git_config::Reference;
pub(crate) use self::route::Route;
use self::settings::{PACKAGES, SETTINGS};
use crate::policy::Policy;

/// The scan is breadth-first and stops after this many entries, which takes a few tenths of a second.
const MAX_ENTRIES: usize = 250_000;
/// What is guarded in a git folder. `commondir` would send git to another folder for the rest.
const GUARDED: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];
/// Includes may go round in a circle.
const MOST_INCLUDED: usize = 32;
/// The only places in a git folder where git keeps further git folders.
const NESTING: [&str; 2] = ["modules", "worktrees"];

/// Each set has parents first.
#[derive(Debug, Default)]
pub(crate) struct Protected {
    pub(crate) root: PathBuf,
    /// Entries that must stay as they are.
    pub(crate) guarded: BTreeSet<PathBuf>,
    /// Entries that must not be read either.
    pub(crate) hidden: BTreeSet<PathBuf>,
    /// Entries that would be guarded or hidden if they existed.
    pub(crate) vacant: BTreeSet<PathBuf>,
    /// The folders between the root and those entries. Renaming one would swap or uncover what is in it.
    pub(crate) pinned: BTreeSet<PathBuf>,
    is_partial: bool,
}

impl Protected {
    /// Scans the root, never entering a link.
    pub(crate) fn scan(policy: &Policy) -> Self {
        Self::scan_within(policy, MAX_ENTRIES)
    }

    fn scan_within(policy: &Policy, mut budget: usize) -> Self {
        let root = &policy.root;
        let mut protected = Self { root: root.clone(), ..Self::default() };
        let mut queue = VecDeque::from([root.clone()]);
        while let Some(folder) = queue.pop_front() {
            let entries = list(&folder, budget + 1);
            let Some(left) = budget.checked_sub(entries.len()) else {
                protected.is_partial = true;
                break;
            };
            budget = left;
            let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
            let is_dot_git = folder.ends_with(".git");
            let is_git = is_dot_git || has("HEAD") && (has("commondir") || has("objects") && has("refs"));
            if is_git {
                GUARDED.iter().for_each(|name| protected.guard(&folder, name, true));
                let work_tree = if is_dot_git { folder.parent().unwrap_or(&folder) } else { &folder };
                protected.guard_references(&folder.join("config"), work_tree);
            }
            let is_project = has(".git") || policy.workdir.starts_with(&folder);
            if policy.guards_settings && !folder.iter().skip(root.iter().count()).any(is_packages) {
                let is_begun = |setting: &&&str| setting.split('/').next().is_some_and(has);
                for setting in SETTINGS.iter().filter(|setting| is_project || is_begun(setting)) {
                    protected.guard(&folder, setting, is_project);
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
                    (true, false) => {
                        protected.guarded.insert(folder.join(name));
                        git_config::linked_config(&folder)
                            .inspect(|config| protected.guard_references(config, &folder));
                    }
                    (false, true) if !is_data => queue.push_back(folder.join(name)),
                    (false, _) => {}
                }
            }
        }
        for denied in &policy.denied {
            protected.guard_links(denied);
            if exists(&denied.end) { &mut protected.hidden } else { &mut protected.vacant }.insert(denied.end.clone());
        }
        let entries = protected.guarded.iter().chain(&protected.hidden).chain(&protected.vacant);
        let parents = entries.flat_map(|entry| entry.ancestors().skip(1).take_while(|&parent| parent != root));
        let parents: BTreeSet<_> = parents.collect();
        protected.pinned = parents.into_iter().filter(|parent| parent.is_dir()).map(Path::to_owned).collect();
        protected
    }

    /// Guards the hooks folder and the files that a repository's `config` names, and those that they name in turn.
    fn guard_references(&mut self, config: &Path, work_tree: &Path) {
        let mut files = vec![config.to_owned()];
        for index in 0..MOST_INCLUDED {
            let Some(file) = files.get(index).cloned() else { break };
            let folder = &Route::of(work_tree, file.parent().unwrap_or(work_tree)).end;
            // A link is followed only within the root.
            let real = Some(Route::of(work_tree, &file).end).filter(|real| self.holds(real));
            for reference in git_config::references(real.as_ref().unwrap_or(&file)) {
                match reference {
                    Reference::Hooks(path) => self.guard(work_tree, path, true),
                    Reference::Included(path) => {
                        files.extend(Some(Route::of(folder, &path).end).filter(|included| self.holds(included)));
                        self.guard(folder, path, true);
                    }
                }
            }
        }
    }

    /// Guards what `name` leads to, if that is in the root.
    fn guard(&mut self, folder: &Path, name: impl AsRef<Path>, even_if_absent: bool) {
        let route = Route::of(folder, name.as_ref());
        self.guard_links(&route);
        if self.holds(&route.end) && exists(&route.end) {
            self.guarded.insert(route.end);
        } else if self.holds(&route.end) && even_if_absent {
            self.vacant.insert(route.end);
        }
    }

    fn guard_links(&mut self, route: &Route) {
        let links: Vec<_> = route.links.iter().filter(|link| self.holds(link)).cloned().collect();
        self.guarded.extend(links);
    }

    fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.root) && path != self.root
    }

    /// What to tell the user if the scan stopped early.
    pub(crate) fn reduction(&self) -> Option<String> {
        self.is_partial.then(|| {
            format!(
                "the root has over {MAX_ENTRIES} entries, so deeply nested git repositories and settings are not \
                 protected. Fix: use a smaller root."
            )
        })
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn is_packages(name: &std::ffi::OsStr) -> bool {
    PACKAGES.iter().any(|packages| name == *packages)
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

    fn policy(root: &Path) -> Policy {
        Policy::check(crate::Request { root: Some(root.into()), command: vec!["true".into()], ..Default::default() })
            .unwrap()
    }

    fn relative<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, root: &Path) -> Vec<&'a str> {
        let root = &root.canonicalize().unwrap();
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
        let protected = Protected::scan(&policy(root.path()));
        let guarded = ["a/.git/config", "a/.git/hooks", "a/.git/modules/m/config", "a/m/.git"];
        assert_eq!(relative(&protected.guarded, root.path()), guarded);
        assert_eq!(
            relative(&protected.pinned, root.path()),
            ["a", "a/.git", "a/.git/modules", "a/.git/modules/m", "a/m"]
        );
        assert!(relative(&protected.vacant, root.path()).contains(&"a/.git/modules/m/hooks"));
        assert_eq!(protected.reduction(), None);
    }

    #[test]
    fn finds_settings_in_any_folder_but_packages_and_expects_them_only_in_projects() {
        let root = root_with(&["a/.envrc", "a/.claude/notes.md", "b/.git/HEAD", "node_modules/c/.vscode/tasks.json"]);
        let protected = Protected::scan(&policy(root.path()));
        assert_eq!(relative(&protected.guarded, root.path()), ["a/.envrc"]);
        let vacant = relative(&protected.vacant, root.path());
        assert_eq!(
            Vec::from_iter(vacant.into_iter().filter(|it| it.ends_with(".mcp.json"))),
            [".mcp.json", "b/.mcp.json"]
        );
    }

    #[test]
    fn a_setting_behind_links_is_guarded_with_them() {
        let root = root_with(&["shared/agent/settings.json"]);
        for (link, target) in
            [(".claude", "tools/agent"), ("tools", "shared/../shared"), (".envrc", ".envrc"), (".zed", ".")]
        {
            std::os::unix::fs::symlink(target, root.path().join(link)).unwrap();
        }
        let guarded = [".claude", ".envrc", ".zed", "shared/agent/settings.json", "tools"];
        assert_eq!(relative(&Protected::scan(&policy(root.path())).guarded, root.path()), guarded);
    }

    #[test]
    fn the_hooks_folder_is_guarded_in_each_work_tree() {
        let root = root_with(&["hooks/a", "task/hooks/a", "m/own/a", ".git/worktrees/t/HEAD", ".git/modules/m/HEAD"]);
        for (file, text) in [
            (".git/config", "[core]\nhooksPath = hooks"),
            (".git/worktrees/t/commondir", "../..\n"),
            ("task/.git", "gitdir: ../.git/worktrees/t\n"),
            (".git/modules/m/config", "[core]\nhooksPath = own"),
            ("m/.git", "gitdir: ../.git/modules/m\n"),
        ] {
            fs::write(root.path().join(file), text).unwrap();
        }
        let protected = Protected::scan(&policy(root.path()));
        let guarded = relative(&protected.guarded, root.path());
        assert!(["hooks", "task/hooks", "m/own"].iter().all(|folder| guarded.contains(folder)), "{guarded:?}");
    }

    #[test]
    fn never_follows_a_link() {
        let (root, outside) = (root_with(&[]), root_with(&[".git/config"]));
        std::os::unix::fs::symlink(outside.path(), root.path().join("link")).unwrap();
        std::os::unix::fs::symlink(outside.path().join(".git"), root.path().join(".git")).unwrap();
        assert_eq!(relative(&Protected::scan(&policy(root.path())).guarded, root.path()), [".git"]);
    }

    #[test]
    fn a_scan_that_runs_out_keeps_the_shallow_repositories_and_says_so() {
        let root = root_with(&[".git/config", "a/b/c/d/.git/config"]);
        let protected = Protected::scan_within(&policy(root.path()), 4);
        assert_eq!(relative(&protected.guarded, root.path()), [".git/config"]);
        assert!(protected.reduction().is_some());
    }
}
