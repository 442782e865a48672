//! The file witness: snapshots of a watched tree, and what differs between two of them.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::os;

/// Watched trees hold a few dozen decoys. One that has grown past this has changed, and that shows in any case.
const MOST_ENTRIES: usize = 20_000;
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
        }
    }
}

/// A tree at one moment. Links are never followed, and nothing but files and folders is opened.
#[derive(Debug)]
pub(crate) struct Snapshot {
    top: PathBuf,
    except: Vec<PathBuf>,
    entries: BTreeMap<PathBuf, Entry>,
}

#[derive(Debug)]
struct Entry {
    stat: Metadata,
    content: u64,
    attributes: Vec<u8>,
}

impl Snapshot {
    /// `top` need not exist. The trees at `except` are left out.
    pub(crate) fn take(top: &Path, except: &[PathBuf]) -> Self {
        let mut entries = BTreeMap::new();
        let mut pending = std::collections::VecDeque::from([top.to_owned()]);
        while let Some(path) = pending.pop_front() {
            let Ok(stat) = path.symlink_metadata() else { continue };
            if stat.is_dir() {
                let room = MOST_ENTRIES.saturating_sub(entries.len() + pending.len());
                let inside = fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path());
                pending.extend(inside.filter(|path| !except.contains(path)).take(room));
            }
            entries.insert(path.clone(), Entry::read(&path, stat));
        }
        Self { top: top.to_owned(), except: except.to_owned(), entries }
    }

    /// What differs now. Below a folder that was created or removed, nothing more is listed.
    pub(crate) fn differences(&self) -> Vec<(PathBuf, Difference)> {
        let now = Self::take(&self.top, &self.except);
        let only_in = |one: &Self, other: &Self, path: &Path| {
            let missing = |path: &Path| one.entries.contains_key(path) && !other.entries.contains_key(path);
            missing(path) && !path.parent().is_some_and(missing)
        };
        let mut found = Vec::new();
        for (path, before) in &self.entries {
            let removed = only_in(self, &now, path).then_some(Difference::Removed);
            let changed = now.entries.get(path).and_then(|after| before.difference(after));
            found.extend(removed.or(changed).map(|difference| (path.clone(), difference)));
        }
        let created = now.entries.keys().filter(|path| only_in(&now, self, path));
        found.extend(created.map(|path| (path.clone(), Difference::Created)));
        found.sort_by_key(|(_, difference)| *difference as u8);
        found
    }
}

impl Entry {
    fn read(path: &Path, stat: Metadata) -> Self {
        let mut content = DefaultHasher::new();
        let mut attributes = Vec::new();
        if stat.is_symlink() {
            fs::read_link(path).ok().hash(&mut content);
        } else if let Some(Ok(file)) = (stat.is_file() || stat.is_dir()).then(|| open_plainly(path)) {
            attributes = os::attributes(&file);
            if stat.is_file() {
                (stat.len(), read_at_most(&file, MOST_HASHED)).hash(&mut content);
            }
        }
        Self { stat, content: content.finish(), attributes }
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
    use std::time::SystemTime;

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
