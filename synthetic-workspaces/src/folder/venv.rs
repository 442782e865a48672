//! Re-points a Python environment, whose scripts name it by absolute path: the copy's `pip` would change the original.

use std::fs;
use std::path::{Path, PathBuf};

use super::file;
use super::tree::Tree;
use crate::error::{Context, Error};

/// A larger file is a program and not a script.
const MOST_BYTES: u64 = 1 << 20;

/// Whether this marks an environment, or is how an editable install names its source.
pub(super) fn is_marker(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name == "pyvenv.cfg"
        || (path.parent().is_some_and(|folder| folder.ends_with("site-packages"))
            && (name.ends_with(".pth") || name.ends_with(".egg-link") || name.starts_with("__editable__")))
}

pub(super) fn repoint(tree: &Tree, found: &[PathBuf]) -> Result<(), Error> {
    for marker in found.iter().filter(|path| is_marker(path)).map(|path| tree.copy.join(path)) {
        repoint_text(tree, &marker)?;
        let bin = marker.with_file_name("bin");
        if marker.ends_with("pyvenv.cfg") && bin.is_dir() && !bin.is_symlink() {
            // Listed first, because a rewritten file is a new entry.
            let scripts: Vec<_> = fs::read_dir(&bin).and_then(Iterator::collect).cannot("read", &bin)?;
            scripts.iter().try_for_each(|script| repoint_text(tree, &script.path()))?;
        }
    }
    Ok(())
}

fn repoint_text(tree: &Tree, path: &Path) -> Result<(), Error> {
    let stat = fs::symlink_metadata(path).cannot("inspect", path)?;
    if !stat.is_file() || stat.len() > MOST_BYTES {
        return Ok(());
    }
    let content = String::from_utf8(fs::read(path).cannot("read", path)?);
    let (Ok(text), Some(original), Some(copy)) = (content, tree.original.to_str(), tree.copy.to_str()) else {
        return Ok(());
    };
    // Only whole paths: neither /app-data nor /srv/app is /app.
    let in_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let mut mended = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(original) {
        let end = start + original.len();
        if !text[..start].ends_with(in_name) && !text[end..].starts_with(in_name) {
            mended.extend([&text[done..start], copy]);
            done = end;
        }
    }
    if done == 0 { Ok(()) } else { file::rewrite(path, (mended + &text[done..]).as_bytes()) }
}
