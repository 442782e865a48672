//! The base commit: its registry, its files, and which of them have changed since.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sandproof_input::{Problem, Source};

use crate::config::Registry;
use crate::config::registry::{Disk, Files};
use crate::config::scripts::without_dots;

pub(super) struct Base {
    pub(super) name: String,
    pub(super) commit: Commit,
    /// The error says why the commit has no registry to compare with.
    pub(super) registry: Result<Registry, String>,
    edits: Vec<Edit>,
}

/// A tracked file, link or submodule that is not as it was at the base.
pub(super) struct Edit {
    pub(super) path: PathBuf,
    pub(super) kind: EditKind,
    /// Where it leads, if it is a link that led elsewhere.
    target: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EditKind {
    Added,
    Removed,
    Changed,
}

pub(super) struct Commit {
    /// The top of the working tree.
    top: PathBuf,
    pub(super) id: String,
}

pub(super) fn load(current: &Registry, name: &str) -> Result<Base, Problem> {
    let commit = Commit::named(&current.folder, name)?;
    let file = Path::new(current.place.file()).file_name().unwrap_or_default();
    let source = commit.blob(&current.folder.join(file)).map_err(|error| {
        Problem::new(format!("cannot read the registry at `{name}`: {error}"), "fetch that commit with its files")
    })?;
    // A base that does not load must not block the change that repairs it. Showing everything hides nothing.
    let registry = match source {
        Some(source) => Registry::parse(source, current.folder.clone(), &commit)
            .map_err(|_| "its registry does not load, so everything counts as added".to_owned()),
        None => Err("it has no registry, so everything counts as added".to_owned()),
    };
    let edits = commit.edits().map_err(|error| {
        Problem::new(format!("cannot compare the files with `{name}`: {error}"), "fetch that commit with its files")
    })?;
    Ok(Base { name: name.to_owned(), commit, registry, edits })
}

impl Base {
    /// The edits to `path`, to what is below it, and to the links and submodules on the way to it.
    pub(super) fn edits_of(&self, path: &Path) -> impl Iterator<Item = &Edit> {
        let ways: Vec<_> = path.canonicalize().into_iter().chain([without_dots(path)]).collect();
        self.edits.iter().filter(move |edit| {
            let is_on = |way: &PathBuf| [&edit.path].into_iter().chain(&edit.target).any(|it| way.starts_with(it));
            ways.iter().any(|way| is_on(way) || edit.path.starts_with(way))
        })
    }
}

impl Commit {
    fn named(folder: &Path, name: &str) -> Result<Self, Problem> {
        let line = |output: Vec<u8>| String::from_utf8_lossy(&output).trim_end_matches('\n').to_owned();
        let top = git(folder, &["rev-parse", "--show-toplevel"], "").map_err(|error| {
            let help = "`--base` needs git, and a registry that is inside a git repository";
            Problem::new(format!("cannot look for the base `{name}`: {error}"), help)
        })?;
        let revision = format!("{name}^{{commit}}");
        let id = git(folder, &["rev-parse", "--verify", "--end-of-options", &revision], "").map_err(|_| {
            let help = "name a commit that this clone has; a shallow checkout needs `fetch-depth: 0` or `git fetch`";
            Problem::new(format!("the base `{name}` is not a commit of this repository"), help)
        })?;
        Ok(Self { top: line(top).into(), id: line(id) })
    }

    fn edits(&self) -> Result<Vec<Edit>, String> {
        let settings =
            ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "diff.autoRefreshIndex=true"];
        let diff = ["diff", "--name-status", "-z", "--no-renames", "--ignore-submodules=untracked", &self.id, "--"];
        let output = git(&self.top, &[&settings[..], &diff].concat(), "")?;
        let fields: Vec<_> = output.split(|byte| *byte == 0).collect();
        let edit = |[status, name]: &[&[u8]; 2]| {
            let path = self.top.join(OsStr::from_bytes(name));
            let kind = match *status {
                b"A" => EditKind::Added,
                b"D" => EditKind::Removed,
                _ => EditKind::Changed,
            };
            Edit { target: path.canonicalize().ok().filter(|_| kind == EditKind::Changed), path, kind }
        };
        Ok(fields.as_chunks().0.iter().map(edit).collect())
    }

    /// The file that `path` led to at this commit, or `None` if there was none.
    fn blob(&self, path: &Path) -> Result<Option<Source>, String> {
        let path = without_dots(path);
        let inside = path.strip_prefix(&self.top).ok().and_then(Path::to_str).filter(|path| !path.contains('\n'));
        let inside = inside.ok_or("git cannot name its path")?;
        let output = git(&self.top, &["cat-file", "--batch", "--follow-symlinks"], &format!("{}:{inside}\n", self.id))?;
        let output = String::from_utf8_lossy(&output);
        let (header, content) = output.split_once('\n').unwrap_or_default();
        let is_blob = matches!(header.split(' ').collect::<Vec<_>>()[..], [_, "blob", size] if size != "missing");
        Ok(is_blob.then(|| Source::new(inside, content)))
    }
}

impl Files for Commit {
    fn read(&self, path: &Path) -> Result<Source, String> {
        if !without_dots(path).starts_with(&self.top) {
            // A file outside the repository has no history.
            return Disk.read(path);
        }
        self.blob(path)?.ok_or_else(|| "the commit has no such file".to_owned())
    }

    fn find(&self, path: &Path) -> Result<Option<Source>, String> {
        self.blob(path)
    }

    /// Git does not keep every folder, and workspaces are not compared.
    fn has_folder(&self, _: &Path) -> bool {
        true
    }
}

/// The output of git, or the first line of its complaint.
fn git(folder: &Path, arguments: &[&str], input: &str) -> Result<Vec<u8>, String> {
    let run = || {
        // A git hook sets these variables relative to another folder.
        let mut child = Command::new("git")
            .args(arguments)
            .current_dir(folder)
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        // If git has already ended, its status says why.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    };
    let output = run().map_err(|error| format!("cannot run git: {error}"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("git failed").to_owned())
}
