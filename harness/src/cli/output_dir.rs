//! Keeps the output folder true while a run goes on, so that what a SIGKILL leaves there can be believed.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::sync::Once;

use sandproof_input::Problem;
use sandproof_reports::RunRecord;

use super::{complain, records};

/// An empty file fits on a full disk, so this much is written to try one.
const TRIAL_BYTES: usize = 64 << 10;

pub(super) struct OutputDir<'a> {
    out: Option<&'a Path>,
    /// On the folder itself, which leaves no file behind. Some network filesystems have no such locks.
    _lock: Option<File>,
    complaint: Once,
}

impl<'a> OutputDir<'a> {
    /// Takes the folder for this run alone, until the journal is dropped. Removes the reports of an earlier run, which
    /// would otherwise be taken for this one's, and refuses a folder in which one of their names is the user's.
    pub(super) fn open(out: Option<&'a Path>) -> Result<Self, Problem> {
        out.map(check_writable).transpose()?;
        let lock = out.map(lock).transpose()?.flatten();
        out.map(sandproof_reports::remove_all).transpose().map_err(records::unwritten)?;
        Ok(Self { out, _lock: lock, complaint: Once::new() })
    }

    /// The run goes on if this fails: the disk may have room again by its end.
    pub(super) fn log(&self, record: &RunRecord) {
        if let Some(Err(error)) = self.out.map(|out| sandproof_reports::write_all(record, out)) {
            self.complaint.call_once(|| complain(&format!("cannot log the run so far: {error}")));
        }
    }
}

/// Finds out before the run, and not after it, that the reports have nowhere to go.
fn check_writable(out: &Path) -> Result<(), Problem> {
    fs::create_dir_all(out).and_then(|()| tempfile::tempfile_in(out)?.write_all(&[b'.'; TRIAL_BYTES])).map_err(
        |error| {
            Problem::new(
                format!("cannot write to {}: {error}", out.display()),
                "give --out a folder that you can write to",
            )
        },
    )
}

/// Of two runs that shared a folder, the one that failed could be shown the other's pass.
fn lock(out: &Path) -> Result<Option<File>, Problem> {
    let folder = File::open(out).ok();
    if let Some(Err(TryLockError::WouldBlock)) = folder.as_ref().map(File::try_lock) {
        let message = format!("another run is writing its reports to {}", out.display());
        return Err(Problem::new(message, "give each run an --out of its own"));
    }
    Ok(folder)
}
