//! What processes hold that has no name to be found by: deleted files, memfds and shared anonymous mappings.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::stat::{fstat, makedev};
use nix::unistd::Pid;

use crate::os::linux::process::{Process, entries, unless_gone};

/// A device and an inode number.
pub(super) type FileId = (u64, u64);

pub(super) struct Holdings {
    /// Bytes in memfds and shared anonymous mappings.
    pub(super) shared_memory: u64,
    /// The bytes in each file that was deleted from the root and is still in use.
    pub(super) unlinked: HashMap<FileId, u64>,
    /// Processes that could not be inspected.
    pub(super) hidden: HashSet<Pid>,
}

pub(super) struct Inspector {
    /// The root as `/proc` prints it.
    root: String,
    root_device: u64,
    /// The kernel's internal tmpfs, which backs memfds and shared anonymous mappings.
    memory_device: u64,
    /// The session's own tmpfs, which is measured as a whole.
    private_device: u64,
    /// The standard streams are the caller's, even if they are deleted files.
    streams: Vec<FileId>,
}

impl Inspector {
    pub(super) fn new(root: &Path) -> io::Result<Self> {
        let identify = |fd| fstat(fd).map(|file| (file.st_dev, file.st_ino));
        let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
        Ok(Self {
            root: format!("{}/", root.to_string_lossy().replace('\n', "\\012")),
            root_device: fs::metadata(root)?.dev(),
            memory_device: File::from(memfd_create(c"sample", MFdFlags::MFD_CLOEXEC)?).metadata()?.dev(),
            private_device: fs::metadata("/")?.dev(),
            streams: [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()].map(identify).into_iter().flatten().collect(),
        })
    }

    pub(super) fn inspect(&self, processes: &[Process]) -> io::Result<Holdings> {
        let (mut open, mut mapped, mut hidden) = (HashMap::new(), HashMap::new(), HashSet::new());
        for process in processes {
            let mut has_maps = false;
            // Threads share their mappings, but each can have descriptors of its own.
            for task in process.tasks()? {
                let noted = self.note_open(&task, &mut open).and_then(|()| {
                    has_maps = has_maps || self.note_mapped(&task, &mut mapped)?;
                    Ok(())
                });
                match noted {
                    Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                        hidden.extend(has_memory(&task).then_some(process.pid));
                    }
                    noted => noted?,
                }
            }
        }
        // A descriptor gives the true size. Of a file that is only mapped, all that is known is how much is mapped.
        mapped.extend(open);
        mapped.retain(|file, _| !self.streams.contains(file));
        let (memory, unlinked): (HashMap<_, _>, _) = mapped.into_iter().partition(|(id, _)| id.0 == self.memory_device);
        Ok(Holdings { shared_memory: memory.into_values().fold(0, u64::saturating_add), unlinked, hidden })
    }

    fn note_open(&self, task: &Path, open: &mut HashMap<FileId, u64>) -> io::Result<()> {
        for descriptor in unless_gone(entries(&task.join("fd")))?.unwrap_or_default() {
            if let Some(file) = unless_gone(fs::metadata(descriptor))?
                && (file.is_file() || file.is_dir())
                && file.nlink() == 0
                && file.dev() != self.private_device
            {
                open.insert((file.dev(), file.ino()), file.blocks() * 512);
            }
        }
        Ok(())
    }

    /// Returns whether the thread had any mappings.
    fn note_mapped(&self, task: &Path, mapped: &mut HashMap<FileId, u64>) -> io::Result<bool> {
        let maps = unless_gone(fs::read(task.join("maps")))?.unwrap_or_default();
        for mapping in String::from_utf8_lossy(&maps).lines().filter_map(Mapping::parse) {
            // System V segments lie on the same device, and are counted from their own table.
            let device = if mapping.device == self.memory_device && !mapping.name.starts_with("/SYSV") {
                self.memory_device
            } else if mapping.name.starts_with(&self.root) && is_deleted(mapping.name) {
                self.root_device
            } else {
                continue;
            };
            let extent = mapped.entry((device, mapping.inode)).or_default();
            *extent = mapping.extent.max(*extent);
        }
        Ok(!maps.is_empty())
    }
}

fn is_deleted(name: &str) -> bool {
    name.ends_with(" (deleted)") && !Path::new(name).exists()
}

/// A zombie's files are closed to inspection too, but it holds nothing.
fn has_memory(task: &Path) -> bool {
    fs::read(task.join("statm")).is_ok_and(|pages| !pages.starts_with(b"0 "))
}

/// A line of `/proc/PID/maps`.
struct Mapping<'a> {
    device: u64,
    inode: u64,
    /// The offset in the file at which the mapping ends.
    extent: u64,
    name: &'a str,
}

impl<'a> Mapping<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let offset = fields.nth(1)?;
        let (major, minor) = fields.next()?.split_once(':')?;
        Some(Self {
            device: makedev(hex(major)?, hex(minor)?),
            inode: fields.next()?.parse().ok()?,
            extent: hex(offset)?.saturating_add(hex(end)? - hex(start)?),
            name: fields.next()?.trim_start(),
        })
    }
}
