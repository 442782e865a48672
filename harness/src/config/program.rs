//! Finds the program that a user's file or flag names.

use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

/// A name with a slash starts at `folder`; any other is looked up in PATH. Links are kept, as a venv needs.
pub(crate) fn find(name: &str, folder: &Path) -> Option<PathBuf> {
    if name.contains('/') {
        return std::path::absolute(folder.join(name)).ok().filter(|path| is_executable(path));
    }
    find_in_path(name)
}

pub(crate) fn find_in_path(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(name)).find(|path| is_executable(path))
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

/// The user's PATH without its relative entries, which would mean something else in a trial's workspace.
pub(crate) fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| sandproof_conformance::SYSTEM_PATH.into());
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}
