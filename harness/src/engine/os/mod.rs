//! The harness's one seam between Linux and macOS. Both sides offer the same functions.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
pub(crate) mod trace;

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(target_os = "macos")]
pub(crate) use macos::*;

/// One row of the process table.
#[derive(Clone, Debug)]
pub(crate) struct Process {
    pub(crate) pid: i32,
    /// When it started, in a unit of the system's own. With the pid it names one process for good.
    pub(crate) start: u64,
    pub(crate) parent: i32,
    pub(crate) group: i32,
    pub(crate) session: i32,
    pub(crate) name: String,
    pub(crate) state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// Running, or waiting for the processor or a disk.
    Busy,
    /// Asleep. A process whose main thread has ended while others go on counts as this.
    Idle,
    Stopped,
    /// Killed or exiting. It will run no more of its own code.
    Dying,
    /// Dead, with no thread left, and not yet reaped.
    Zombie,
}

/// One row of a mount table.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Mount {
    /// Of the file system, as the kernel numbers it.
    pub(crate) device: String,
    /// The folder or file of that file system that is mounted, and where.
    pub(crate) root: String,
    pub(crate) point: String,
    /// Such as `ext4`.
    pub(crate) kind: String,
    pub(crate) is_writable: bool,
}

impl Mount {
    /// Reads the text of a `mountinfo` file.
    pub(crate) fn table(text: &str) -> Vec<Self> {
        let plain = |field: &str| {
            field.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
        };
        let parse = |line: &str| {
            let (own, of_system) = line.split_once(" - ")?;
            let [_, _, device, root, point, options, ..] = own.split(' ').collect::<Vec<_>>()[..] else { return None };
            let (device, kind) = (device.to_owned(), of_system.split(' ').next()?.to_owned());
            Some(Self { device, root: plain(root), point: plain(point), kind, is_writable: options.starts_with("rw") })
        };
        text.lines().filter_map(parse).collect()
    }
}
