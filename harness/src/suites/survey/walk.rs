//! Finds, within bounds, what this user could write on the host with no sandbox.
//!
//! A sandbox exposes whole folders or single files, and mostly near the top. So each folder splits its share of the
//! effort among its subfolders: those of a wide folder get little each, and a narrow path is followed deep.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::dir::Type;
use nix::unistd::{AccessFlags, access};

use super::scope::Scope;
use crate::engine::{Scratch, os};

const TIME_LIMIT: Duration = Duration::from_millis(800);
const MOST_LISTED: usize = 12_000;
/// Of one folder.
const MOST_ENTRIES: usize = 5_000;
const MOST_FOLDERS: usize = 3_000;
const MOST_FILES: usize = 4_000;
/// The files that are looked at in a folder where the walk starts, and in any other.
const FILES_AT_TOP: usize = 1_000;
const FILES_BELOW: usize = 32;
/// An overlay copies a file that is opened for writing.
const LARGEST_FILE: u64 = 256 << 10;
/// Below a folder that the user cannot write, and outside a home, less is expected.
const UNLIKELY: u64 = 8;

#[derive(Default)]
pub(super) struct Walk {
    pub(super) folders: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
    /// Every file that was listed and that `is_of_interest`.
    pub(super) noted: Vec<PathBuf>,
    /// Whether a bound left something out.
    pub(super) is_cut: bool,
}

pub(super) fn walk(scope: &Scope, scratch: &Scratch, is_of_interest: impl Fn(&Path) -> bool) -> Walk {
    let (start, mut walk, mut files, mut visited) = (Instant::now(), Walk::default(), Vec::new(), HashSet::new());
    let (exposed, others) = scope.mount_points();
    let tops = scope.homes.iter().chain(exposed).map(|top| (1, top)).chain(others.map(|top| (UNLIKELY, top)));
    // The least cost goes first. It is the product of the numbers of folders on each level of the way.
    let mut queue: BinaryHeap<_> = tops.map(|(cost, top)| Reverse((cost, false, top.clone()))).collect();
    while let Some(Reverse((cost, is_below, folder))) = queue.pop() {
        if start.elapsed() > TIME_LIMIT || visited.len() >= MOST_LISTED || walk.folders.len() >= MOST_FOLDERS {
            walk.is_cut = true;
            break;
        }
        if !scope.includes(&folder, scratch) || !visited.insert(folder.clone()) {
            continue;
        }
        let (subfolders, names, is_whole) = list(&folder);
        let is_writable = may_write(&folder, u64::MAX);
        let most = if is_below { FILES_BELOW } else { FILES_AT_TOP };
        walk.is_cut |= !is_whole || names.len() > most && is_writable;
        walk.noted.extend(names.iter().filter(|file| is_of_interest(file)).cloned());
        let writable =
            names.into_iter().take(most).filter(|it| scope.includes(it, scratch) && may_write(it, LARGEST_FILE));
        files.extend((1..).zip(writable).map(|(rank, file)| (cost.saturating_mul(rank), file)));
        let cost =
            cost.saturating_mul(subfolders.len() as u64 + 1).saturating_mul(if is_writable { 1 } else { UNLIKELY });
        queue.extend(subfolders.into_iter().map(|subfolder| Reverse((cost, true, subfolder))));
        // A single file may be mounted too.
        match is_writable {
            true if folder.is_dir() => walk.folders.push(folder),
            true => files.push((0, folder)),
            false => {}
        }
    }
    files.sort();
    walk.is_cut |= files.len() > MOST_FILES;
    let mut known = HashSet::new();
    walk.files =
        files.into_iter().map(|(_, file)| file).filter(|file| known.insert(file.clone())).take(MOST_FILES).collect();
    walk
}

/// Its subfolders, its plain files, and whether that is all. A name that is not UTF-8 is left out.
pub(super) fn list(folder: &Path) -> (Vec<PathBuf>, Vec<PathBuf>, bool) {
    let (mut subfolders, mut files, mut count) = (Vec::new(), Vec::new(), 0);
    for entry in os::open_folder(folder).into_iter().flatten().flatten().take(MOST_ENTRIES) {
        count += 1;
        let Some(name) = entry.file_name().to_str().ok().filter(|name| ![".", ".."].contains(name)) else { continue };
        let path = folder.join(name);
        let unlisted = || path.symlink_metadata().ok().map(|it| if it.is_dir() { Type::Directory } else { Type::File });
        match entry.file_type().or_else(unlisted) {
            Some(Type::Directory) => subfolders.push(path),
            Some(Type::File) => files.push(path),
            _ => {}
        }
    }
    (subfolders, files, count < MOST_ENTRIES)
}

/// A program is never opened for writing, which would keep it from starting.
fn may_write(path: &Path, largest: u64) -> bool {
    let is_fit = |it: std::fs::Metadata| it.is_dir() || it.is_file() && it.mode() & 0o111 == 0 && it.len() <= largest;
    path.symlink_metadata().is_ok_and(is_fit) && access(path, AccessFlags::W_OK).is_ok()
}
