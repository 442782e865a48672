//! The files of the user's project that a command names: its scripts, and whatever they are given to read.
//!
//! They are found by reading the command. What such a script starts or imports in its turn is not found.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use sandproof_input::read_file;
use sandproof_reports::digest;

const LARGEST_FILE: u64 = 256 << 20;
/// What ends a path inside a shell script, an option or a list.
const SEPARATORS: [char; 13] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>', '=', ':', ','];

#[derive(Clone, Debug)]
pub(crate) struct Scripts {
    /// Absolute: the folder of the file that names them.
    folder: PathBuf,
    /// The top of the git checkout, or else that folder.
    project: PathBuf,
    /// Absolute. One may be missing, since a change may have removed it.
    paths: BTreeSet<PathBuf>,
}

impl Scripts {
    pub(crate) fn new(folder: &Path) -> Self {
        let folder = without_dots(folder);
        let project = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&folder).to_owned();
        Self { folder, project, paths: BTreeSet::new() }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(PathBuf::as_path)
    }

    /// Adds what the words name, from the folder or by an absolute path.
    pub(crate) fn with_words<'a>(mut self, words: impl IntoIterator<Item = &'a String>) -> Self {
        let start = self.folder.clone();
        for piece in words.into_iter().flat_map(|word| pieces(word)) {
            self.add_path(Path::new(&piece), Some(&start));
        }
        self
    }

    /// Adds an absolute path if it is inside the project, and a relative one if there is a `start` for it.
    pub(crate) fn add_path(&mut self, named: &Path, start: Option<&Path>) {
        let path = without_dots(&start.unwrap_or(&self.folder).join(named));
        let counts = if named.is_absolute() {
            (path.starts_with(&self.project) || named.starts_with(&self.folder)) && !self.folder.starts_with(&path)
        } else {
            // An ordinary word may well be the name of a folder.
            start.is_some() && !path.is_dir()
        };
        self.paths.extend(counts.then_some(path));
    }

    /// Of each that is a file, by its path from the folder.
    pub(crate) fn digests(&self) -> BTreeMap<String, String> {
        let of = |path: &Path| read_file(path, LARGEST_FILE).map_or_else(|_| "unreadable".to_owned(), digest);
        self.paths().filter(|path| path.is_file()).map(|path| (relative(path, &self.folder), of(path))).collect()
    }
}

/// Each way to read a path in `word`: whole, as an option's value, as a shell would split it, and between separators.
pub(crate) fn pieces(word: &str) -> Vec<String> {
    let mut words = shlex::split(word).unwrap_or_default();
    words.push(word.to_owned());
    words.extend(word.split_once('=').map(|(_, value)| value.to_owned()));
    words.extend(word.split(SEPARATORS).map(|piece| piece.replace(['"', '\'', '`'], "")));
    words.retain(|piece| !piece.is_empty());
    words
}

/// The way from `folder` to `path`, both of which are absolute.
pub(crate) fn relative(path: &Path, folder: &Path) -> String {
    let from = |(steps, above)| Some(format!("{}{}", "../".repeat(steps), path.strip_prefix(above).ok()?.display()));
    folder.ancestors().enumerate().find_map(from).unwrap_or_else(|| path.display().to_string())
}

pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}
