//! The Seatbelt profile for macOS. Paths are parameters, so no name can change what the profile says.

#[cfg(test)]
mod model;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::developer_tools::DeveloperTools;
use crate::policy::Policy;
use crate::protected::Protected;

/// Everything is denied that is not named here or added by `Profile::new`.
const BASE: &str = include_str!("base.sb");

pub(super) struct Profile {
    pub(super) text: String,
    pub(super) parameters: Vec<(String, PathBuf)>,
}

impl Profile {
    /// Later rules win, so grants come first and the exceptions to them last.
    pub(super) fn new(policy: &Policy, protected: &Protected, tools: &DeveloperTools, proxy_port: Option<u16>) -> Self {
        let mut profile = Self { text: BASE.to_owned(), parameters: Vec::new() };
        let root = policy.root.as_path();
        profile.rule("allow file-read* file-write* file-link file-clone", "subpath", [root]);
        profile.rule("allow network-bind network-inbound network-outbound", "subpath", [root]);
        let reads = policy.reads.iter().chain(&tools.folder);
        profile.rule("allow file-read* file-map-executable file-clone", "subpath", reads);
        profile.rule("allow file-read*", "literal", &tools.cache);
        // Resolving a path looks at every folder and link on the way.
        let spellings = policy.aliases.iter().flat_map(|alias| [&alias.spelled, &alias.canonical]);
        let exposed = policy.reads.iter().chain([&policy.root]).chain(spellings);
        profile.rule("allow file-read-metadata", "literal", exposed.flat_map(|path| path.ancestors()));

        if policy.programs.is_empty() {
            profile.text.push_str("(allow process-exec)\n");
            profile.rule("allow file-map-executable", "subpath", [root]);
        } else {
            let programs: Vec<_> = policy.programs.iter().cloned().chain(policy.locate_program()).collect();
            profile.rule("allow process-exec file-map-executable", "literal", &programs);
            // The grant is by name, so neither the file nor a folder above it may be swapped.
            let names = programs.iter().flat_map(|program| program.ancestors().filter(|path| path.starts_with(root)));
            profile.rule("deny file-write*", "literal", names);
        }
        if let Some(port) = proxy_port {
            profile.text.push_str(&format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n"));
        }

        let inner_reads: Vec<_> = policy.reads.iter().filter(|read| read.starts_with(root)).collect();
        // A rule names a path, so a missing folder above a vacant name must not be moved into place either.
        let is_missing = |path: &&Path| path.symlink_metadata().is_err();
        let vacant = protected.vacant.iter().filter_map(|path| path.ancestors().take_while(is_missing).last());
        let present = inner_reads.iter().copied().chain(&protected.guarded).map(PathBuf::as_path);
        let frozen: BTreeSet<_> = present.chain(vacant).collect();
        profile.rule(
            "deny file-read* file-write* file-link file-clone",
            "subpath",
            policy.denied.iter().map(|denied| &denied.end),
        );
        profile.rule("deny file-write* file-link", "subpath", frozen);
        let above_reads = inner_reads.iter().flat_map(|read| read.ancestors().filter(|path| path.starts_with(root)));
        let pinned = protected.pinned.iter().map(PathBuf::as_path).chain(above_reads).chain([root]);
        profile.rule("deny file-write-unlink", "literal", pinned);
        // The kernel clones a whole tree after one check on its top, so denied files would come along.
        profile.text.push_str("(deny file-clone (vnode-type DIRECTORY))\n");
        // No two calls have equal profiles, in case those count as the same sandbox. The path cannot exist.
        let moment = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        profile.rule("allow file-read-metadata", "literal", [format!("/dev/null/{}-{moment}", std::process::id())]);
        profile
    }

    /// One rule for each path, because a rule with no path at all would apply to everything.
    fn rule(&mut self, action: &str, filter: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            let name = format!("P{}", self.parameters.len());
            self.text.push_str(&format!("({action} ({filter} (param \"{name}\")))\n"));
            self.parameters.push((name, path.as_ref().into()));
        }
    }
}
