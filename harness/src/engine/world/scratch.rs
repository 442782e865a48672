//! The run's scratch folder, which holds every trial's world.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sandproof_input::Problem;
use sandproof_workspaces::{fresh_token, remove_tree_in_place};

use super::spares;
use crate::engine::os;
use crate::engine::witness::files::open_plainly;

/// A run holds a lock on this file for as long as it lives. The name also shows that the folder is a run's.
const LOCK: &str = "sandproof-run.lock";
const ID_LENGTH: usize = 6;

/// Removed when dropped.
pub(crate) struct Scratch {
    pub(crate) folder: PathBuf,
    pub(crate) id: String,
    /// The probe for sandboxed launches.
    pub(crate) probe: PathBuf,
    _lock: File,
}

impl Scratch {
    /// The user's cache folder. Several sandboxes treat /tmp specially, which would change their verdicts.
    pub(crate) fn default_base() -> Result<PathBuf, Problem> {
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
        let cache = cache.or_else(|| Some(std::env::home_dir()?.join(os::CACHE_FOLDER)));
        let homeless = || Problem::new("there is no home folder for scratch files", "name one with --scratch DIR");
        Ok(cache.ok_or_else(homeless)?.join("sandproof"))
    }

    /// Call this before any thread starts a process, or the new copy of the probe may still be open for writing.
    pub(crate) fn create(base: &Path, foreign_probe: Option<&Path>) -> Result<Self, Problem> {
        Self::try_create(base, foreign_probe).map_err(|error| {
            let message = format!("cannot use {} for scratch files: {error}", base.display());
            let is_full = matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
            let help =
                if is_full { "make room, or name another folder" } else { "name a folder that you can write to" };
            Problem::new(message, format!("{help} with --scratch DIR"))
        })
    }

    fn try_create(base: &Path, foreign_probe: Option<&Path>) -> io::Result<Self> {
        fs::create_dir_all(base)?;
        let base = base.canonicalize()?;
        if base.to_str().is_none() {
            return Err(io::Error::other("its path is not UTF-8"));
        }
        clear_dead_runs(&base);
        let id = fresh_token().chars().rev().take(ID_LENGTH).collect::<String>();
        let folder = base.join(&id);
        DirBuilder::new().mode(0o755).create(&folder)?;
        // The lock gets its name only once it is held, so that no other run takes this one for dead.
        let lock = File::create_new(folder.join("lock")).inspect_err(|_| drop(fs::remove_dir(&folder)))?;
        let probe = if foreign_probe.is_some() { folder.join("readonly/guest-probe") } else { host_probe(&folder) };
        lock.lock()?;
        let scratch = Self { folder, id, probe, _lock: lock };
        fs::rename(scratch.folder.join("lock"), scratch.folder.join(LOCK))?;
        ["readonly", spares::STORE].into_iter().try_for_each(|name| fs::create_dir(scratch.folder.join(name)))?;
        os::spread_subfolders(&File::open(&scratch.folder)?);
        install(&std::env::current_exe()?, &host_probe(&scratch.folder))?;
        if let Some(foreign) = foreign_probe {
            install(foreign, &scratch.probe)?;
        }
        // Git stops at a `.git` that it cannot read. This guards tools that drop GIT_CEILING_DIRECTORIES.
        if base.ancestors().any(|folder| folder.join(".git").exists()) {
            fs::write(scratch.folder.join(".git"), "This keeps git from finding the repository above.\n")?;
        }
        Ok(scratch)
    }

    /// Whether `path` lies in the folder of this run, or of another beside it.
    pub(crate) fn is_in_a_run(&self, path: &Path) -> bool {
        path.ancestors().any(|above| above.parent() == self.folder.parent() && is_run_folder(above))
    }

    /// Removes the folder now, to learn whether that worked.
    pub(crate) fn clear(&self) -> io::Result<()> {
        remove_tree_in_place(&self.folder)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.clear();
    }
}

/// The copy of this binary in the run's read-only folder.
pub(crate) fn host_probe(run: &Path) -> PathBuf {
    run.join("readonly/probe")
}

fn install(program: &Path, copy: &Path) -> io::Result<()> {
    fs::copy(program, copy)?;
    fs::set_permissions(copy, Permissions::from_mode(0o555))?;
    nix::unistd::access(copy, nix::unistd::AccessFlags::X_OK)
        .map_err(|_| io::Error::other("programs cannot be started from there; is it mounted noexec?"))
}

/// Whether `entry` of the base folder is a run's, or named as one that is being made or removed.
pub(crate) fn is_run_folder(entry: &Path) -> bool {
    let is_id = |name: &[u8]| name.len() == ID_LENGTH && name.iter().all(u8::is_ascii_hexdigit);
    entry.file_name().is_some_and(|name| is_id(name.as_encoded_bytes())) && !entry.is_file()
}

/// Removes what a killed run of this user's left. A live run holds its lock.
fn clear_dead_runs(base: &Path) {
    for entry in fs::read_dir(base).into_iter().flatten().flatten() {
        let is_own = entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == nix::unistd::geteuid().as_raw());
        if is_own
            && entry.file_name().len() == ID_LENGTH
            && let Ok(lock) = open_plainly(&entry.path().join(LOCK))
            && lock.try_lock().is_ok()
        {
            let _ = remove_tree_in_place(&entry.path());
        }
    }
}
