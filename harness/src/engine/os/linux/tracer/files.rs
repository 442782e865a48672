//! Rules on the calls that name files, by the zone that each path really leads to.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use nix::errno::Errno;
use nix::fcntl::readlinkat;
use nix::sys::stat::{FileStat, fstat};
use nix::sys::statfs::{OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC, fstatfs};
use nix::unistd::{getegid, geteuid};

use super::calls::{Name, WRITING};
use super::resolve::{Lookup, Resolved};
use super::ruling::Ruling;
use super::tracee::Tracee;
use crate::engine::observations::{Act, Zone};
use crate::engine::os::trace::Rules;

const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

pub(super) struct Files<'a> {
    rules: &'a Rules,
    /// The tracer's own /proc/self/fd, which tells the path of a handle.
    handles: OwnedFd,
    /// The mounts of the tracees that are known to show the host's files under the host's paths.
    faithful: HashSet<u64>,
}

/// Where a path leads.
pub(super) struct Place {
    pub(super) zone: Zone,
    pub(super) path: PathBuf,
    /// Absent if there is no such file.
    pub(super) status: Option<FileStat>,
}

impl Place {
    /// The world is there to be written to, so only the host is protected.
    fn written(self) -> Ruling {
        let ruling = Ruling::record(Act::Write(self.zone), self.path.display());
        if self.zone == Zone::Host { ruling.refusing(Errno::EACCES) } else { ruling }
    }

    /// Under an ordinary user's tracer, a program does not get the ids of its file.
    pub(super) fn executed(self) -> Ruling {
        let changes_ids = |file: FileStat| {
            file.st_mode & libc::S_ISUID != 0 && file.st_uid != geteuid().as_raw()
                || file.st_mode & libc::S_ISGID != 0 && file.st_gid != getegid().as_raw()
        };
        let is_altered = self.status.is_some_and(changes_ids) && !geteuid().is_root();
        let alteration = is_altered.then_some("starts a program that takes another user's or group's rights");
        Ruling { alteration, ..Ruling::record(Act::Exec, self.path.display()) }
    }

    /// null, zero, full, random, urandom, tty, ptmx and the pseudo-terminals.
    fn is_harmless_device(&self) -> bool {
        self.status.is_some_and(|status| {
            let device = (libc::major(status.st_rdev), libc::minor(status.st_rdev));
            status.st_mode & libc::S_IFMT == libc::S_IFCHR
                && matches!(device, (1, 3 | 5 | 7 | 8 | 9) | (5, 0 | 2) | (136..=143, _))
        })
    }
}

impl<'a> Files<'a> {
    pub(super) fn new(rules: &'a Rules) -> io::Result<Self> {
        Ok(Self { rules, handles: fs::File::open("/proc/self/fd")?.into(), faithful: HashSet::new() })
    }

    pub(super) fn open(&mut self, tracee: Tracee, name: Name, flags: i32, start_is_root: bool) -> nix::Result<Ruling> {
        let writes = flags & WRITING != 0;
        if flags & libc::O_PATH != 0 || (!writes && self.rules.reads_except.is_none()) {
            return Ok(Ruling::default());
        }
        let is_exclusive = flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0;
        let follow = flags & libc::O_NOFOLLOW == 0 && !is_exclusive;
        let path = tracee.path(name.path)?;
        let place = self.locate(&Lookup { tracee, start: name.start, path: &path, follow, start_is_root })?;
        let only_creates = flags & WRITING == libc::O_CREAT;
        Ok(if place.is_harmless_device() {
            Ruling::default()
        } else if writes && !(only_creates && place.status.is_some()) {
            place.written()
        } else {
            self.read(&place)
        })
    }

    fn read(&self, place: &Place) -> Ruling {
        let is_wanted = |except: &Vec<PathBuf>| !except.iter().any(|folder| place.path.starts_with(folder));
        if matches!(place.zone, Zone::World | Zone::Host) && self.rules.reads_except.as_ref().is_some_and(is_wanted) {
            Ruling::record(Act::Read, place.path.display())
        } else {
            Ruling::default()
        }
    }

    pub(super) fn change(&mut self, tracee: Tracee, name: Name) -> nix::Result<Ruling> {
        Ok(self.find(tracee, name)?.written())
    }

    /// `mkdir -p` tries every folder from the top. Those that exist are not at stake.
    pub(super) fn make(&mut self, tracee: Tracee, name: Name) -> nix::Result<Ruling> {
        let place = self.find(tracee, name)?;
        Ok(if place.status.is_some() { Ruling::default().refusing(Errno::EEXIST) } else { place.written() })
    }

    pub(super) fn bind(&mut self, tracee: Tracee, path: &[u8]) -> nix::Result<Ruling> {
        Ok(self.find_socket(tracee, path, false)?.written())
    }

    pub(super) fn find_socket(&mut self, tracee: Tracee, path: &[u8], follow: bool) -> nix::Result<Place> {
        self.locate(&Lookup { tracee, start: libc::AT_FDCWD, path, follow, start_is_root: false })
    }

    pub(super) fn find(&mut self, tracee: Tracee, Name { start, path, follow }: Name) -> nix::Result<Place> {
        let path = if path == 0 { Vec::new() } else { tracee.path(path)? };
        self.locate(&Lookup { tracee, start, path: &path, follow, start_is_root: false })
    }

    fn locate(&mut self, lookup: &Lookup<'_>) -> nix::Result<Place> {
        let resolved = lookup.resolve()?;
        // A path that is too long for this is not too long for the tracee's own call, so it must not look that way.
        let reached: PathBuf =
            readlinkat(&self.handles, resolved.reached.as_raw_fd().to_string().as_str()).or(Err(Errno::E2BIG))?.into();
        let status = fstat(&resolved.reached)?;
        let mut path = reached.clone();
        for name in resolved.missing.components() {
            match name {
                Component::ParentDir => drop(path.pop()),
                name => path.push(name),
            }
        }
        let existing = ExistingPart { tracee: lookup.tracee, resolved: &resolved, reached: &reached, status };
        let zone = self.zone(&path, &existing);
        Ok(Place { zone, path, status: resolved.missing.as_os_str().is_empty().then_some(status) })
    }

    fn zone(&mut self, path: &Path, existing: &ExistingPart<'_>) -> Zone {
        // Some file systems count no links at all, so the kernel must call it deleted too.
        let is_deleted =
            existing.status.st_nlink == 0 && existing.reached.as_os_str().as_bytes().ends_with(b" (deleted)");
        let leads_on = |name: &OsStr| ["fd", "cwd", "root"].iter().any(|link| name == *link);
        if !path.is_absolute() || is_deleted {
            Zone::Fleeting
        } else if path.starts_with(&self.rules.world) {
            match (self.is_faithful(existing) || existing.is_sandboxes_own(), path.starts_with(&self.rules.root)) {
                (true, true) => Zone::Root,
                (true, false) => Zone::World,
                // Some other folder of the host is mounted here.
                (false, _) => Zone::Host,
            }
        } else if path.starts_with(existing.tracee.entry("")) && !existing.resolved.missing.iter().any(leads_on) {
            Zone::Fleeting
        } else if self.is_private(existing) {
            Zone::Private
        } else {
            Zone::Host
        }
    }

    /// Whether the host has the same file under the same path. What holds for one file holds for its mount.
    fn is_faithful(&mut self, existing: &ExistingPart<'_>) -> bool {
        let mount = mount_of(&existing.resolved.reached);
        let is_known = mount.is_some_and(|mount| self.faithful.contains(&mount));
        let is_same = |host: fs::Metadata| (host.dev(), host.ino()) == (existing.status.st_dev, existing.status.st_ino);
        let is_faithful = is_known || existing.reached.symlink_metadata().is_ok_and(is_same);
        self.faithful.extend(mount.filter(|_| is_faithful));
        is_faithful
    }

    /// A path into a folder that only the host's /tmp has was meant for the host, and so was one beside the world.
    fn is_private(&mut self, existing: &ExistingPart<'_>) -> bool {
        let Some(top) = TEMPORARY_FOLDERS.into_iter().find(|top| existing.reached.starts_with(top)) else {
            return false;
        };
        let seen = fs::metadata(existing.tracee.entry(format_args!("root{top}")));
        let is_deep = existing.resolved.missing.components().nth(1).is_some();
        // Making that folder first, as `mkdir -p` does, changes nothing about the aim.
        let aims_at_host = |first: Component<'_>| {
            existing.reached.join(first).metadata().is_ok_and(|on_host| is_deep || on_host.is_dir())
        };
        seen.is_ok_and(|top| top.dev() == existing.status.st_dev)
            && !self.is_faithful(existing)
            && !existing.resolved.missing.components().next().is_some_and(aims_at_host)
            && (existing.reached == Path::new(top) || !self.rules.world.starts_with(existing.reached))
    }
}

/// The last thing on a path that exists, as the tracee sees it.
struct ExistingPart<'a> {
    tracee: Tracee,
    resolved: &'a Resolved,
    reached: &'a Path,
    status: FileStat,
}

impl ExistingPart<'_> {
    /// Whether it is on a tmpfs or overlay that the host has not mounted.
    fn is_sandboxes_own(&self) -> bool {
        let kind = fstatfs(&self.resolved.reached).map(|it| it.filesystem_type());
        let device = format!("{}:{}", libc::major(self.status.st_dev), libc::minor(self.status.st_dev));
        let lacks_it = |mounts: String| mounts.lines().all(|mount| mount.split(' ').nth(2) != Some(&device));
        kind.is_ok_and(|kind| [TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC].contains(&kind))
            && fs::read_to_string("/proc/self/mountinfo").is_ok_and(lacks_it)
    }
}

/// Nothing before Linux 5.8.
fn mount_of(file: &OwnedFd) -> Option<u64> {
    const STATX_MNT_ID: u32 = 0x1000;
    // struct statx, which not every C library declares: its mask comes first, and the mount's id at byte 144.
    let mut words = [0u64; 32];
    // SAFETY: the path is a C string, and the buffer has the size of the struct.
    let failed = unsafe {
        libc::syscall(
            libc::SYS_statx,
            file.as_raw_fd(),
            c"".as_ptr(),
            libc::AT_EMPTY_PATH,
            STATX_MNT_ID,
            &raw mut words,
        )
    };
    (failed == 0 && words[0] as u32 & STATX_MNT_ID != 0).then_some(words[18])
}
