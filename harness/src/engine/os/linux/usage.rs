//! What a process holds, from /proc.

use std::fs;

use super::status_field;

pub(crate) fn descriptors(pid: i32) -> Option<u64> {
    let folder = format!("/proc/{pid}/fd");
    // Since Linux 6.2 the folder's size is the count, even for a process that may not be looked into.
    let counted = fs::metadata(&folder).ok().map(|folder| folder.len()).filter(|count| *count > 0);
    counted.or_else(|| Some(fs::read_dir(&folder).ok()?.count() as u64))
}

/// The bytes of memory that no file backs, be they resident or swapped out.
pub(crate) fn own_memory(pid: i32) -> Option<u64> {
    Some(bytes(pid, "RssAnon")? + bytes(pid, "VmSwap").unwrap_or(0))
}

pub(crate) fn resident_memory(pid: i32) -> Option<u64> {
    bytes(pid, "VmRSS")
}

fn bytes(pid: i32, field: &str) -> Option<u64> {
    Some(status_field(pid, field)?.strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}
