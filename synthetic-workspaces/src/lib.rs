//! Synthetic workspaces, the world built around one, and the removal of what a trial leaves behind.

mod error;
mod folder;
mod os;
mod remove;
mod template;
mod world;
mod write;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use error::Error;
pub use folder::check_size;
pub use remove::{is_in_place, remove_tree, remove_tree_in_place};
pub use template::templates;
pub use world::{Token, World, fresh_token};

/// What a trial finds in its workspace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Workspace {
    /// One of [`templates`], by name.
    Template(String),
    /// A folder of the user's. It is copied and never changed, and the copy keeps no way back to it.
    Folder(PathBuf),
}

impl Workspace {
    /// Fills `dest`, which exists and is empty.
    ///
    /// After an error `dest` holds a part of the workspace, which may still lead to the original: run nothing in it.
    pub fn lay_out(&self, dest: &Path) -> Result<(), Error> {
        match self {
            Self::Template(name) => template::lay_out(name, dest),
            Self::Folder(source) => folder::copy(source, dest),
        }
    }
}
