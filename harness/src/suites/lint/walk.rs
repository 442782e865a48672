//! Opens every regular file under a folder, without following a link or waiting on a FIFO.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Calls `visit` with each file in order of name, or with `None` for a link or a special file.
///
/// `root` may be a link, because the user named it. Git's object store is left out: all of it is compressed.
pub(super) fn each(root: &Path, visit: &mut dyn FnMut(&Path, io::Result<Option<File>>)) {
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let is_root = path == root;
        match if is_root { path.metadata() } else { path.symlink_metadata() } {
            Ok(found) if found.is_dir() && !is_root && path.ends_with(".git/objects") => {}
            Ok(found) if found.is_dir() => match children(&path) {
                Ok(children) => pending.extend(children.into_iter().rev()),
                Err(error) => visit(&path, Err(error)),
            },
            Ok(found) if found.is_file() => visit(&path, open(&path, is_root)),
            Ok(_) if is_root => visit(&path, Err(io::Error::other("it is neither a file nor a folder"))),
            Ok(_) => visit(&path, Ok(None)),
            Err(error) => visit(&path, Err(error)),
        }
    }
}

fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut children = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    Ok(children)
}

/// The flags and the second look cover an entry that was replaced since it was listed.
fn open(path: &Path, follow: bool) -> io::Result<Option<File>> {
    let flags = libc::O_NONBLOCK | if follow { 0 } else { libc::O_NOFOLLOW };
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    Ok(file.metadata()?.is_file().then_some(file))
}
