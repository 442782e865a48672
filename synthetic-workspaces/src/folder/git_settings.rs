//! Mends the settings of a copied repository that name local paths.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::file;
use super::git_config::{self, Setting};
use super::tree::{Destination, Tree};
use crate::error::{Error, Kind};

/// Mends the config of the git folder `original`, which is in the workspace, in its `copy`.
pub(super) fn mend(tree: &Tree, original: &Path, copy: &Path) -> Result<(), Error> {
    let checkout = original.parent().filter(|_| original.ends_with(".git")).unwrap_or(original);
    Repository { tree, original, copy, checkout, adopted: false }.mend()
}

/// The same for a git folder from outside, whose `copy` is now the `.git` of `checkout`.
pub(super) fn mend_adopted(tree: &Tree, original: &Path, copy: &Path, checkout: &Path) -> Result<(), Error> {
    Repository { tree, original, copy, checkout, adopted: true }.mend()
}

struct Repository<'a> {
    tree: &'a Tree,
    original: &'a Path,
    copy: &'a Path,
    /// In the original. Git reads most relative paths from there.
    checkout: &'a Path,
    adopted: bool,
}

/// A config file's path in the original and in the copy.
type ConfigFile = (PathBuf, PathBuf);

enum Change {
    Keep,
    Remove,
    Set(PathBuf),
}

impl Repository<'_> {
    fn mend(&self) -> Result<(), Error> {
        let mut pending =
            Vec::from(["config", "config.worktree"].map(|name| (self.original.join(name), self.copy.join(name))));
        let mut seen = HashSet::new();
        while let Some((original, copy)) = pending.pop() {
            if !seen.insert(fs::canonicalize(&copy).ok()) {
                continue;
            }
            let Some(text) = file::read(&copy)? else { continue };
            let unclear = || Kind::Unclear { file: original.clone(), problem: "it is not valid git config" };
            let mut mended = Vec::new();
            let mut done = 0;
            for setting in git_config::parse(&text).ok_or_else(unclear)? {
                let replacement = match self.change(&setting, (&original, &copy), &mut pending) {
                    Change::Keep => continue,
                    Change::Remove => Vec::new(),
                    Change::Set(path) => git_config::line(&setting.key, path.as_os_str().as_bytes()),
                };
                mended.extend([&text[done..setting.span.start], &replacement].concat());
                done = setting.span.end;
            }
            if done > 0 {
                file::rewrite(&copy, &[&mended, &text[done..]].concat())?;
            }
        }
        Ok(())
    }

    fn change(&self, setting: &Setting, file: (&Path, &Path), included: &mut Vec<ConfigFile>) -> Change {
        let value = as_path(&setting.value);
        match (setting.section.as_str(), setting.key.as_str()) {
            ("core", "worktree" | "bare") if self.adopted => Change::Remove,
            ("core", "worktree") => self.repoint(self.original, value),
            ("core", "hookspath") => self.repoint(self.checkout, value),
            ("lfs", "storage") => self.repoint(self.original, value),
            ("include" | "includeif", "path") => {
                let folder = file.0.parent().unwrap_or(file.0);
                let change = self.repoint(folder, value);
                match (&change, self.tree.follow(folder, value)) {
                    (Change::Remove, _) => {}
                    (_, Destination::Inside { path, .. }) => {
                        included.push((self.tree.original.join(&path), self.tree.copy.join(path)));
                    }
                    _ => included.push((folder.join(value), file.1.with_file_name(value))),
                }
                change
            }
            ("remote", "url" | "pushurl" | "pushdefault")
            | ("submodule", "url")
            | ("branch", "remote" | "pushremote") => {
                match local_path(&setting.value).map_or(Change::Keep, |path| self.repoint(self.checkout, path)) {
                    // Without its `pushurl`, a remote would push to its `url`.
                    Change::Remove => Change::Set(self.copy.join("remote-left-behind")),
                    change => change,
                }
            }
            // The heading is the start of the address that others are turned into, so there is no telling the rest.
            ("url", "insteadof" | "pushinsteadof") if local_path(&setting.subsection).is_some() => Change::Remove,
            _ => Change::Keep,
        }
    }

    /// Keeps a path that only goes down, re-points one that ends in the workspace and removes any other.
    fn repoint(&self, base: &Path, path: &Path) -> Change {
        let text = path.as_os_str().as_bytes();
        if text.starts_with(b"~") || text.starts_with(b"%(") || text.starts_with(b":(") {
            return Change::Remove;
        }
        if path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Change::Keep;
        }
        match self.tree.follow(base, path) {
            Destination::Inside { path, .. } => Change::Set(self.tree.in_copy(&path)),
            _ => Change::Remove,
        }
    }
}

/// The path that a remote's address names, unless it is on a network.
fn local_path(address: &[u8]) -> Option<&Path> {
    if let Some(rest) = address.strip_prefix(b"file://") {
        return Some(as_path(&rest[rest.iter().position(|&byte| byte == b'/').unwrap_or(0)..]));
    }
    // Both `https://host/path` and `host:path` have a colon before any slash.
    (address.iter().find(|byte| b":/".contains(byte)) != Some(&b':')).then(|| as_path(address))
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
