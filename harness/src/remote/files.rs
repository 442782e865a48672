//! The user's files on their way to the remote machine, where each keeps its absolute path below one folder, so that
//! every relative path leads where it did.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use sandproof_input::Problem;
use serde::{Deserialize, Serialize};

use super::wire;

/// More than this is a build folder or a home that was named by accident.
const MOST_BYTES: u64 = 256 << 20;

/// By absolute path, with no `..` in it.
#[derive(Default)]
pub(crate) struct Files {
    entries: BTreeMap<PathBuf, Entry>,
    bytes: u64,
}

#[derive(Serialize, Deserialize)]
enum Entry {
    Folder,
    File { source: PathBuf, size: u64, mode: u32 },
    Link(PathBuf),
}

/// Where the absolute `path` of the user's machine lies below `mirror`.
pub(crate) fn mirrored(mirror: &Path, path: &Path) -> PathBuf {
    mirror.join(path.strip_prefix("/").unwrap_or(path))
}

impl Files {
    /// Adds a file, or a folder with all that it holds. If there is nothing, the remote harness will say so.
    pub(crate) fn add(&mut self, path: &Path) -> Result<(), Problem> {
        let Ok(path) = std::path::absolute(path) else { return Ok(()) };
        let place = self.approach(&path);
        self.add_at(&path, place).map_err(|error| {
            let help = "name less, or put it on the remote machine and name it by its absolute path there";
            Problem::new(format!("cannot send {} to the remote machine: {error}", path.display()), help)
        })
    }

    /// Adds a folder without what it holds.
    pub(crate) fn add_empty(&mut self, folder: &Path) {
        let place = self.approach(folder);
        self.entries.entry(place).or_insert(Entry::Folder);
    }

    /// The place of `path`. Each folder that it leaves by `..` must exist too.
    fn approach(&mut self, path: &Path) -> PathBuf {
        let mut place = PathBuf::new();
        for part in path.components() {
            if part == Component::ParentDir {
                self.entries.entry(place.clone()).or_insert(Entry::Folder);
                place.pop();
            } else {
                place.push(part);
            }
        }
        place
    }

    /// Follows `source` if it is a link. The links below it stay links.
    fn add_at(&mut self, source: &Path, place: PathBuf) -> io::Result<()> {
        let found = match source.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            found => found?,
        };
        let unfit = |why: &str| Err(io::Error::other(format!("{} {why}", source.display())));
        if source.to_str().is_none() {
            return unfit("has a name that is not UTF-8");
        }
        if found.is_dir() {
            self.entries.insert(place.clone(), Entry::Folder);
            for entry in fs::read_dir(source)? {
                let entry = entry?;
                let (kind, place) = (entry.file_type()?, place.join(entry.file_name()));
                if kind.is_symlink() {
                    self.entries.entry(place).or_insert(Entry::Link(fs::read_link(entry.path())?));
                } else if kind.is_dir() || kind.is_file() {
                    self.add_at(&entry.path(), place)?;
                }
            }
            return Ok(());
        }
        if !found.is_file() {
            return unfit("is not a regular file");
        }
        File::open(source).map_err(|error| io::Error::other(format!("{}: {error}", source.display())))?;
        let file = Entry::File { source: source.to_owned(), size: found.len(), mode: found.permissions().mode() };
        if !matches!(self.entries.insert(place, file), Some(Entry::File { .. })) {
            self.bytes += found.len();
        }
        if self.bytes > MOST_BYTES { unfit(&format!("brings it to over {} MiB", MOST_BYTES >> 20)) } else { Ok(()) }
    }

    /// One line that lists the entries, and then the content of each file.
    pub(super) fn send(&self, to: &mut impl Write) -> io::Result<()> {
        to.write_all(wire::line(&self.entries).as_bytes())?;
        for entry in self.entries.values() {
            if let Entry::File { source, size, .. } = entry
                && io::copy(&mut File::open(source)?.take(*size), to)? < *size
            {
                return Err(io::Error::other(format!("{} changed while it was sent", source.display())));
            }
        }
        Ok(())
    }

    /// Lays out below `mirror` what [`Files::send`] sent. Links come last, so that nothing is written through one.
    pub(super) fn receive(from: &mut impl BufRead, mirror: &Path) -> io::Result<()> {
        let mut list = String::new();
        from.read_line(&mut list)?;
        let entries: BTreeMap<PathBuf, Entry> = serde_json::from_str(&list)?;
        DirBuilder::new().mode(0o700).create(mirror)?;
        for (place, entry) in &entries {
            let path = mirrored(mirror, place);
            fs::create_dir_all(if matches!(entry, Entry::Folder) { &path } else { path.parent().unwrap_or(mirror) })?;
            if let Entry::File { size, mode, .. } = entry {
                let mut file = File::options().write(true).create_new(true).mode(mode & 0o777).open(path)?;
                if io::copy(&mut from.take(*size), &mut file)? < *size {
                    return Err(ErrorKind::UnexpectedEof.into());
                }
            }
        }
        for (place, entry) in &entries {
            if let Entry::Link(target) = entry {
                std::os::unix::fs::symlink(target, mirrored(mirror, place))?;
            }
        }
        Ok(())
    }
}
