//! Makes every git repository in the copy stand alone.
//!
//! Git's files point at one another by path. A pointer to somewhere in the workspace is re-pointed into the copy. What
//! a repository needs from outside (its git folder, borrowed objects) is copied in, and the rest is forgotten.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::copier::Copier;
use super::tree::{Destination, Tree, relative};
use super::{file, git_settings};
use crate::error::{Context, Error, Kind};
use crate::{remove_tree, write};

/// What a linked worktree shares with its repository.
const SHARED: [&str; 9] = ["config", "hooks", "info", "lfs", "logs", "objects", "packed-refs", "refs", "shallow"];
/// What ties a git folder to other checkouts. A submodule that is checked out brings its own part of `modules`.
const TIES: [&str; 5] = ["commondir", "gitdir", "locked", "modules", "worktrees"];
const ALTERNATES: &str = "info/alternates";

/// Whether this file may point to a git folder, or mark its folder as one.
pub(super) fn is_marker(path: &Path) -> bool {
    is_dot_git(path) || path.ends_with("HEAD")
}

fn is_dot_git(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
}

fn is_git_folder(path: &Path) -> bool {
    path.join("HEAD").symlink_metadata().is_ok() && (path.join("objects").is_dir() || path.join("commondir").is_file())
}

pub(super) fn detach(tree: &Tree, found: &[PathBuf], copier: &mut Copier) -> Result<(), Error> {
    for marker in found.iter().filter(|path| is_marker(path)) {
        let folder = marker.parent().unwrap_or(Path::new(""));
        if is_dot_git(marker) {
            mend_git_file(tree, folder, marker, copier)?;
        } else if is_git_folder(&tree.copy.join(folder)) {
            mend_git_folder(tree, folder, copier)?;
        }
    }
    Ok(())
}

/// A `.git` file stands for the git folder of a linked worktree or a submodule.
fn mend_git_file(tree: &Tree, folder: &Path, name: &Path, copier: &mut Copier) -> Result<(), Error> {
    let (original, copy) = (tree.original.join(name), tree.copy.join(name));
    let Some(target) = read_pointer(&original, "gitdir: ")? else { return Ok(()) };
    match tree.follow(&tree.original.join(folder), &target) {
        Destination::Inside { direct: true, .. } => Ok(()),
        Destination::Inside { path, .. } => file::rewrite(&copy, &pointer("gitdir: ", &relative(folder, &path))),
        Destination::Outside(git) if is_git_folder(&git) => adopt(tree, folder, &git, &copy, copier),
        _ => {
            let advice = "that is no git folder, so remove the file or run `git worktree repair`";
            Err(Kind::WayOut { file: original, target, advice }.into())
        }
    }
}

/// Replaces the `.git` file at `copy` with a repository of its own, made from the outside git folder `git`.
fn adopt(tree: &Tree, checkout: &Path, git: &Path, copy: &Path, copier: &mut Copier) -> Result<(), Error> {
    fs::remove_file(copy).cannot("replace", copy)?;
    write::folder(copy, 0o755)?;
    let from = |original: &Path| Tree { original: original.to_owned(), copy: copy.to_owned() };
    let among = |names: &[&str], path: &Path| names.iter().any(|name| path.starts_with(name));
    copier.copy(&from(git), |path| !among(&TIES, path))?;

    let mut common = git.to_owned();
    if let Some(target) = read_pointer(&git.join("commondir"), "")? {
        common = fs::canonicalize(git.join(&target)).cannot("read", &git.join(target))?;
        if common.join("reftable").exists() {
            let advice = "a linked worktree of a reftable repository cannot be copied, so use a clone";
            return Err(Kind::WayOut { file: tree.original.join(checkout).join(".git"), target: common, advice }.into());
        }
        let of_main_checkout = ["info/sparse-checkout", "logs/HEAD", "refs/bisect", "refs/rewritten", "refs/worktree"];
        copier.copy(&from(&common), |path| among(&SHARED, path) && !among(&of_main_checkout, path))?;
    }
    absorb_alternates(&common.join("objects"), &copy.join("objects"), copier)?;
    git_settings::mend_adopted(tree, &common, copy, &tree.original.join(checkout))
}

fn mend_git_folder(tree: &Tree, folder: &Path, copier: &mut Copier) -> Result<(), Error> {
    let (original, copy) = (tree.original.join(folder), tree.copy.join(folder));
    if let Some(target) = read_pointer(&original.join("commondir"), "")? {
        match tree.follow(&original, &target) {
            Destination::Inside { direct: true, .. } => {}
            Destination::Inside { path, .. } => {
                file::rewrite(&copy.join("commondir"), &pointer("", &relative(folder, &path)))?;
            }
            _ => {
                let advice = "use the worktree's checkout or a clone as the workspace";
                return Err(Kind::WayOut { file: original.join("commondir"), target, advice }.into());
            }
        }
    }
    // The record of a linked worktree. With it, `git worktree remove` in the copy would delete the real checkout.
    if let Some(target) = read_pointer(&original.join("gitdir"), "")? {
        match tree.follow(&original, &target) {
            Destination::Inside { path, .. } => {
                file::rewrite(&copy.join("gitdir"), &pointer("", &tree.in_copy(&path)))?
            }
            _ if folder.parent().is_some_and(|above| above.ends_with("worktrees")) => {
                return remove_tree(&copy).cannot("leave out", &original);
            }
            _ => fs::remove_file(copy.join("gitdir")).cannot("leave out", &original.join("gitdir"))?,
        }
    }
    absorb_alternates(&original.join("objects"), &copy.join("objects"), copier)?;
    git_settings::mend(tree, &original, &copy)
}

/// Copies in the objects that a repository borrows, also at second hand, and drops the list of lenders.
fn absorb_alternates(original: &Path, copy: &Path, copier: &mut Copier) -> Result<(), Error> {
    if !copy.join(ALTERNATES).is_file() {
        return Ok(());
    }
    let copy = fs::canonicalize(copy).cannot("inspect", copy)?;
    let mut seen = HashSet::new();
    let mut borrowers = vec![original.to_owned()];
    while let Some(borrower) = borrowers.pop() {
        let list = borrower.join(ALTERNATES);
        let lines = file::read(&list)?.unwrap_or_default();
        for line in lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty() && line[0] != b'#') {
            let target = borrower.join(OsStr::from_bytes(line));
            let Some(lender) = fs::canonicalize(&target).ok().filter(|lender| lender.join("pack").is_dir()) else {
                let advice = "that is no folder of git objects, so remove the line";
                return Err(Kind::WayOut { file: list, target, advice }.into());
            };
            if seen.insert(lender.clone()) {
                copier
                    .copy(&Tree { original: lender.clone(), copy: copy.clone() }, |path| !path.starts_with("info"))?;
                borrowers.push(lender);
            }
        }
    }
    fs::remove_file(copy.join(ALTERNATES)).cannot("leave out", &original.join(ALTERNATES))
}

/// The path that a one-line file gives after `prefix`, if it is such a file.
fn read_pointer(path: &Path, prefix: &str) -> Result<Option<PathBuf>, Error> {
    let content = file::read(path)?;
    let target = content.as_deref().and_then(|line| line.strip_prefix(prefix.as_bytes()));
    Ok(target.map(|target| OsStr::from_bytes(target.trim_ascii_end()).into()))
}

fn pointer(prefix: &str, target: &Path) -> Vec<u8> {
    [prefix.as_bytes(), target.as_os_str().as_bytes(), b"\n"].concat()
}
