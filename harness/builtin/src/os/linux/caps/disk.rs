//! How much the root has grown, found by walking it again and again, a slice at a time.

use std::collections::{HashMap, HashSet};
use std::io;
use std::ops::{Add, Sub};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Instant;

use nix::dir::{Dir, OwningIter};
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, openat};
use nix::sys::stat::{Mode, fstat, fstatat};

use super::holdings::FileId;

/// An amount of storage, or a difference between two.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Usage {
    pub(super) bytes: i128,
    pub(super) inodes: i128,
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, inodes: self.inodes + other.inodes }
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { bytes: self.bytes - other.bytes, inodes: self.inodes - other.inodes }
    }
}

pub(super) struct DiskMeter {
    root: PathBuf,
    at_launch: Usage,
    longest_at_launch: u64,
    latest: Walk,
    current: Option<Walk>,
}

impl DiskMeter {
    pub(super) fn start(root: &Path) -> io::Result<Self> {
        let mut walk = Walk::start(root)?;
        walk.advance(None)?;
        let streams = [fstat(io::stdout())?, fstat(io::stderr())?].map(|stream| stream.st_size as u64);
        let longest_at_launch = streams.into_iter().fold(walk.longest, u64::max);
        Ok(Self { root: root.into(), at_launch: walk.usage, longest_at_launch, latest: walk, current: None })
    }

    /// The length that no file can pass without having grown by more than `cap`.
    pub(super) fn file_limit(&self, cap: u64) -> u64 {
        // The kernel compares it as a signed number.
        self.longest_at_launch.saturating_add(cap).min(i64::MAX as u64)
    }

    /// Walks on until `until`, and returns the growth as of the last whole walk. With no `until` it walks afresh.
    pub(super) fn growth(&mut self, unlinked: &HashMap<FileId, u64>, until: Option<Instant>) -> io::Result<Usage> {
        let resumed = self.current.take().filter(|_| until.is_some());
        let mut walk = resumed.map_or_else(|| Walk::start(&self.root), Ok)?;
        if walk.advance(until)? {
            self.latest = walk;
        } else {
            self.current = Some(walk);
        }
        let unseen = unlinked.iter().filter(|(file, _)| !self.latest.seen.contains(file));
        let unseen = unseen.map(|(_, &bytes)| Usage { bytes: bytes.into(), inodes: 1 });
        Ok(unseen.fold(self.latest.usage, Add::add) - self.at_launch)
    }
}

/// One pass over the root. It goes by descriptor, so that it follows no link and no path is too long for it.
struct Walk {
    open: Vec<(OwnedFd, OwningIter)>,
    /// Hard links, and files that are moved during the walk, count once.
    seen: HashSet<FileId>,
    usage: Usage,
    longest: u64,
}

impl Walk {
    fn start(root: &Path) -> nix::Result<Self> {
        let open = vec![open_folder(AT_FDCWD, root)?];
        Ok(Self { open, seen: HashSet::new(), usage: Usage::default(), longest: 0 })
    }

    /// Returns whether the walk is complete.
    fn advance(&mut self, until: Option<Instant>) -> nix::Result<bool> {
        while !self.open.is_empty() && until.is_none_or(|until| Instant::now() < until) {
            match self.visit_next() {
                // Changed since it was listed; or another user's, and so closed to the payload as well.
                Ok(()) | Err(Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP | Errno::EACCES) => {}
                Err(errno) => return Err(errno),
            }
        }
        Ok(self.open.is_empty())
    }

    fn visit_next(&mut self) -> nix::Result<()> {
        let Some((folder, entries)) = self.open.last_mut() else { return Ok(()) };
        let Some(Ok(entry)) = entries.next() else {
            self.open.pop();
            return Ok(());
        };
        let name = entry.file_name();
        if name == c"." || name == c".." {
            return Ok(());
        }
        let file = fstatat(&*folder, name, AtFlags::AT_SYMLINK_NOFOLLOW)?;
        if !self.seen.insert((file.st_dev, file.st_ino)) {
            return Ok(());
        }
        self.usage = self.usage + Usage { bytes: i128::from(file.st_blocks) * 512, inodes: 1 };
        match file.st_mode & libc::S_IFMT {
            libc::S_IFREG => self.longest = self.longest.max(file.st_size as u64),
            libc::S_IFDIR => {
                let inner = open_folder(&*folder, name)?;
                self.open.push(inner);
            }
            _ => {}
        }
        Ok(())
    }
}

fn open_folder(parent: impl AsFd, name: &(impl nix::NixPath + ?Sized)) -> nix::Result<(OwnedFd, OwningIter)> {
    let flags = OFlag::O_RDONLY | OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
    let folder = openat(parent, name, flags, Mode::empty())?;
    let entries = Dir::openat(&folder, ".", flags, Mode::empty())?.into_iter();
    Ok((folder, entries))
}
