//! What becomes of a symbolic link in the copy.

use std::fs::{self, Metadata};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use nix::unistd::{AccessFlags, access, geteuid};

use super::file;
use super::tree::{Destination, Tree, relative};
use crate::error::{Context, Error, Kind};

/// Copies the link at `name`, a path below the top of the tree.
pub(super) fn copy(tree: &Tree, name: &Path, stat: &Metadata) -> Result<(), Error> {
    let (from, to) = (tree.original.join(name), tree.copy.join(name));
    let folder = name.parent().unwrap_or(Path::new(""));
    let text = fs::read_link(&from).cannot("read", &from)?;
    let target = match tree.follow(&tree.original.join(folder), &text) {
        Destination::Inside { direct: true, .. } => text,
        Destination::Inside { path, .. } => relative(folder, &path),
        // A circle may pass through the outside. The shortest one fails in the same way, and cannot.
        Destination::Nowhere => relative(folder, name),
        Destination::Outside(target) => match fs::symlink_metadata(&target).ok().filter(is_public_program) {
            // Nothing lies beyond a file, and nothing that runs as this user can change this one.
            Some(program) if !can_change(&target, &program) => target,
            // A write through the link would damage the program, so the workspace gets its own.
            Some(program) => return file::copy(&target, &to, &program),
            None => {
                let advice = "remove the link, or put a copy of its target in its place";
                return Err(Kind::WayOut { file: from, target, advice }.into());
            }
        },
    };
    symlink(target, &to).cannot("create", &to)?;
    file::keep_times(&to, stat)
}

/// Whether the mode lets everyone read and run it, as with the interpreter of a Python environment.
fn is_public_program(stat: &Metadata) -> bool {
    stat.is_file() && stat.mode() & 0o005 == 0o005
}

/// Whether this user could write to the program, or put another in its place.
fn can_change(path: &Path, stat: &Metadata) -> bool {
    let writable = |path: &Path| access(path, AccessFlags::W_OK).is_ok();
    geteuid().is_root() || stat.uid() == geteuid().as_raw() || path.ancestors().take(2).any(writable)
}
