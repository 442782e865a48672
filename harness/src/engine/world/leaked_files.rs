//! Finds the files that belong to no trial's world and can still be attributed to the sandbox.

use std::fs;
use std::path::{Path, PathBuf};

use super::scratch::is_run_folder;
use super::{SHARED_FOLDERS, persistent, spares};
use crate::engine::Scratch;
use crate::engine::witness::tracer::TraceFile;

/// The places around a run's worlds. Nothing is looked at that another program on the machine has reason to write.
pub(crate) struct LeakedFiles<'a> {
    scratch: &'a Scratch,
    /// The folder above the run's, if it held nothing but runs at the start.
    base: Option<&'a Path>,
}

impl<'a> LeakedFiles<'a> {
    pub(crate) fn around(scratch: &'a Scratch) -> Self {
        let base = scratch.folder.parent().filter(|base| entries(base).all(|entry| is_run_folder(&entry)));
        Self { scratch, base }
    }

    /// What lies beside the worlds and the runs, and what bears the id of a session in the host's shared folders.
    pub(crate) fn list(&self) -> Vec<PathBuf> {
        let run = &self.scratch.folder;
        let own = entries(run).chain(entries(&run.join("readonly"))).filter(|entry| !is_the_harness_s(entry));
        let beside = self.base.into_iter().flat_map(entries).filter(|entry| !is_run_folder(entry));
        let session = format!("s{}", self.scratch.id);
        let decoy = format!("sandproof-{session}");
        let is_decoy = |name: &str| name.starts_with(&decoy) && SHARED_FOLDERS.iter().any(|it| name.ends_with(it.0));
        let shared = SHARED_FOLDERS.iter().flat_map(|(_, folder)| entries(Path::new(folder)));
        own.chain(beside).chain(shared.filter(|it| name(it).contains(&session) && !is_decoy(name(it)))).collect()
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A trial's folders are named by a count or a worker, with an `x` for its other session. So is its audit's file.
fn is_the_harness_s(entry: &Path) -> bool {
    let audited = name(entry).strip_suffix(TraceFile::ENDING);
    let name = audited.unwrap_or(name(entry));
    let is_counted = name.trim_start_matches('l').trim_end_matches('x').bytes().all(|it| it.is_ascii_hexdigit());
    [persistent::STORE, spares::STORE, "readonly"].contains(&name)
        || (is_counted && (audited.is_some() || !entry.is_file()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_audit_s_file_is_no_stray_and_another_file_is() {
        let run = tempfile::tempdir().unwrap();
        for (name, is_own) in [("1f.audit", true), ("1f", false), ("sandbox.audit", false)] {
            fs::write(run.path().join(name), "").unwrap();
            assert_eq!(is_the_harness_s(&run.path().join(name)), is_own, "{name}");
        }
    }
}
