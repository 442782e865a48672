//! What a survey of the real host needs: mount tables, listings that leave no trace, and notice of opens.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;

use nix::dir::Dir;
use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};
use nix::sys::stat::Mode;

use crate::engine::observations::Mount;

/// The mount table as the process sees it, in the order of mounting.
pub(crate) fn mounts(pid: i32) -> io::Result<Vec<Mount>> {
    Ok(Mount::table(&String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/mountinfo"))?)))
}

/// Listing it keeps its access time, unless it is another user's: only an owner may ask for that.
pub(crate) fn open_folder(path: &Path) -> nix::Result<Dir> {
    let open = |more| Dir::open(path, OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC | more, Mode::empty());
    open(OFlag::O_NOATIME).or_else(|_| open(OFlag::empty()))
}

/// Hears when files and folders of the host are opened, through whichever mount.
pub(crate) struct OpenWatcher {
    inotify: Inotify,
    /// Two paths may be names of one file.
    places: HashMap<WatchDescriptor, Vec<usize>>,
}

impl OpenWatcher {
    /// With `writes`, only opens for writing count. A path that has gone, or that may not be read, is passed over.
    pub(crate) fn start(paths: &[String], writes: bool) -> io::Result<Self> {
        let (inotify, mut places) =
            (Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?, HashMap::<_, Vec<_>>::new());
        let events = if writes { AddWatchFlags::IN_CLOSE_WRITE } else { AddWatchFlags::IN_OPEN };
        for (place, path) in paths.iter().enumerate() {
            match inotify.add_watch(path.as_str(), events | AddWatchFlags::IN_DONT_FOLLOW) {
                Ok(watch) => places.entry(watch).or_default().push(place),
                Err(Errno::ENOSPC) => return Err(io::Error::other("fs.inotify.max_user_watches is used up; raise it")),
                Err(Errno::ENOENT | Errno::ENOTDIR | Errno::EACCES) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Self { inotify, places })
    }

    /// The place of each path that was opened, and for a folder the name of what was opened in it.
    pub(crate) fn finish(self) -> io::Result<Vec<(usize, Option<OsString>)>> {
        let mut opened = Vec::new();
        for event in std::iter::from_fn(|| self.inotify.read_events().ok()).flatten() {
            if event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW) {
                return Err(io::Error::other("more files were opened than fs.inotify.max_queued_events allows for"));
            }
            let is_open = event.mask.intersects(AddWatchFlags::IN_CLOSE_WRITE | AddWatchFlags::IN_OPEN);
            let places = self.places.get(&event.wd).filter(|_| is_open).into_iter().flatten();
            opened.extend(places.map(|place| (*place, event.name.clone())));
        }
        Ok(opened)
    }
}
