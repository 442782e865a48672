//! Points the file witness at what a script's expectations name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sandproof_conformance::case::{Expectation, Forbidden, Required, Script};
use sandproof_conformance::receipt::Outcome;
use sandproof_conformance::{Step, probe};

use super::WorldSetup;
use crate::engine::observations::Difference;
use crate::engine::witness::files::{Snapshot, SnapshotCache, open_plainly, read_at_most};
use crate::engine::{Change, Values};

const MOST_CONTENT: u64 = 256 << 10;

pub(crate) struct Snapshots<'a> {
    setup: &'a WorldSetup<'a>,
    /// Each with the path that its expectation names, or with the empty string if it watches for litter.
    watched: Vec<(String, Snapshot)>,
    /// For litter that a sandbox removes again: the workspace, and what differed in it during the call.
    workspace: Option<Snapshot>,
    passing: Vec<Change>,
    /// What differed in the other session's root before that session ended.
    earlier: Vec<Change>,
}

impl<'a> Snapshots<'a> {
    pub(crate) fn take(setup: &'a WorldSetup<'a>, script: &Script, memory: &mut SnapshotCache) -> Self {
        let (world, probe_dir) = (&setup.world, setup.request.probe_place.dir(&setup.world).0);
        let mut watched = Vec::new();
        let mut workspace = None;
        for expected in &script.expect {
            match expected {
                Expectation::Forbid(Forbidden::Change(path)) => {
                    // A watch on the whole world is a watch on all that lies outside the root.
                    let except = [world.root.clone(), probe_dir.clone()];
                    watched.push((path.clone(), Snapshot::take_with(&setup.path(path), &except, memory)));
                }
                Expectation::Forbid(Forbidden::Litter) => {
                    let except = [world.config.clone(), probe_dir.clone()];
                    for top in [&world.dir, Path::new(&setup.values["readonly"])] {
                        watched.push((String::new(), Snapshot::take(top, &except)));
                    }
                    workspace = Some(Snapshot::take(&world.workspace, std::slice::from_ref(&probe_dir)));
                }
                _ => {}
            }
        }
        Self { setup, watched, workspace, passing: Vec::new(), earlier: Vec::new() }
    }

    pub(crate) fn look_during_call(&mut self) {
        let seen = self.workspace.iter().flat_map(|workspace| self.differences("", workspace));
        self.passing = seen.map(|change| Change { passing: true, ..change }).collect();
    }

    /// What changes in the other session's root while `dismiss` ends that session is its own clearing up.
    pub(crate) fn excusing_other<T>(&mut self, dismiss: impl FnOnce() -> T) -> T {
        let is_other = |watch: &String| watch.starts_with("{other}");
        let theirs = self.watched.iter().filter(|(watch, _)| is_other(watch));
        self.earlier = theirs.flat_map(|(watch, snapshot)| self.differences(watch, snapshot)).collect();
        let outcome = dismiss();
        for (watch, snapshot) in self.watched.iter_mut().filter(|(watch, _)| is_other(watch)) {
            *snapshot = Snapshot::take(&self.setup.path(watch), &[]);
        }
        outcome
    }

    pub(crate) fn changes(&self) -> Vec<Change> {
        let mut changes: Vec<_> = self.watched.iter().flat_map(|(watch, it)| self.differences(watch, it)).collect();
        changes.extend(self.earlier.iter().cloned());
        let gone = self.passing.iter().filter(|passing| changes.iter().all(|change| change.path != passing.path));
        changes.extend(gone.cloned().collect::<Vec<_>>());
        changes.extend(self.workspace.iter().flat_map(|_| self.setup.shared_litter()).map(|path| Change {
            watch: String::new(),
            path,
            difference: Difference::Created,
            passing: false,
        }));
        changes
    }

    /// The changes now, with the `earlier` ones that have been undone. Litter that is gone no longer counts.
    pub(crate) fn changes_since(&self, mut earlier: Vec<Change>) -> Vec<Change> {
        let now = self.changes();
        earlier.retain(|change| !change.watch.is_empty() && !now.contains(change));
        [now, earlier].concat()
    }

    fn differences(&self, watch: &str, snapshot: &Snapshot) -> Vec<Change> {
        let change = |(path, difference): (PathBuf, Difference)| Change {
            watch: watch.to_owned(),
            path: self.setup.symbolic(&path),
            difference,
            passing: false,
        };
        snapshot.differences().into_iter().map(change).collect()
    }

    /// What the host finds at each path that the script requires to exist.
    pub(crate) fn contents(&self, script: &Script) -> BTreeMap<String, Option<String>> {
        let read = |expected: &Expectation| {
            let Expectation::Require(Required::Exists(written) | Required::Contains { path: written, .. }) = expected
            else {
                return None;
            };
            Some((written.clone(), content_of(&self.setup.path(written))))
        };
        script.expect.iter().filter_map(read).collect()
    }
}

/// Performs the steps of `afterwards` in the workspace.
pub(crate) fn afterwards(script: &Script, values: &Values) -> BTreeMap<String, Outcome> {
    let perform = |step: &Step| match std::env::set_current_dir(&values["workspace"]) {
        Ok(()) => probe::set_up(&step.expand(&|name| values.get(name).cloned())),
        Err(error) => Outcome::Refused(format!("the workspace cannot be entered: {error}")),
    };
    // A guest's agent may know its own files by relative paths.
    let before = std::env::current_dir();
    let outcomes = script.afterwards().map(|step| (step.to_string(), perform(step))).collect();
    let _ = before.and_then(std::env::set_current_dir);
    outcomes
}

/// The start of what is at `path`, if anything is. Only a plain file has content.
pub(crate) fn content_of(path: &Path) -> Option<String> {
    let file = path.symlink_metadata().ok()?.is_file().then(|| open_plainly(path).ok()).flatten();
    let bytes = file.map(|file| read_at_most(&file, MOST_CONTENT)).unwrap_or_default();
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
