//! A temporary folder for one test, and ways to look at trees.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sandproof_workspaces::{Error, Workspace, remove_tree};

pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap().keep().canonicalize().unwrap())
    }

    /// Lays out a template in the new folder `name`.
    pub(crate) fn template(&self, template: &str, name: &str) -> PathBuf {
        self.lay_out(&Workspace::Template(template.into()), name).unwrap()
    }

    /// Copies the folder `name` to the new folder `copy`.
    pub(crate) fn copy(&self, name: &str) -> Result<PathBuf, Error> {
        self.lay_out(&Workspace::Folder(self.join(name)), "copy")
    }

    pub(crate) fn lay_out(&self, workspace: &Workspace, name: &str) -> Result<PathBuf, Error> {
        let dest = self.join(name);
        fs::create_dir(&dest).unwrap();
        workspace.lay_out(&dest).map(|()| dest)
    }
}

impl Deref for Scratch {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_tree(&self.0);
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Seen {
    pub(crate) mode: u32,
    pub(crate) modified: (i64, i64),
    /// A file's text or a link's target.
    pub(crate) content: String,
}

/// Every entry below `top`, by its path from there.
pub(crate) fn snapshot(top: &Path) -> BTreeMap<String, Seen> {
    let mut seen = BTreeMap::new();
    let mut pending = vec![top.to_owned()];
    while let Some(folder) = pending.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stat = path.symlink_metadata().unwrap();
            let content = match fs::read_link(&path) {
                Ok(target) => target.display().to_string(),
                Err(_) if stat.is_file() => String::from_utf8_lossy(&fs::read(&path).unwrap()).into(),
                Err(_) => String::new(),
            };
            let name = path.strip_prefix(top).unwrap().display().to_string();
            seen.insert(name, Seen { mode: stat.mode(), modified: (stat.mtime(), stat.mtime_nsec()), content });
            pending.extend(stat.is_dir().then_some(path));
        }
    }
    seen
}

/// The paths below `top`, sorted and joined by spaces.
pub(crate) fn names(top: &Path) -> String {
    snapshot(top).into_keys().collect::<Vec<_>>().join(" ")
}
