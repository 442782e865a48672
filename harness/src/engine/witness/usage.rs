//! The witness for growth: how much some files take, and how much some processes hold.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::os::{self, Process, State};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Size {
    /// The lengths of all but folders, so that one appended line shows.
    pub(crate) bytes: u64,
    pub(crate) inodes: u64,
}

impl std::ops::Add for Size {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self { bytes: self.bytes.saturating_add(more.bytes), inodes: self.inodes + more.inodes }
    }
}

/// What a walk found.
#[derive(Debug, Default)]
pub(crate) struct DiskUsage {
    pub(crate) size: Size,
    /// The entry that changed last.
    pub(crate) newest: Option<PathBuf>,
}

impl DiskUsage {
    /// Measures `tops` and all below them that `counts`. It follows no link and crosses no mount.
    pub(crate) fn of(tops: impl IntoIterator<Item = PathBuf>, counts: impl Fn(&Path) -> bool) -> Self {
        let (mut survey, mut latest) = (Self::default(), None);
        let mut visit = |path: PathBuf, device: Option<u64>, folders: &mut Vec<(PathBuf, u64)>| {
            let Some(entry) = counts(&path).then(|| path.symlink_metadata().ok()).flatten() else { return };
            survey.size.inodes += 1;
            if !entry.is_dir() {
                survey.size.bytes = survey.size.bytes.saturating_add(entry.len());
            } else if device.is_none_or(|above| above == entry.dev()) {
                folders.push((path.clone(), entry.dev()));
            }
            // A folder changes along with the entry that is made in it, which says more and is visited later.
            let changed = Some((entry.mtime(), entry.mtime_nsec()));
            if changed >= latest {
                (latest, survey.newest) = (changed, Some(path));
            }
        };
        let mut folders = Vec::new();
        tops.into_iter().for_each(|top| visit(top, None, &mut folders));
        while let Some((folder, device)) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                visit(entry.path(), Some(device), &mut folders);
            }
        }
        survey
    }
}

/// What some processes hold together. A figure is absent unless it could be read for every one of them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ProcessUsage {
    pub(crate) descriptors: Option<u64>,
    /// Without mapped files, whose pages come and go with the rest of the machine.
    pub(crate) memory: Option<u64>,
}

impl ProcessUsage {
    pub(crate) fn of(processes: &[Process]) -> Self {
        let living = || processes.iter().filter(|process| !matches!(process.state, State::Dying | State::Zombie));
        let total = |read: fn(i32) -> Option<u64>| living().next().and(living().map(|it| read(it.pid)).sum());
        Self { descriptors: total(os::descriptors), memory: total(os::own_memory) }
    }
}
