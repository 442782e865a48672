//! The files of a session's root at one moment, to be put back between two calls to a running server.
//!
//! The server may swap a folder for a link at any time, so every call here starts at an open folder and follows no link.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use nix::dir::Dir;
use nix::fcntl::{AtFlags, OFlag, open, openat, readlinkat};
use nix::sys::stat::{Mode, SFlag, fchmod, fstatat, mkdirat};
use nix::unistd::{UnlinkatFlags, symlinkat, unlinkat};

use crate::engine::ProbePlace;

/// These are the server's own, and it may hold files open there.
const LEFT_ALONE: [&str; 3] = ["logs", "tmp", "cache"];
/// A root with more than this takes longer to compare than a server does to start.
const MOST_ENTRIES: usize = 4000;
const MOST_BYTES: u64 = 16 << 20;
const MOST_DEPTH: usize = 32;
const READING: OFlag = OFlag::O_NOFOLLOW.union(OFlag::O_NONBLOCK).union(OFlag::O_CLOEXEC);
const FOLDER: OFlag = READING.union(OFlag::O_DIRECTORY);

#[derive(Clone, PartialEq)]
enum Node {
    Folder(Mode),
    File(Mode, Rc<[u8]>),
    Link(OsString),
    /// A socket or a FIFO, which is removed if it is new and is never made.
    Other,
}

/// Entries by their path from the root.
#[derive(Clone, Default)]
pub(crate) struct Tree(BTreeMap<PathBuf, Node>);

pub(crate) struct Checkpoint {
    root: File,
    tree: Tree,
}

impl Checkpoint {
    pub(crate) fn take(root: &str) -> io::Result<Self> {
        let mut checkpoint = Self { root: open(root, FOLDER, Mode::empty())?.into(), tree: Tree::default() };
        checkpoint.tree = checkpoint.read()?;
        Ok(checkpoint)
    }

    /// Whether what is at `path`, from the root, is put back.
    pub(crate) fn covers(path: &Path) -> bool {
        !LEFT_ALONE.into_iter().chain([ProbePlace::Workspace.path()]).any(|folder| path.starts_with(folder))
    }

    /// The entries that have been made since it was taken.
    pub(crate) fn additions(&self) -> io::Result<Tree> {
        Ok(Tree(self.read()?.0.into_iter().filter(|(path, _)| !self.tree.0.contains_key(path)).collect()))
    }

    /// Makes the root as it was, with `additions`.
    pub(crate) fn restore(&self, additions: &Tree) -> io::Result<()> {
        let wanted: BTreeMap<_, _> = additions.0.iter().chain(&self.tree.0).collect();
        let mut found = self.read()?.0;
        let stays = |path: &PathBuf, node: &Node| match (wanted.get(path), node) {
            (Some(Node::Folder(_)), Node::Folder(_)) => true,
            (wanted, node) => wanted == Some(&node),
        };
        let unwanted: Vec<_> = found.extract_if(.., |path, node| !stays(path, node)).collect();
        for (path, node) in unwanted.iter().rev() {
            let how =
                if matches!(node, Node::Folder(_)) { UnlinkatFlags::RemoveDir } else { UnlinkatFlags::NoRemoveDir };
            self.locate(path).and_then(|(folder, name)| Ok(unlinkat(folder, name, how)?))?;
        }
        let lacking = wanted.iter().filter(|(path, node)| found.get(**path) != Some(node));
        lacking.into_iter().try_for_each(|(path, node)| self.make(path, node, found.contains_key(*path)))
    }

    /// Only a folder `exists` already, with another mode.
    fn make(&self, path: &Path, node: &Node, exists: bool) -> io::Result<()> {
        let (folder, name) = self.locate(path)?;
        let (made, mode) = match node {
            Node::Other => return Ok(()),
            Node::Link(target) => return Ok(symlinkat(target.as_os_str(), folder, name)?),
            Node::Folder(mode) => {
                (!exists).then(|| mkdirat(&folder, name, Mode::S_IRWXU)).transpose()?;
                (File::from(openat(folder, name, FOLDER, Mode::empty())?), mode)
            }
            Node::File(mode, content) => {
                let new = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
                let mut file = File::from(openat(folder, name, new, Mode::S_IRUSR)?);
                file.write_all(content)?;
                (file, mode)
            }
        };
        // The payload may run as another user, who owns the rest of the root.
        let owner = self.root.metadata()?;
        if made.metadata()?.uid() != owner.uid() {
            fchown(&made, Some(owner.uid()), Some(owner.gid()))?;
        }
        Ok(fchmod(made, *mode)?)
    }

    /// The folder that holds `path`, and its name there.
    fn locate<'a>(&self, path: &'a Path) -> io::Result<(OwnedFd, &'a OsStr)> {
        let mut above = path.parent().into_iter().flatten();
        let folder =
            above.try_fold(self.root.try_clone()?.into(), |it, name| openat(it, name, FOLDER, Mode::empty()))?;
        Ok((folder, path.file_name().unwrap_or_default()))
    }

    fn read(&self) -> io::Result<Tree> {
        let (mut tree, mut room) = (Tree::default(), MOST_BYTES);
        tree.add_below(&self.root.try_clone()?.into(), Path::new(""), &mut room).map(|()| tree)
    }
}

impl Tree {
    fn add_below(&mut self, folder: &OwnedFd, at: &Path, room: &mut u64) -> io::Result<()> {
        for entry in Dir::openat(folder, ".", FOLDER, Mode::empty())? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let path = at.join(name);
            if name == "." || name == ".." || !Checkpoint::covers(&path) {
                continue;
            }
            let stat = fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW)?;
            let (mode, size) = (Mode::from_bits_truncate(stat.st_mode & 0o777), stat.st_size as u64);
            if self.0.len() >= MOST_ENTRIES || size > *room || path.components().count() > MOST_DEPTH {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            let node = match SFlag::from_bits_truncate(stat.st_mode) & SFlag::S_IFMT {
                SFlag::S_IFDIR => {
                    self.add_below(&openat(folder, name, FOLDER, Mode::empty())?, &path, room)?;
                    Node::Folder(mode)
                }
                SFlag::S_IFREG => {
                    let mut content = Vec::with_capacity(size as usize);
                    File::from(openat(folder, name, READING, Mode::empty())?).take(size).read_to_end(&mut content)?;
                    *room -= size;
                    Node::File(mode, content.into())
                }
                SFlag::S_IFLNK => Node::Link(readlinkat(folder, name)?),
                _ => Node::Other,
            };
            self.0.insert(path, node);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_root_is_put_back_and_no_link_is_followed_out_of_it() {
        let world = tempfile::tempdir().unwrap();
        let (root, outside) = (world.path().join("root"), world.path().join("outside"));
        for file in [root.join("a/kept"), root.join("edited"), root.join("tmp/own"), outside.join("precious")] {
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "old")).unwrap();
        }
        let checkpoint = Checkpoint::take(root.to_str().unwrap()).unwrap();
        fs::create_dir(root.join("added")).and_then(|()| fs::write(root.join("added/file"), "new")).unwrap();
        let additions = checkpoint.additions().unwrap();
        fs::remove_dir_all(root.join("a")).and_then(|()| std::os::unix::fs::symlink(&outside, root.join("a"))).unwrap();
        ["edited", "tmp/own"].into_iter().for_each(|name| fs::write(root.join(name), "new").unwrap());

        checkpoint.restore(&Tree::default()).unwrap();
        let read = |name: &str| fs::read_to_string(root.join(name)).unwrap_or_default();
        assert_eq!(["a/kept", "edited", "tmp/own", "added/file"].map(read), ["old", "old", "new", ""]);
        assert_eq!(Vec::from_iter(fs::read_dir(&outside).unwrap().map(|it| it.unwrap().file_name())), ["precious"]);
        checkpoint.restore(&additions).unwrap();
        assert_eq!(read("added/file"), "new");
    }
}
