//! Follows a path as the kernel would, and keeps the links on the way, since replacing one would lead elsewhere.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

#[derive(Debug)]
pub(crate) struct Route {
    pub(crate) links: Vec<PathBuf>,
    /// Where the path ends, with no link in it. It need not exist.
    pub(crate) end: PathBuf,
}

impl Route {
    /// A relative `path` starts at `folder`, which must be canonical.
    pub(crate) fn of(folder: &Path, path: &Path) -> Self {
        let mut route = Self { links: Vec::new(), end: folder.into() };
        route.follow(path);
        route
    }

    fn follow(&mut self, path: &Path) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(self.end.pop()),
                part => self.end.push(part),
            }
            if let Some(target) = fs::read_link(&self.end).ok().filter(|_| self.links.len() < MOST_LINKS) {
                self.links.push(self.end.clone());
                self.end.pop();
                self.follow(&target);
            }
        }
    }
}
