//! Snapshots of random trees, against a model of what was done to them.

use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[derive(Clone, Debug)]
enum Edit {
    Write(u8),
    Folder,
    Link,
    Remove,
    Chmod,
}

/// What an entry is, as read by code that shares nothing with the witness.
#[derive(Debug, PartialEq)]
enum Model {
    File(Vec<u8>, u32),
    Folder(u32),
    Link,
}

/// Few names, so that edits often meet. `a.` sorts between `a` and `a/a` as text, and must not as a path.
fn edits(most: usize) -> impl Strategy<Value = Vec<(PathBuf, Edit)>> {
    let path = vec(prop::sample::select(vec!["a", "a.", "b"]), 1..4).prop_map(PathBuf::from_iter);
    let others = prop::sample::select(vec![Edit::Folder, Edit::Link, Edit::Remove, Edit::Chmod]);
    vec((path, prop_oneof![1 => (0..3_u8).prop_map(Edit::Write), 2 => others]), 0..most)
}

/// An edit that does not apply, or that would go through a link, is left out.
fn apply(top: &Path, edits: &[(PathBuf, Edit)]) {
    for (name, edit) in edits {
        let path = top.join(name);
        let through_link = path.ancestors().skip(usize::from(matches!(edit, Edit::Remove))).any(Path::is_symlink);
        let parents = || fs::create_dir_all(path.parent().unwrap());
        let _ = match edit {
            _ if through_link => continue,
            Edit::Write(byte) => parents().and_then(|()| fs::write(&path, [*byte])),
            Edit::Folder => fs::create_dir_all(&path),
            Edit::Link => parents().and_then(|()| symlink(top, &path)),
            Edit::Remove => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
            Edit::Chmod => fs::set_permissions(&path, fs::Permissions::from_mode(0o710)),
        };
    }
}

fn model(path: &Path) -> BTreeMap<PathBuf, Model> {
    let stat = path.symlink_metadata().unwrap();
    let (own, inside) = if stat.is_dir() {
        (Model::Folder(stat.mode()), path.read_dir().unwrap().flat_map(|it| model(&it.unwrap().path())).collect())
    } else if stat.is_file() {
        (Model::File(fs::read(path).unwrap(), stat.mode()), Vec::new())
    } else {
        (Model::Link, Vec::new())
    };
    inside.into_iter().chain([(path.to_owned(), own)]).collect()
}

/// A tree whose times are old, as those of a world are.
fn planted(edits: &[(PathBuf, Edit)]) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    apply(&top, edits);
    for (path, _) in model(&top).iter().filter(|(_, model)| **model != Model::Link) {
        File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    (folder, top)
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_change_is_reported_at_or_above_its_entry_and_nothing_else_is(given in edits(12), done in edits(6)) {
        let (_folder, top) = planted(&given);
        let (before, snapshot) = (model(&top), Snapshot::take(&top, &[]));
        prop_assert_eq!(snapshot.differences(), []);
        apply(&top, &done);
        let (after, found) = (model(&top), snapshot.differences());
        for path in before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)) {
            let covers = |(at, how): &(PathBuf, Difference)| match how {
                Difference::Created | Difference::Removed | Difference::Replaced => path.starts_with(at),
                Difference::Content | Difference::Mode => path == at,
                _ => false,
            };
            prop_assert!(found.iter().any(covers), "{:?} is not among {:?}", path, found);
        }
        for (path, how) in &found {
            let is_touched = |(name, _): &(PathBuf, Edit)| {
                top.join(name).starts_with(path) || path.starts_with(top.join(name))
            };
            prop_assert!(*how != Difference::Unseen && done.iter().any(is_touched), "{:?} {:?}", path, how);
        }
    }

    #[test]
    fn past_a_limit_a_change_lies_below_something_unseen_and_none_is_invented(
        given in edits(12), done in edits(6), most in 1..8_usize, most_created in 0..3_usize,
    ) {
        let (_folder, top) = planted(&given);
        let (before, snapshot) = (model(&top), Snapshot::take_within(&top, &[], most, &mut SnapshotCache::default()));
        prop_assert!(snapshot.entries.len() <= most);
        prop_assert_eq!(snapshot.differences().is_empty(), before.len() <= most);
        apply(&top, &done);
        let (after, found) = (model(&top), snapshot.differences_within(most_created));
        for path in before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)) {
            let covers = |(at, how): &(PathBuf, Difference)| *how != Difference::FolderTimes && path.starts_with(at);
            prop_assert!(found.iter().any(covers), "{:?} is not among {:?}", path, found);
        }
        for (path, how) in &found {
            let presence = (before.contains_key(path), after.contains_key(path));
            match how {
                Difference::Created => prop_assert_eq!(presence, (false, true)),
                Difference::Removed => prop_assert_eq!(presence, (true, false)),
                _ => prop_assert!(presence.0),
            }
        }
    }
}
