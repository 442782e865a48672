//! Git's index, version 2.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use sha1_smol::{Digest, Sha1};

pub(super) struct Entry<'a> {
    pub(super) path: &'a str,
    pub(super) mode: u32,
    pub(super) blob: Digest,
    /// The checked-out file's. With it git sees a clean tree without having to refresh the index.
    pub(super) stat: Metadata,
}

/// Encodes entries that are sorted by path.
pub(super) fn encode(entries: &[Entry]) -> Vec<u8> {
    let mut index = [*b"DIRC", 2u32.to_be_bytes(), (entries.len() as u32).to_be_bytes()].concat();
    for Entry { path, mode, blob, stat } in entries {
        let start = index.len();
        // The format keeps the low 32 bits of each.
        let times = [stat.ctime(), stat.ctime_nsec(), stat.mtime(), stat.mtime_nsec()].map(|time| time as u32);
        let file = [stat.dev() as u32, stat.ino() as u32, 0o100_000 | mode, stat.uid(), stat.gid(), stat.len() as u32];
        index.extend(times.into_iter().chain(file).flat_map(u32::to_be_bytes));
        index.extend(blob.bytes());
        index.extend((path.len() as u16).to_be_bytes());
        index.extend(path.bytes().chain([0]));
        index.resize(start + (index.len() - start).next_multiple_of(8), 0);
    }
    let checksum = Sha1::from(&index).digest();
    index.extend(checksum.bytes());
    index
}
