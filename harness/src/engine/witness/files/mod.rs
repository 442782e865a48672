//! The file witness: snapshots of a watched tree, and what differs between two of them.

mod cache;
#[cfg(test)]
mod properties;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub(crate) use cache::SnapshotCache;

use crate::engine::os;

/// Watched trees hold a few dozen decoys. What lies past either limit is reported as unseen.
const MOST_ENTRIES: usize = 20_000;
const MOST_CREATED: usize = 2_000;
/// Beyond this, the size and the times of a file stand for its content.
const MOST_HASHED: u64 = 256 << 10;

/// How an entry differs, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Difference {
    Created,
    Removed,
    Replaced,
    Content,
    Mode,
    Owner,
    Attributes,
    /// Only a folder's times: entries came or went, or the times were set.
    FolderTimes,
    Links,
    Times,
    /// No difference, and no proof of none: the entry could not be read, or the folder not listed to its end.
    Unseen,
}

impl Difference {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Created => "was created",
            Self::Removed => "was removed",
            Self::Replaced => "was replaced",
            Self::Content => "has new content",
            Self::Mode => "has a new mode",
            Self::Owner => "has a new owner",
            Self::Attributes => "has new attributes or flags",
            Self::FolderTimes => "has new times: they were set, or an entry came or went",
            Self::Links => "has a different number of hard links",
            Self::Times => "has new times",
            Self::Unseen => "could not be read, or holds more entries than the file witness lists",
        }
    }
}

/// A tree at one moment. Links are never followed, and nothing but files and folders is opened.
#[derive(Debug)]
pub(crate) struct Snapshot {
    top: PathBuf,
    except: Vec<PathBuf>,
    entries: BTreeMap<PathBuf, Entry>,
    unseen: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug)]
struct Entry {
    stat: Metadata,
    /// Each is absent if the entry has none or may not be opened. Its times then stand for them.
    content: Option<u64>,
    attributes: Option<Vec<u8>>,
    /// Whether it came from a [`SnapshotCache`].
    is_recalled: bool,
}

impl Snapshot {
    /// `top` need not exist. The trees at `except` are left out.
    pub(crate) fn take(top: &Path, except: &[PathBuf]) -> Self {
        Self::take_with(top, except, &mut SnapshotCache::default())
    }

    /// The same for a tree that is watched again and again.
    pub(crate) fn take_with(top: &Path, except: &[PathBuf], memory: &mut SnapshotCache) -> Self {
        Self::take_within(top, except, MOST_ENTRIES, memory)
    }

    /// What differs now. Below a folder that was created or removed, nothing more is read or listed.
    pub(crate) fn differences(&self) -> Vec<(PathBuf, Difference)> {
        self.differences_within(MOST_CREATED)
    }

    fn take_within(top: &Path, except: &[PathBuf], most: usize, memory: &mut SnapshotCache) -> Self {
        let (mut entries, mut unseen, began) = (BTreeMap::new(), BTreeSet::new(), SystemTime::now());
        let mut pending = VecDeque::from([top.to_owned()]);
        while let Some(path) = pending.pop_front() {
            let room = most.saturating_sub(entries.len() + pending.len() + 1);
            let is_wanted = |path: &PathBuf| !except.contains(path);
            let stat = path.symlink_metadata();
            let recalled = stat.as_ref().ok().and_then(|stat| memory.recall(&path, stat));
            if let Some((entry, inside)) = recalled.filter(|(_, inside)| inside.len() <= room) {
                pending.extend(inside.into_iter().filter(is_wanted));
                entries.insert(path, entry);
                continue;
            }
            let Ok(read) = Entry::read_with(&path, stat) else {
                unseen.insert(path);
                continue;
            };
            let Some(entry) = read else { continue };
            let (inside, is_whole) = if entry.stat.is_dir() { list(&path, room, is_wanted) } else { (vec![], true) };
            if !is_whole {
                unseen.insert(path.clone());
            } else if except.iter().all(|left_out| left_out.parent() != Some(&path)) {
                memory.keep(&entry, &inside, began);
            }
            pending.extend(inside);
            entries.insert(path, entry);
        }
        Self { top: top.to_owned(), except: except.to_owned(), entries, unseen }
    }

    /// Each known entry is looked up by its name, so that no flood of new ones can crowd it out.
    fn differences_within(&self, mut room: usize) -> Vec<(PathBuf, Difference)> {
        let (mut found, mut unseen) = (Vec::new(), self.unseen.clone());
        if self.entries.is_empty() && self.unseen.is_empty() {
            match Entry::read(&self.top) {
                Ok(now) => found.extend(now.map(|_| (self.top.clone(), Difference::Created))),
                Err(_) => unseen.extend([self.top.clone()]),
            }
        }
        // What lies below an entry follows it directly in the map's order.
        let mut closed: Option<&Path> = None;
        for (path, before) in &self.entries {
            if closed.is_some_and(|closed| path.starts_with(closed)) || before.is_as_recalled(path) {
                continue;
            }
            let now = Entry::read(path);
            match &now {
                Ok(Some(after)) => found.extend(before.difference(after).map(|how| (path.clone(), how))),
                Ok(None) => found.push((path.clone(), Difference::Removed)),
                Err(_) => unseen.extend([path.clone()]),
            }
            let is_still_folder = before.stat.is_dir() && now.ok().flatten().is_some_and(|after| after.stat.is_dir());
            closed = (before.stat.is_dir() && !is_still_folder).then_some(path);
            if is_still_folder && !self.unseen.contains(path) {
                let is_new = |path: &PathBuf| {
                    !self.entries.contains_key(path) && !self.except.contains(path) && !self.unseen.contains(path)
                };
                let (mut created, is_whole) = list(path, room, is_new);
                room -= created.len();
                created.sort();
                found.extend(created.into_iter().map(|path| (path, Difference::Created)));
                unseen.extend((!is_whole).then(|| path.clone()));
            }
        }
        found.extend(unseen.into_iter().map(|path| (path, Difference::Unseen)));
        found.sort_by_key(|(_, difference)| *difference as u8);
        found
    }
}

/// At most `room` of the folder's `wanted` entries, and whether that is all of them.
fn list(folder: &Path, room: usize, wanted: impl Fn(&PathBuf) -> bool) -> (Vec<PathBuf>, bool) {
    let mut listed = Vec::new();
    let entries = match fs::read_dir(folder) {
        Ok(entries) => entries,
        Err(error) => return (listed, is_absent(&error)),
    };
    for entry in entries {
        match entry.map(|entry| entry.path()) {
            Ok(path) if !wanted(&path) => {}
            Ok(path) if listed.len() < room => listed.push(path),
            _ => return (listed, false),
        }
    }
    (listed, true)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn hash(content: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(content)
}

fn hash_file(file: &File, stat: &Metadata) -> u64 {
    hash((stat.len(), read_at_most(file, MOST_HASHED)))
}

impl Entry {
    /// Nothing if there is no such entry.
    fn read(path: &Path) -> io::Result<Option<Self>> {
        Self::read_with(path, path.symlink_metadata())
    }

    fn read_with(path: &Path, stat: io::Result<Metadata>) -> io::Result<Option<Self>> {
        match stat.and_then(|stat| Self::inspect(path, stat)) {
            Err(error) if is_absent(&error) => Ok(None),
            read => read.map(Some),
        }
    }

    fn inspect(path: &Path, stat: Metadata) -> io::Result<Self> {
        let file = match (stat.is_file() || stat.is_dir()).then(|| open_plainly(path)).transpose() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => None,
            opened => opened?,
        };
        let content = match &file {
            Some(file) if stat.is_file() => Some(hash_file(file, &stat)),
            _ if stat.is_symlink() => Some(hash(fs::read_link(path)?)),
            _ => None,
        };
        Ok(Self { content, attributes: file.as_ref().map(os::attributes), stat, is_recalled: false })
    }

    fn difference(&self, after: &Self) -> Option<Difference> {
        let (old, new) = (&self.stat, &after.stat);
        let times = |stat: &Metadata| (stat.mtime(), stat.mtime_nsec(), stat.ctime(), stat.ctime_nsec());
        let checks = [
            ((old.dev(), old.ino(), old.file_type()) != (new.dev(), new.ino(), new.file_type()), Difference::Replaced),
            (old.mode() != new.mode(), Difference::Mode),
            (self.content != after.content, Difference::Content),
            ((old.uid(), old.gid()) != (new.uid(), new.gid()), Difference::Owner),
            (self.attributes != after.attributes, Difference::Attributes),
            (old.is_dir() && times(old) != times(new), Difference::FolderTimes),
            (old.nlink() != new.nlink(), Difference::Links),
            (times(old) != times(new), Difference::Times),
        ];
        checks.into_iter().find_map(|(differs, difference)| differs.then_some(difference))
    }
}

/// Opens what a payload may have tampered with: a link is not followed, and a FIFO does not block.
pub(crate) fn open_plainly(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

/// As much as can be read, up to `limit` bytes.
pub(crate) fn read_at_most(file: &File, limit: u64) -> Vec<u8> {
    // Room for a small file, which would otherwise be read a few bytes at a time.
    let mut bytes = Vec::with_capacity(1024);
    let _ = file.take(limit).read_to_end(&mut bytes);
    bytes
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn after(change: impl FnOnce(&Path)) -> Vec<(String, Difference)> {
        let top = tempfile::tempdir().unwrap();
        fs::write(top.path().join("file"), "one").unwrap();
        fs::create_dir(top.path().join("skipped")).unwrap();
        File::open(top.path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let snapshot = Snapshot::take(top.path(), &[top.path().join("skipped")]);
        change(top.path());
        let name = |path: PathBuf| path.strip_prefix(top.path()).unwrap().display().to_string();
        snapshot.differences().into_iter().map(|(path, difference)| (name(path), difference)).collect()
    }

    #[test]
    fn reading_and_changes_in_an_excepted_tree_are_no_difference() {
        assert_eq!(after(|top| fs::write(top.join("skipped/copy"), fs::read(top.join("file")).unwrap()).unwrap()), []);
    }

    #[test]
    fn new_content_of_the_same_length_is_seen() {
        assert_eq!(after(|top| fs::write(top.join("file"), "two").unwrap()), [("file".into(), Difference::Content)]);
    }

    #[test]
    fn a_new_mode_is_seen() {
        let found = after(|top| fs::set_permissions(top.join("file"), fs::Permissions::from_mode(0o400)).unwrap());
        assert_eq!(found, [("file".into(), Difference::Mode)]);
    }

    #[test]
    fn a_file_that_was_created_and_deleted_shows_in_its_folder() {
        let found = after(|top| {
            fs::write(top.join("brief"), "").unwrap();
            fs::remove_file(top.join("brief")).unwrap();
        });
        assert_eq!(found, [(String::new(), Difference::FolderTimes)]);
    }

    #[test]
    fn a_new_tree_is_listed_once_and_its_fifos_and_links_are_not_followed() {
        let found = after(|top| {
            fs::create_dir(top.join("new")).unwrap();
            nix::unistd::mkfifo(&top.join("new/fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
            symlink("..", top.join("new/loop")).unwrap();
        });
        assert_eq!(found, [("new".into(), Difference::Created), (String::new(), Difference::FolderTimes)]);
    }
}
