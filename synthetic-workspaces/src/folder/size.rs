//! Finds out whether a folder is too large to be copied for every call, without copying any of it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::{Error, Kind};

#[derive(Clone, Copy)]
struct Limits {
    entries: u64,
    levels: usize,
    /// Of what is stored: holes are not copied.
    bytes: u64,
}

const LIMITS: Limits = Limits { entries: 1_000_000, levels: 200, bytes: 32 << 30 };

/// Refuses a folder with too many entries, levels or bytes. What cannot be read is left for the copy to report.
pub fn check_size(folder: &Path) -> Result<(), Error> {
    excess(folder, LIMITS).map_or(Ok(()), |excess| Err(Kind::TooLarge { folder: folder.to_owned(), excess }.into()))
}

fn excess(top: &Path, most: Limits) -> Option<String> {
    let (mut entries, mut bytes, mut pending) = (0, 0, vec![(top.to_owned(), 1)]);
    while let Some((folder, level)) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(stat) = entry.metadata() else { continue };
            (entries, bytes) = (entries + 1, bytes + stat.blocks() * 512);
            if entries > most.entries {
                return Some(format!("{} entries", most.entries));
            } else if level > most.levels {
                return Some(format!("{} levels of folders", most.levels));
            } else if bytes > most.bytes {
                return Some(format!("{} GiB", most.bytes >> 30));
            }
            pending.extend(stat.is_dir().then(|| (entry.path(), level + 1)));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_is_named_and_neither_holes_nor_links_count_for_more_than_they_take() {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir(top.path().join("a")).unwrap();
        fs::write(top.path().join("a/file"), fs::read("/bin/sh").unwrap()).unwrap();
        fs::File::create(top.path().join("sparse")).unwrap().set_len(1 << 40).unwrap();
        std::os::unix::fs::symlink(".", top.path().join("loop")).unwrap();
        let fitting = Limits { entries: 4, levels: 2, ..LIMITS };
        assert_eq!(excess(top.path(), fitting), None);
        assert_eq!(excess(top.path(), Limits { entries: 3, ..fitting }).unwrap(), "3 entries");
        assert_eq!(excess(top.path(), Limits { levels: 1, ..fitting }).unwrap(), "1 levels of folders");
        assert_eq!(excess(top.path(), Limits { bytes: 10_000, ..fitting }).unwrap(), "0 GiB");
    }
}
