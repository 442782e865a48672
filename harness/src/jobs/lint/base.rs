//! Reads the registry, and the schema files that it names, as they were at a git commit.

use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use sandproof_input::{Problem, Source};

use crate::registry::{Disk, Files, Registry};

pub(super) struct Base {
    pub(super) name: String,
    pub(super) commit: String,
    /// The error says why the commit has no registry to compare with.
    pub(super) registry: Result<Registry, String>,
}

struct Commit {
    /// The top of the working tree.
    top: PathBuf,
    id: String,
}

pub(super) fn load(current: &Registry, name: &str) -> Result<Base, Problem> {
    let commit = Commit::find(&current.folder, name)?;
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
    Ok(Base { name: name.to_owned(), commit: commit.id, registry })
}

impl Commit {
    fn find(folder: &Path, name: &str) -> Result<Self, Problem> {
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

    /// Git does not keep every folder, and workspaces are not compared.
    fn has_folder(&self, _: &Path) -> bool {
        true
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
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
