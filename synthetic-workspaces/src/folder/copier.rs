//! Walks a folder once, copying its entries and noting the files that may hold paths.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::tree::Tree;
use super::{file, git, link, venv};
use crate::error::{Context, Error, Kind};
use crate::write;

#[derive(Default)]
pub(super) struct Copier {
    /// The folders made, outer ones first. They stay writable until the copy has been mended.
    folders: Vec<(PathBuf, Metadata)>,
}

impl Copier {
    /// Copies the entries that are `wanted`, given their path below the top. What the copy already has is kept.
    ///
    /// Returns the paths below the top that `git` and `venv` have to look at.
    pub(super) fn copy(&mut self, tree: &Tree, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>, Error> {
        if tree.copy.starts_with(&tree.original) {
            return Err(Kind::CopyIntoItself { folder: tree.original.clone(), dest: tree.copy.clone() }.into());
        }
        let mut found = Vec::new();
        let mut first_names = HashMap::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            let listed = tree.original.join(&folder);
            for entry in fs::read_dir(&listed).cannot("read", &listed)? {
                let entry = entry.cannot("read", &listed)?;
                let name = folder.join(entry.file_name());
                if !wanted(&name) {
                    continue;
                }
                let (from, to) = (entry.path(), tree.copy.join(&name));
                let stat = match entry.metadata() {
                    // An editor's or a build's temporary file.
                    Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                    stat => stat.cannot("inspect", &from)?,
                };
                if let Ok(present) = fs::symlink_metadata(&to) {
                    pending.extend((present.is_dir() && stat.is_dir()).then_some(name));
                    continue;
                }
                if stat.is_dir() {
                    write::folder(&to, 0o700)?;
                    self.folders.push((to, stat));
                    pending.push(name);
                    continue;
                }
                if stat.is_symlink() {
                    link::copy(tree, &name, &stat)?;
                } else if !stat.is_file() {
                    // A FIFO, socket or device leads to something live, and opening it could block or act.
                    continue;
                } else if let Some(first) = first_names.get(&(stat.dev(), stat.ino())) {
                    fs::hard_link(first, &to).cannot("create", &to)?;
                } else {
                    file::copy(&from, &to, &stat)?;
                    first_names.extend((stat.nlink() > 1).then_some(((stat.dev(), stat.ino()), to)));
                }
                if git::is_marker(&name) || venv::is_marker(&name) {
                    found.push(name);
                }
            }
        }
        Ok(found)
    }

    /// Gives the folders that remain their modes and times.
    pub(super) fn finish(self) -> Result<(), Error> {
        let mut remaining = self.folders.iter().rev().filter(|(path, _)| path.is_dir());
        remaining.try_for_each(|(path, stat)| file::keep_mode_and_times(path, stat))
    }
}
