//! The user's cache of installed servers. `install` fills it, and every other command only reads it.

use std::path::{Path, PathBuf};

use sandproof_reports::digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{LockedServer, Package};

/// Written last, so a folder without it is a failed installation.
const RECEIPT: &str = "installed.json";
const NAME_LENGTH: usize = 16;

/// How an installed server starts on this machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Installed {
    pub(crate) program: PathBuf,
    /// What comes before the server's own arguments.
    pub(crate) arguments: Vec<String>,
    pub(crate) reads: Vec<PathBuf>,
}

impl Installed {
    pub(crate) fn cache() -> Option<PathBuf> {
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
        let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
        Some(cache.canonicalize().unwrap_or(cache).join("sandproof-servers"))
    }

    /// Projects that pin the same versions share a folder. An interpreter is each `project`'s own choice.
    pub(crate) fn folder(locked: &LockedServer, install_scripts: bool, project: &Path) -> Option<PathBuf> {
        let project = (!locked.package.as_ref().is_some_and(Package::is_downloaded)).then(|| project.to_string_lossy());
        let digest = digest(json!([locked.package, locked.versions, install_scripts, project]).to_string());
        Some(Self::cache()?.join(&digest[digest.len() - NAME_LENGTH..]))
    }

    /// Nothing if it was never installed, or if its interpreter has gone since.
    pub(crate) fn find(folder: &Path) -> Option<Self> {
        let installed: Self = serde_json::from_slice(&std::fs::read(folder.join(RECEIPT)).ok()?).ok()?;
        Some(installed).filter(|it| it.reads.iter().chain([&it.program]).all(|path| path.exists()))
    }

    pub(crate) fn record(&self, folder: &Path) -> std::io::Result<()> {
        std::fs::write(folder.join(RECEIPT), serde_json::to_vec(self)?)
    }
}
