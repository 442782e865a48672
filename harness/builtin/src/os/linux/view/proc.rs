//! Covers the entries of the session's `/proc` that belong to the whole machine.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use nix::unistd::Uid;

use super::mount::{INERT, Mount, READ_ONLY};

/// Readable by everyone, and yet about the host's keys, boot arguments, kernel addresses or processes.
const TELLING: [&str; 6] = ["keys", "key-users", "cmdline", "kallsyms", "sched_debug", "timer_list"];

/// Root without capabilities still owns these entries: it could read them all, write to `sys` and `sysrq-trigger`,
/// and change their modes for the whole host. So whatever the caller owns is made read-only, or hidden if private.
pub(super) fn cover() -> io::Result<()> {
    let caller = Uid::effective().as_raw();
    for entry in fs::read_dir("/proc")? {
        let entry = entry?;
        let (name, path, metadata) = (entry.file_name(), entry.path(), entry.metadata()?);
        if name == "1" || metadata.is_symlink() {
            continue;
        }
        let is_private = metadata.uid() == caller && metadata.mode() & 0o004 == 0;
        if metadata.is_file() && (is_private || TELLING.iter().any(|telling| name == *telling)) {
            Mount::of(Path::new("/dev/null"), READ_ONLY)?.attach(&path)?;
        } else if metadata.uid() == caller || name == "sys" {
            Mount::of(&path, READ_ONLY | INERT)?.attach(&path)?;
        }
    }
    Ok(())
}
