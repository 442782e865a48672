//! A folder and its copy, and where a path in the original really leads.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// More links than any system follows in one path.
const MOST_LINKS: usize = 64;

/// Both paths are canonical.
pub(super) struct Tree {
    pub(super) original: PathBuf,
    pub(super) copy: PathBuf,
}

pub(super) enum Destination {
    /// A path below the top of the tree. `direct` if the way there never left the tree, so the same text works in the copy.
    Inside {
        path: PathBuf,
        direct: bool,
    },
    Outside(PathBuf),
    /// The links go round in a circle.
    Nowhere,
}

impl Tree {
    /// Follows `target` from the canonical folder `start` as the kernel would.
    ///
    /// A missing name is taken for a folder, since a tool could create it. A link at the very end is not followed if it
    /// is inside the tree, because it gets its own treatment.
    pub(super) fn follow(&self, start: &Path, target: &Path) -> Destination {
        let mut at = start.to_owned();
        let mut rest = target.to_owned();
        let mut direct = at.starts_with(&self.original);
        let mut links = 0;
        loop {
            let mut components = rest.components();
            let Some(next) = components.next() else { break };
            let mut after = components.as_path().to_owned();
            match next {
                Component::CurDir => {}
                Component::ParentDir => drop(at.pop()),
                Component::RootDir | Component::Prefix(_) => at = "/".into(),
                Component::Normal(name) => {
                    at.push(name);
                    let ends_inside = after.as_os_str().is_empty() && at.starts_with(&self.original);
                    if !ends_inside && let Ok(onward) = fs::read_link(&at) {
                        links += 1;
                        if links > MOST_LINKS {
                            return Destination::Nowhere;
                        }
                        at.pop();
                        after = onward.join(after);
                    }
                }
            }
            direct &= at.starts_with(&self.original);
            rest = after;
        }
        match at.strip_prefix(&self.original) {
            Ok(path) => Destination::Inside { path: path.to_owned(), direct },
            Err(_) => Destination::Outside(at),
        }
    }

    /// The absolute path in the copy of a path below the top, with no slash at its end.
    pub(super) fn in_copy(&self, path: &Path) -> PathBuf {
        self.copy.join(path).components().collect()
    }
}

/// The way from the folder `from` to `to`. Both are given from the same top, and `from` holds no link.
pub(super) fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}
