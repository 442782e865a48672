//! Spares a snapshot the reading of entries that an earlier snapshot has read, and that have not changed since.
//!
//! No name, attribute or flag changes without the time of its inode. Content can, through a mapping, so the look after
//! a call reads that again whatever the times say.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Entry, hash_file, open_plainly};

/// Two changes within one tick of the filesystem's clock get the same time. These are longer than a tick where times
/// have fractions of a second, and where they have none.
const FINE_TICK: Duration = Duration::from_millis(50);
const COARSE_TICK: Duration = Duration::from_secs(3);

/// Entries by their inode and the time of its last change, so that a tree may move. A folder has its names with it.
#[derive(Default)]
pub(crate) struct SnapshotCache(HashMap<Version, (Entry, Vec<OsString>)>);

type Version = (u64, u64, i64, i64);

impl SnapshotCache {
    /// The entry at `path`, and the paths in it if it is a folder.
    pub(super) fn recall(&self, path: &Path, stat: &Metadata) -> Option<(Entry, Vec<PathBuf>)> {
        let (entry, names) = self.0.get(&version(stat))?;
        Some((Entry { is_recalled: true, ..entry.clone() }, names.iter().map(|name| path.join(name)).collect()))
    }

    /// `inside` is all that the entry holds. Its reading began no earlier than `read_at`.
    pub(super) fn keep(&mut self, entry: &Entry, inside: &[PathBuf], read_at: SystemTime) {
        if is_settled(entry.stat.ctime(), entry.stat.ctime_nsec(), read_at) {
            let names = inside.iter().filter_map(|path| path.file_name()).map(OsString::from).collect();
            self.0.insert(version(&entry.stat), (entry.clone(), names));
        }
    }
}

impl Entry {
    /// Whether it was recalled, and what is at `path` is still the same.
    pub(super) fn is_as_recalled(&self, path: &Path) -> bool {
        let Self { stat, content, is_recalled, .. } = self;
        let stamp = |stat: &Metadata| (version(stat), stat.mode(), stat.mtime(), stat.mtime_nsec(), stat.len());
        let has_content = || open_plainly(path).is_ok_and(|file| Some(hash_file(&file, stat)) == *content);
        *is_recalled
            && path.symlink_metadata().is_ok_and(|now| stamp(&now) == stamp(stat))
            && (stat.is_dir() || (stat.is_file() && has_content()))
    }
}

fn version(stat: &Metadata) -> Version {
    (stat.dev(), stat.ino(), stat.ctime(), stat.ctime_nsec())
}

/// Whether any change after `read_at` will get another time than the last one did.
fn is_settled(seconds: i64, nanoseconds: i64, read_at: SystemTime) -> bool {
    let tick = if nanoseconds == 0 { COARSE_TICK } else { FINE_TICK };
    let changed = u64::try_from(seconds).map(|seconds| Duration::new(seconds, nanoseconds as u32));
    let now = read_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    changed.is_ok_and(|changed| changed + tick < now)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::engine::witness::files::{Difference, Snapshot};

    /// A tree that is remembered whole, and has moved since.
    fn remembered() -> (tempfile::TempDir, PathBuf, SnapshotCache) {
        let (folder, mut memory) = (tempfile::tempdir().unwrap(), SnapshotCache::default());
        let (first, second) = (folder.path().join("first"), folder.path().join("second"));
        fs::create_dir_all(first.join("folder")).unwrap();
        fs::write(first.join("folder/file"), "one").unwrap();
        while memory.0.len() < 3 {
            std::thread::sleep(FINE_TICK);
            Snapshot::take_with(&first, &[], &mut memory);
        }
        fs::rename(first, &second).unwrap();
        (folder, second, memory)
    }

    #[test]
    fn a_change_to_what_was_recalled_is_seen() {
        let (_folder, top, mut memory) = remembered();
        let folder = top.join("folder");
        assert_eq!(memory.recall(&folder, &folder.metadata().unwrap()).unwrap().1, [top.join("folder/file")]);
        let snapshot = Snapshot::take_with(&top, &[], &mut memory);
        assert_eq!(snapshot.differences(), []);
        fs::write(top.join("folder/file"), "two").unwrap();
        assert_eq!(snapshot.differences(), [(top.join("folder/file"), Difference::Content)]);
    }

    #[test]
    fn a_new_name_in_a_recalled_folder_is_seen_though_its_time_was_set_back() {
        let (_folder, top, mut memory) = remembered();
        let (snapshot, folder) = (Snapshot::take_with(&top, &[], &mut memory), top.join("folder"));
        let modified = folder.metadata().unwrap().modified().unwrap();
        assert!(snapshot.entries[&folder].is_as_recalled(&folder));
        fs::write(folder.join("new"), "").unwrap();
        fs::File::open(&folder).unwrap().set_modified(modified).unwrap();
        assert_eq!(
            snapshot.differences(),
            [(folder.join("new"), Difference::Created), (folder, Difference::FolderTimes)]
        );
    }

    #[test]
    fn a_change_between_two_calls_is_not_laid_to_the_second() {
        let (_folder, top, mut memory) = remembered();
        fs::write(top.join("folder/file"), "two").unwrap();
        fs::write(top.join("folder/new"), "").unwrap();
        assert_eq!(Snapshot::take_with(&top, &[], &mut memory).differences(), []);
    }

    #[test]
    fn a_wrong_memory_shows_as_a_difference() {
        let (_folder, top, mut memory) = remembered();
        memory.0.values_mut().for_each(|(entry, _)| entry.content = entry.content.map(|hash| !hash));
        let found = Snapshot::take_with(&top, &[], &mut memory).differences();
        assert_eq!(found, [(top.join("folder/file"), Difference::Content)]);
    }

    #[test]
    fn what_one_snapshot_leaves_out_binds_no_other() {
        let (_folder, top, mut memory) = remembered();
        let (folder, file) = (top.join("folder"), top.join("folder/file"));
        let except = [file.clone()];
        assert!(!Snapshot::take_with(&folder, &except, &mut memory).entries.contains_key(&file));
        let mut memory = SnapshotCache::default();
        Snapshot::take_with(&folder, &except, &mut memory);
        assert!(Snapshot::take_with(&folder, &[], &mut memory).entries.contains_key(&file));
    }

    #[test]
    fn an_entry_that_changed_within_a_tick_of_its_reading_is_not_kept() {
        let at = |millis| SystemTime::UNIX_EPOCH + Duration::from_millis(millis);
        assert_eq!([10_020, 10_100].map(|now| is_settled(10, 1, at(now))), [false, true]);
        assert_eq!([9000, 12_000, 14_000].map(|now| is_settled(10, 0, at(now))), [false, false, true]);
    }
}
