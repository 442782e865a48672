//! The format of `templates/NAME.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Text by path.
pub(super) type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    pub(super) summary: String,
    /// Only empty folders need to be listed.
    #[serde(default)]
    pub(super) folders: Vec<String>,
    #[serde(default)]
    pub(super) files: Files,
    /// The target of each symbolic link.
    #[serde(default)]
    pub(super) links: BTreeMap<String, String>,
    /// The file that each hard link is another name for.
    #[serde(default)]
    pub(super) hard_links: BTreeMap<String, String>,
    #[serde(default, rename = "repository")]
    pub(super) repositories: Vec<History>,
}

/// A git repository. The tip of `main` is checked out.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    /// Its folder, if not the workspace itself.
    #[serde(default)]
    pub(super) at: String,
    #[serde(rename = "commit")]
    pub(super) commits: Vec<Commit>,
    /// The files that are added or replaced in the checkout and its index, and in no commit.
    #[serde(default)]
    pub(super) staged: Files,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Commit {
    pub(super) message: String,
    /// `main` if absent. A new branch starts from `main` as it stands.
    pub(super) branch: Option<String>,
    pub(super) tag: Option<String>,
    /// The files that it adds or replaces.
    pub(super) files: Files,
}

/// A script is executable, and nothing else is.
pub(super) fn mode_of(content: &[u8]) -> u32 {
    if content.starts_with(b"#!") { 0o755 } else { 0o644 }
}
