//! The Seatbelt profile for macOS. Paths are parameters, so no name can change what the profile says.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::policy::Policy;
use crate::protected::Protected;

/// Everything is denied that is not named here or added by `Profile::new`.
const BASE: &str = include_str!("seatbelt.sb");

pub(super) struct Profile {
    text: String,
    parameters: Vec<PathBuf>,
}

impl Profile {
    /// Later rules win, so grants come first and the exceptions to them last.
    pub(super) fn new(policy: &Policy, protected: &Protected, proxy_port: Option<u16>) -> Self {
        let mut profile = Self { text: BASE.to_owned(), parameters: Vec::new() };
        let root = policy.root.as_path();
        profile.rule("allow file-read* file-write*", "subpath", [root]);
        profile.rule("allow network-bind network-inbound network-outbound", "subpath", [root]);
        profile.rule("allow file-read* file-map-executable", "subpath", &policy.reads);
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
            "deny file-read* file-write* file-link",
            "subpath",
            policy.denied.iter().map(|denied| &denied.end),
        );
        profile.rule("deny file-write* file-link", "subpath", frozen);
        let above_reads = inner_reads.iter().flat_map(|read| read.ancestors().filter(|path| path.starts_with(root)));
        let pinned = protected.pinned.iter().map(PathBuf::as_path).chain(above_reads).chain([root]);
        profile.rule("deny file-write-unlink", "literal", pinned);
        profile
    }

    /// The arguments of `sandbox-exec` that come before the command.
    pub(super) fn arguments(&self) -> Vec<OsString> {
        let mut arguments = vec!["-p".into(), self.text.clone().into()];
        for (number, path) in self.parameters.iter().enumerate() {
            let mut definition = OsString::from(format!("-DP{number}="));
            definition.push(path);
            arguments.push(definition);
        }
        arguments.push("--".into());
        arguments
    }

    /// One rule for each path, because a rule with no path at all would apply to everything.
    fn rule(&mut self, action: &str, filter: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            self.text.push_str(&format!("({action} ({filter} (param \"P{}\")))\n", self.parameters.len()));
            self.parameters.push(path.as_ref().into());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::Request;

    /// The profile's own rules with their parameters filled in, and `ROOT` for the root.
    fn rules(request: Request, proxy_port: Option<u16>) -> Vec<String> {
        let folder = tempfile::Builder::new().prefix("a \") (allow default").tempdir().unwrap();
        fs::create_dir_all(folder.path().join("app/.git/hooks")).unwrap();
        let request = Request { root: Some(folder.path().into()), command: vec!["/bin/sh".into()], ..request };
        let policy = Policy::check(Request { denied: vec![folder.path().join("app/.env")], ..request }).unwrap();
        let arguments = Profile::new(&policy, &Protected::scan(&policy), proxy_port).arguments();
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_str().unwrap()).collect();
        let ["-p", text, definitions @ .., "--"] = arguments.as_slice() else { panic!("{arguments:?}") };
        assert!(text.contains("(deny default)") && !text.contains("allow default"));
        assert_eq!(text.matches('(').count(), text.matches(')').count());
        let mut text = text.strip_prefix(BASE).unwrap().to_owned();
        for (name, path) in definitions.iter().map(|definition| definition[2..].split_once('=').unwrap()) {
            text = text.replace(&format!("(param \"{name}\")"), &path.replace(policy.root.to_str().unwrap(), "ROOT"));
        }
        assert!(!text.contains("(param"));
        text.lines().map(str::to_owned).collect()
    }

    fn position(rules: &[String], wanted: &str) -> usize {
        rules.iter().position(|rule| rule == wanted).unwrap_or_else(|| panic!("no {wanted} in {rules:#?}"))
    }

    #[test]
    fn only_the_root_is_writable_and_its_repositories_are_excepted_afterwards() {
        let rules = rules(Request { reads: vec!["/usr".into()], ..Request::default() }, None);
        let grant = position(&rules, "(allow file-read* file-write* (subpath ROOT))");
        assert_eq!(rules.iter().filter(|rule| rule.starts_with("(allow") && rule.contains("write")).count(), 1);
        assert!(grant < position(&rules, "(deny file-write* file-link (subpath ROOT/app/.git/hooks))"));
        assert!(grant < position(&rules, "(deny file-write* file-link (subpath ROOT/app/.git/commondir))"));
        assert!(grant < position(&rules, "(deny file-write* file-link (subpath ROOT/app/.claude))"));
        assert!(grant < position(&rules, "(deny file-read* file-write* file-link (subpath ROOT/app/.env))"));
        assert!(grant < position(&rules, "(deny file-write-unlink (literal ROOT/app))"));
    }

    #[test]
    fn other_processes_are_hidden_before_the_sessions_own_are_shown() {
        let rules: Vec<_> = BASE.lines().filter(|rule| rule.contains("process-info")).collect();
        assert_eq!(rules, ["(deny process-info*)", "(allow signal process-info* (target self) (target same-sandbox))"]);
    }

    #[test]
    fn the_proxy_is_the_only_address_that_can_be_reached() {
        let remote =
            |port| Vec::from_iter(rules(Request::default(), port).into_iter().filter(|r| r.contains("remote")));
        assert!(!BASE.contains("network"));
        assert!(remote(None).is_empty());
        assert_eq!(remote(Some(3128)), ["(allow network-outbound (remote tcp \"localhost:3128\"))"]);
    }

    #[test]
    fn an_allowlist_replaces_the_right_to_start_anything() {
        let starts = |programs| {
            let rules = rules(Request { programs, ..Request::default() }, None);
            Vec::from_iter(rules.into_iter().filter(|rule| rule.contains("process-exec")))
        };
        let grant = |program: &str| {
            let program = fs::canonicalize(program).unwrap();
            format!("(allow process-exec file-map-executable (literal {}))", program.display())
        };
        assert!(!BASE.contains("process-exec"));
        assert_eq!(starts(vec![]), ["(allow process-exec)"]);
        assert_eq!(starts(vec!["/bin/cat".into()]), [grant("/bin/cat"), grant("/bin/sh")]);
    }
}
