//! The memory of a session. Pages that the kernel can drop and read again from a file do not count.

use std::{fs, io};

use crate::os::linux::process::{Process, unless_gone};

/// Whether the processes' own memory, `shared` bytes and System V segments together exceed `cap`.
pub(super) fn exceeds(cap: u64, shared: u64, processes: &[Process], has_namespaces: bool) -> io::Result<bool> {
    let shared = shared.saturating_add(if has_namespaces { system_v()? } else { 0 });
    let page_tables = total(processes, "status", &["VmPTE"])?;
    let Some(room) = cap.checked_sub(shared.saturating_add(page_tables)) else { return Ok(true) };
    // The quick figure counts a page once for every fork that shares it. The exact one walks the page tables.
    Ok(total(processes, "status", &["RssAnon", "VmSwap"])? > room
        && total(processes, "smaps_rollup", &["Pss_Anon", "SwapPss"])? > room)
}

/// The sum of `fields` in each process's `file`, in bytes.
fn total(processes: &[Process], file: &str, fields: &[&str]) -> io::Result<u64> {
    let mut total = 0;
    for process in processes {
        for task in process.tasks()? {
            let text = unless_gone(fs::read(task.join(file)))?.unwrap_or_default();
            if let Some(kibibytes) = sum_fields(&String::from_utf8_lossy(&text), fields) {
                total += kibibytes * 1024;
                break;
            }
        }
    }
    Ok(total)
}

/// `None` if there is no such field, as for a thread that has ended.
fn sum_fields(text: &str, fields: &[&str]) -> Option<u64> {
    let wanted = text.lines().filter_map(|line| line.split_once(':')).filter(|(name, _)| fields.contains(name));
    wanted.filter_map(|(_, value)| value.split_whitespace().next()?.parse().ok()).reduce(|sum: u64, value| sum + value)
}

/// Segments outlive the processes that made them, so they are read from the IPC namespace's own table.
fn system_v() -> io::Result<u64> {
    let table = unless_gone(fs::read_to_string("/proc/sysvipc/shm"))?.unwrap_or_default();
    // The last two columns are the resident and the swapped bytes.
    let sizes = table.lines().skip(1).flat_map(|segment| segment.split_whitespace().rev().take(2));
    Ok(sizes.filter_map(|bytes| bytes.parse::<u64>().ok()).sum())
}
