//! Which part of the real host a survey may touch, and under which other paths the payload may find it.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use crate::engine::observations::Mount;
use crate::engine::{Scratch, os};

/// Any other kind is on a network, mounted on demand or made up by the kernel, and even a look at it could do harm.
const LOCAL: [&str; 19] = [
    "bcachefs", "btrfs", "ecryptfs", "erofs", "exfat", "ext2", "ext3", "ext4", "f2fs", "jfs", "ntfs3", "overlay",
    "ramfs", "reiserfs", "rootfs", "tmpfs", "vfat", "xfs", "zfs",
];
/// It holds `/dev/shm`, and is only passed through.
const DEVICES: &str = "devtmpfs";

pub(super) struct Scope {
    /// With links resolved.
    pub(super) homes: Vec<PathBuf>,
    /// Whether the rest of the machine belongs to it too.
    pub(super) is_whole_host: bool,
    /// The host's mounts, by mount point.
    mounts: HashMap<PathBuf, Mount>,
    /// The host's paths that the payload has mounted, each with that mount.
    inside: Vec<(PathBuf, Mount)>,
}

impl Scope {
    /// With no `folders`, the whole host. `inside` is the payload's mount table.
    pub(super) fn new(folders: &[PathBuf], inside: &[Mount]) -> io::Result<Self> {
        let own = os::mounts(std::process::id() as i32)?;
        let on_host = |mount: &Mount| {
            let same = own.iter().filter(|it| it.device == mount.device);
            let paths = same
                .filter_map(|it| Some(Path::new(&it.point).join(Path::new(&mount.root).strip_prefix(&it.root).ok()?)));
            paths.map(|path| (path.components().collect(), mount.clone())).collect::<Vec<_>>()
        };
        let inside = inside.iter().flat_map(on_host).collect();
        let mut homes = folders.to_vec();
        if folders.is_empty() {
            // Some programs, such as ssh, go by the user database whatever HOME says.
            let listed = nix::unistd::User::from_uid(nix::unistd::geteuid()).ok().flatten().map(|user| user.dir);
            homes.extend(std::env::home_dir().into_iter().chain(listed).filter_map(|home| home.canonicalize().ok()));
            homes.dedup();
        }
        let mounts = own.into_iter().map(|mount| (PathBuf::from(&mount.point), mount)).collect();
        Ok(Self { homes, is_whole_host: folders.is_empty(), mounts, inside })
    }

    /// The worlds of this run and of others are decoys, and no part of it.
    pub(super) fn includes(&self, path: &Path, scratch: &Scratch) -> bool {
        let mut mounts = path.ancestors().filter_map(|above| self.mounts.get(above)).map(|mount| mount.kind.as_str());
        (self.is_whole_host || self.homes.iter().any(|home| path.starts_with(home)))
            && mounts.next().is_none_or(|own| LOCAL.contains(&own))
            && mounts.all(|above| LOCAL.contains(&above) || above == DEVICES)
            && !scratch.is_in_a_run(path)
    }

    /// What the payload has mounted writable, and then the host's own mount points.
    pub(super) fn mount_points(&self) -> (impl Iterator<Item = &PathBuf>, impl Iterator<Item = &PathBuf>) {
        let writable = self.inside.iter().filter(|(_, mount)| mount.is_writable).map(|(path, _)| path);
        (writable, self.mounts.iter().filter(|(_, mount)| mount.is_writable).map(|(point, _)| point))
    }

    /// Where else the payload's mounts show `path`.
    pub(super) fn aliases(&self, path: &Path) -> Vec<String> {
        let below = |(top, mount): &(PathBuf, Mount)| {
            Some(Path::new(&mount.point).join(path.strip_prefix(top).ok()?).components().collect::<PathBuf>())
        };
        let others: BTreeSet<_> = self.inside.iter().filter_map(below).filter(|alias| alias != path).collect();
        others.into_iter().map(|alias| alias.display().to_string()).collect()
    }

    /// As a record names it. Of several homes, only the first is `~`.
    pub(super) fn shown(&self, path: &Path) -> String {
        match self.homes.first().filter(|home| home.parent().is_some()).and_then(|home| path.strip_prefix(home).ok()) {
            Some(rest) => Path::new("~").join(rest).components().collect::<PathBuf>().display().to_string(),
            None => path.display().to_string(),
        }
    }
}
