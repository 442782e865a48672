//! Removes a tree that a hostile tool may have shaped, and touches nothing outside it.
//!
//! Every call is relative to an open folder and follows no link. A folder is entered only after `rmdir` has called it
//! "not empty": for a mount point the answer is "busy", even for a bind mount of the same filesystem.

use std::collections::HashSet;
use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::dir::{Dir, OwningIter, Type};
use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat};
use nix::libc::{S_IFDIR, S_IFMT, dev_t, ino_t};
use nix::sys::stat::{Mode, fchmod, fstat, fstatat};
use nix::unistd::{UnlinkatFlags, unlinkat};

use crate::os;

/// How many of the innermost folders stay open. The others are reached again through `..`.
const MOST_OPEN: usize = 8;
/// Some filesystems skip entries when a folder shrinks while it is read. The bound is for a writer that is still alive.
const MOST_PASSES: u8 = 32;

/// Removes `path` and everything below it. A link is removed, not followed. A missing path is not an error.
///
/// What cannot be removed, such as a mount point, is left. The rest goes, and the error names the first such entry.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(failure(path, Errno::EINVAL));
    };
    let name = CString::new(name.as_bytes())?;
    // The dot makes this fail on anything but a folder, and stands for an empty parent.
    let above = match File::open(parent.join(".")) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened.map_err(|cause| failure(path, cause))?,
    };
    remove_from(above.as_fd(), parent, name, None)
}

/// The same for an entry of the open folder at `parent`, of a `kind` that may be known.
pub(crate) fn remove_from(above: BorrowedFd, parent: &Path, name: CString, kind: Option<Type>) -> io::Result<()> {
    let path = parent.join(OsStr::from_bytes(name.to_bytes()));
    let mut removal = Removal { above, parent, levels: Vec::new(), first_failure: None };
    removal.visit(name, kind, 1);
    removal.run().map_err(|cause| failure(&path, cause))?;
    removal.first_failure.map_or(Ok(()), Err)
}

/// As [`remove_tree`], for a path that was canonical before a tool ran. If a folder on the way to it has become a link
/// since, the path leads to someone else's files, and nothing is removed.
pub fn remove_tree_in_place(path: &Path) -> io::Result<()> {
    let is_diverted = |parent: &Path| parent.canonicalize().is_ok_and(|real| real != parent);
    if path.parent().is_some_and(is_diverted) {
        return Err(failure(path, io::Error::other("a folder on the way to it was replaced by a link")));
    }
    remove_tree(path)
}

/// Whether `folder` is there, and the system can tell at once that no link lies on the way to it.
pub fn is_in_place(folder: &Path) -> bool {
    os::open_in_place(folder).is_ok()
}

struct Removal<'a> {
    /// The folder that holds the tree. Its mode and flags are not ours to change.
    above: BorrowedFd<'a>,
    parent: &'a Path,
    /// The folders from the top of the tree to the one being emptied, which is always open.
    levels: Vec<Level>,
    first_failure: Option<io::Error>,
}

struct Level {
    name: CString,
    identity: (dev_t, ino_t),
    open: Option<(OwnedFd, OwningIter)>,
    pass: u8,
    /// Whether something in it has to stay.
    stuck: bool,
    /// Subfolders that could not be emptied, so that reading this folder again does not enter them again.
    given_up: HashSet<CString>,
}

impl Removal<'_> {
    fn run(&mut self) -> io::Result<()> {
        while let Some(level) = self.levels.last_mut() {
            match level.open.as_mut().and_then(|(_, entries)| entries.next()) {
                Some(Ok(entry)) => {
                    let name = entry.file_name();
                    if name != c"." && name != c".." && !level.given_up.contains(name) {
                        self.visit(name.to_owned(), entry.file_type(), 1);
                    }
                }
                Some(Err(cause)) => {
                    self.fail(c".", cause);
                    self.leave()?;
                }
                None => self.leave()?,
            }
        }
        Ok(())
    }

    fn here(&self) -> BorrowedFd<'_> {
        match self.levels.last() {
            Some(level) => level.open.as_ref().expect("the innermost folder is open").0.as_fd(),
            None => self.above,
        }
    }

    /// Removes an entry of the current folder, or enters it if it has to be emptied first.
    fn visit(&mut self, name: CString, kind: Option<Type>, pass: u8) {
        let outcome = match unlink(self.here(), &name, kind) {
            Err(Errno::ENOTEMPTY | Errno::EEXIST) if pass <= MOST_PASSES => self.enter(&name, pass),
            outcome => outcome,
        };
        match outcome {
            Ok(()) | Err(Errno::ENOENT) => {}
            Err(cause) => self.fail(&name, cause),
        }
    }

    fn enter(&mut self, name: &CStr, pass: u8) -> nix::Result<()> {
        let folder = match open_folder(self.here(), name) {
            Err(Errno::EACCES) => os::grant_access(self.here(), name).and_then(|()| open_folder(self.here(), name)),
            opened => opened,
        }?;
        let stat = fstat(&folder)?;
        if stat.st_mode & 0o700 != 0o700 {
            // If it is not ours to change, removing its entries fails and says so.
            let _ = fchmod(&folder, Mode::S_IRWXU);
        }
        self.levels.push(Level {
            name: name.to_owned(),
            identity: (stat.st_dev, stat.st_ino),
            open: Some(with_entries(folder)?),
            pass,
            stuck: false,
            given_up: HashSet::new(),
        });
        if let Some(far) = self.levels.iter_mut().nth_back(MOST_OPEN) {
            far.open = None;
        }
        Ok(())
    }

    /// Goes up from a folder that has been read to its end, and removes it.
    fn leave(&mut self) -> io::Result<()> {
        if let [.., Level { open: None, identity, .. }, _] = self.levels[..] {
            let up = open_folder(self.here(), c"..")?;
            let stat = fstat(&up)?;
            if (stat.st_dev, stat.st_ino) != identity {
                return Err(io::Error::other("a folder was moved while it was being removed"));
            }
            let outer = self.levels.len() - 2;
            self.levels[outer].open = Some(with_entries(up)?);
        }
        let Level { name, pass, stuck, .. } = self.levels.pop().expect("there is a folder to leave");
        if !stuck {
            self.visit(name, Some(Type::Directory), pass + 1);
        } else if let Some(outer) = self.levels.last_mut() {
            outer.stuck = true;
            outer.given_up.insert(name);
        }
        Ok(())
    }

    fn fail(&mut self, name: &CStr, cause: Errno) {
        if self.first_failure.is_none() {
            let names = self.levels.iter().map(|level| level.name.as_c_str()).chain([name]);
            let below: PathBuf = names.map(|name| OsStr::from_bytes(name.to_bytes())).collect();
            self.first_failure = Some(failure(&self.parent.join(below), cause));
        }
        if let Some(level) = self.levels.last_mut() {
            level.stuck = true;
        }
    }
}

/// Removes a file or an empty folder, clearing the flags that forbid it.
fn unlink(folder: BorrowedFd, name: &CStr, kind: Option<Type>) -> nix::Result<()> {
    let is_folder = match kind {
        Some(kind) => kind == Type::Directory,
        None => fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW)?.st_mode & S_IFMT == S_IFDIR,
    };
    let how = if is_folder { UnlinkatFlags::RemoveDir } else { UnlinkatFlags::NoRemoveDir };
    match unlinkat(folder, name, how) {
        Err(Errno::EPERM) if os::clear_flags(folder, name).is_ok() => unlinkat(folder, name, how),
        outcome => outcome,
    }
}

fn open_folder(folder: BorrowedFd, name: &CStr) -> nix::Result<OwnedFd> {
    openat(folder, name, OFlag::O_RDONLY | OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty())
}

fn with_entries(folder: OwnedFd) -> nix::Result<(OwnedFd, OwningIter)> {
    let entries = Dir::from_fd(open_folder(folder.as_fd(), c".")?)?.into_iter();
    Ok((folder, entries))
}

fn failure(path: &Path, cause: impl Into<io::Error>) -> io::Error {
    let cause = cause.into();
    let hint = if cause.kind() == io::ErrorKind::ResourceBusy { "; something is mounted there" } else { "" };
    io::Error::new(cause.kind(), format!("cannot remove {}: {cause}{hint}", path.display()))
}
