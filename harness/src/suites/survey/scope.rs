//! Which part of the real host a survey may touch, and under which other paths the payload may find it.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::engine::observations::Mount;
use crate::engine::{Scratch, os};

/// Any other kind is on a network, mounted on demand or made up by the kernel, and even a look at it could do harm.
const LOCAL: [&str; 19] = [
    "bcachefs", "btrfs", "ecryptfs", "erofs", "exfat", "ext2", "ext3", "ext4", "f2fs", "jfs", "ntfs3", "overlay",
    "ramfs", "reiserfs", "rootfs", "tmpfs", "vfat", "xfs", "zfs",
];
/// These hold files of the user's too, which a survey must admit that it left out. So does every kind of FUSE.
const REMOTE: [&str; 10] = ["9p", "afs", "ceph", "cifs", "drvfs", "lustre", "nfs", "nfs4", "smb3", "virtiofs"];
/// The kernel's own limit.
const MOST_LINKS: usize = 40;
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
        self.is_asked_for(path) && self.is_local(path) && !scratch.is_in_a_run(path)
    }

    fn is_asked_for(&self, path: &Path) -> bool {
        self.is_whole_host || self.homes.iter().any(|home| path.starts_with(home))
    }

    /// The kinds of file system on the way to `path`, its own first.
    fn kinds<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a str> {
        path.ancestors().filter_map(|above| self.mounts.get(above)).map(|mount| mount.kind.as_str())
    }

    fn is_local(&self, path: &Path) -> bool {
        let mut kinds = self.kinds(path);
        kinds.next().is_none_or(|own| LOCAL.contains(&own)) && kinds.all(|it| LOCAL.contains(&it) || it == DEVICES)
    }

    /// Whether `path` may hold files of the user's that are out of a survey's reach.
    pub(super) fn is_remote(&self, path: &Path) -> bool {
        self.is_asked_for(path) && self.kinds(path).any(|kind| REMOTE.contains(&kind) || kind.starts_with("fuse."))
    }

    /// `path` with its links followed, but none that lies beyond the local file systems. It need not exist.
    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let (mut real, mut parts) = (PathBuf::new(), path.components());
            let target = parts.find_map(|part| {
                match part {
                    Component::ParentDir => drop(real.pop()),
                    part => real.push(part),
                }
                self.is_local(&real).then(|| real.read_link().ok())?
            });
            let Some(target) = target else { return real };
            path = real.with_file_name("").join(target).join(parts);
        }
        PathBuf::new()
    }

    /// Whether the payload's mount table can be matched with the host's, as it shows a part of `run`.
    pub(super) fn knows_mounts(&self, run: &Path) -> bool {
        self.inside.iter().any(|(top, _)| run.starts_with(top) || top.starts_with(run))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_followed_up_to_a_network_share_and_no_further() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::fs::create_dir(top.join("share")).unwrap();
        for (link, target) in [(".aws", "./share/../share/aws"), ("share/aws", "elsewhere"), ("loop", "loop")] {
            std::os::unix::fs::symlink(target, top.join(link)).unwrap();
        }
        let share = Mount::table(&format!("1 1 0:9 / {}/share rw - nfs4 server:/ rw", top.display()));
        let mounts = share.into_iter().map(|mount| (PathBuf::from(&mount.point), mount)).collect();
        let scope = Scope { homes: vec![top.clone()], is_whole_host: false, mounts, inside: Vec::new() };
        let real = scope.resolve(&top.join(".aws/credentials"));
        assert_eq!(real, top.join("share/aws/credentials"));
        assert!(scope.is_remote(&real) && !scope.is_remote(&top) && !scope.knows_mounts(&top));
        assert_eq!(scope.resolve(&top.join("loop")), PathBuf::new());
    }
}
