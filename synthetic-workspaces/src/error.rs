//! Why a workspace or a world could not be made.

use std::io;
use std::path::{Path, PathBuf};

/// Why a workspace or a world could not be made. The message names the path and the cause.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] Kind);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Kind {
    #[error("cannot {action} {path}: {cause}")]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("there is no workspace template named {name:?}; the templates are {known}")]
    UnknownTemplate { name: String, known: String },
    #[error("cannot make a world in {dir}: the session id {session:?} is not a plain folder name")]
    BadSession { dir: PathBuf, session: String },
    #[error("cannot copy {folder} into {dest}, which is inside it; choose a --scratch folder outside the workspace")]
    CopyIntoItself { folder: PathBuf, dest: PathBuf },
    #[error("{folder} has more than {excess}, which is too much to copy for every call")]
    TooLarge { folder: PathBuf, excess: String },
    #[error("{file} leads out of the workspace, to {target}; {advice}")]
    WayOut { file: PathBuf, target: PathBuf, advice: &'static str },
    #[error("cannot tell where {file} leads: {problem}")]
    Unclear { file: PathBuf, problem: &'static str },
}

/// Adds the action and the path to the error of a system call.
pub(crate) trait Context<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Kind::Io { action, path: path.to_owned(), cause: cause.into() }.into())
    }
}
