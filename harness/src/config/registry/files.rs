//! The files and folders that a registry names, on disk or at a git commit.

use std::path::{Path, PathBuf};

use sandproof_input::{Problem, Source};

use crate::config::Located;

/// Where a registry's own files come from.
pub(crate) trait Files {
    /// The error completes the sentence "cannot read FILE: ...".
    fn read(&self, path: &Path) -> Result<Source, String>;
    /// The same for a file that need not exist.
    fn find(&self, path: &Path) -> Result<Option<Source>, String> {
        path.symlink_metadata().is_ok().then(|| self.read(path)).transpose()
    }
    fn has_folder(&self, path: &Path) -> bool;
}

pub(crate) struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> Result<Source, String> {
        // Opening a FIFO would wait for ever.
        if !path.metadata().map_err(|error| error.to_string())?.is_file() {
            return Err("it is not a regular file".to_owned());
        }
        Source::read(path).map_err(|problem| problem.to_string().lines().next().unwrap_or_default().to_owned())
    }

    fn has_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }
}

/// The registry's folder.
pub(super) struct Folder<'a> {
    pub(super) path: &'a Path,
    pub(super) files: &'a dyn Files,
}

impl Folder<'_> {
    /// Makes a path absolute. `~` is the user's real home. Links are kept: a venv's `python` is one.
    pub(super) fn resolve(&self, written: &Located<impl AsRef<str>>) -> Result<PathBuf, Problem> {
        let text = written.value.as_ref();
        if text.is_empty() || text.contains('\0') {
            return Err(written.problem("this is not a path", "write a path; `.` is the registry's own folder"));
        }
        let path = match Path::new(text).strip_prefix("~") {
            Ok(rest) => std::env::home_dir()
                .filter(|home| home.is_absolute())
                .ok_or_else(|| written.problem("there is no home folder for `~`", "set HOME, or write the whole path"))?
                .join(rest),
            Err(_) => self.path.join(text),
        };
        Ok(path.components().collect())
    }
}

/// The absolute folder of the registry file at `path`.
pub(super) fn folder_of(path: &Path) -> Result<PathBuf, Problem> {
    let name = path.display();
    if path.is_dir() {
        let help = format!("name the file, as in `--config {}`", path.join("sandproof.toml").display());
        return Err(Problem::new(format!("{name} is a folder"), help));
    }
    if matches!(path.try_exists(), Ok(false)) {
        let help = "run `sandproof init` to write one, or name yours with `--config FILE`";
        return Err(Problem::new(format!("there is no registry at {name}"), help));
    }
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    parent
        .canonicalize()
        .map_err(|error| Problem::new(format!("cannot read {name}: {error}"), "check the path and its permissions"))
}
