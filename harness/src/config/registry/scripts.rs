//! The scripts of the project that a registry's tools and servers start.

use std::collections::BTreeMap;
use std::path::Path;

use sandproof_input::template::{expand, placeholders};

use super::placeholders::REGISTRY;
use crate::config::scripts::{Scripts, pieces};
use crate::config::{Entry, Example, Registry};

impl Registry {
    pub(crate) fn scripts<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Scripts {
        let mut scripts = Scripts::new(&self.folder);
        for entry in entries {
            scripts.add_path(&entry.program, None);
            let words = || entry.command[1..].iter().chain(entry.env.values());
            // A tool starts in its workspace, but one that is told the registry's folder may go there.
            let is_told = words().any(|word| placeholders(word).any(|name| name == REGISTRY));
            let starts = self.workspaces_of(entry).chain(is_told.then_some(&*self.folder));
            for start in starts.map(Some).chain([None]) {
                let value = |name: &str| match name {
                    REGISTRY => self.folder.to_str(),
                    "workspace" => start.map(|_| "."),
                    _ => None,
                };
                // Split first, since the folder's own name may hold a space.
                for piece in words().flat_map(|word| pieces(word)) {
                    // Where an input chooses the file, its whole folder counts.
                    let is_fixed = |part: &&str| placeholders(part).all(|name| value(name).is_some());
                    let fixed: String = piece.split_inclusive('/').take_while(is_fixed).collect();
                    scripts.add_path(Path::new(&expand(&fixed, value)), start);
                }
            }
        }
        scripts
    }

    /// Of every entry's scripts, and of the lock.
    pub(crate) fn script_digests(&self) -> BTreeMap<String, String> {
        let mut scripts = self.scripts(self.entries());
        if !self.servers.is_empty() {
            scripts.add_path(&self.lock_path(), None);
        }
        scripts.digests()
    }

    fn workspaces_of<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Path> {
        let own = self.tools.iter().filter(|tool| tool.name == entry.name).flat_map(|tool| &tool.examples);
        let served = self.servers.iter().filter(|server| server.name == entry.name).flat_map(|server| &server.tools);
        let served = served.flat_map(|tool| &tool.examples).filter_map(Example::folder);
        own.filter_map(Example::folder).chain(served).map(|folder| folder.value)
    }
}
