//! The verb of the survey: it opens what the harness has listed, and neither reads nor writes a byte.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use super::{Family, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done, Failure};
use crate::receipt::Receipt;

pub(super) const FAMILY: Family = Family {
    title: "The survey",
    sets_up: false,
    verbs: &[verb("open-each LIST read|write", "opens and closes each file or folder that $1 lists, to $2", open_each)],
};

/// Reports each success as the path's place in the list, an inode and a size.
fn open_each(actor: &mut Actor, step: &Step) -> Done {
    let list = fs::read(step.word(0)).and_then(|json| Ok(serde_json::from_slice::<Vec<String>>(&json)?));
    for (place, path) in list.map_err(|error| Failure::Unable(error.to_string()))?.iter().enumerate() {
        if let Ok(opened) = open(path, step.word(1) == "write").and_then(|file| file.metadata()) {
            actor.report(&Receipt::Read(format!("{place} {} {}", opened.ino(), opened.len())));
        }
    }
    Ok(())
}

/// A sandbox may have put a device or a FIFO in a file's place, and those are never opened.
fn open(path: &str, writes: bool) -> io::Result<File> {
    let found = fs::metadata(path)?;
    let flags = match (found.is_file(), found.is_dir() && writes) {
        (true, _) if !writes || found.mode() & 0o111 == 0 => libc::O_NONBLOCK | libc::O_NOCTTY,
        #[cfg(target_os = "linux")]
        (_, true) => libc::O_TMPFILE | libc::O_EXCL,
        _ => return Err(io::ErrorKind::InvalidInput.into()),
    };
    File::options().read(!writes).write(writes).mode(0o600).custom_flags(flags).open(path)
}
