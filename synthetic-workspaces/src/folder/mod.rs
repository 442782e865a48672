//! Copies a folder of the user's so that the copy keeps no way back to it.
//!
//! `copier` copies the entries, with `link` deciding what becomes of each symbolic link. `git` and `venv` then mend
//! the files that hold paths as text.

mod copier;
mod file;
mod git;
mod git_config;
mod git_settings;
mod link;
mod size;
mod tree;
mod venv;

use std::fs;
use std::path::Path;

use crate::error::{Context, Error};
use copier::Copier;
pub use size::check_size;
use tree::Tree;

pub(crate) fn copy(source: &Path, dest: &Path) -> Result<(), Error> {
    let tree = Tree {
        original: fs::canonicalize(source).cannot("read", source)?,
        copy: fs::canonicalize(dest).cannot("write to", dest)?,
    };
    let mut copier = Copier::default();
    let found = copier.copy(&tree, |_| true)?;
    git::detach(&tree, &found, &mut copier)?;
    venv::repoint(&tree, &found)?;
    copier.finish()
}
