//! The payload's environment, built up from nothing.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::{Variable, os};

/// The only variables whose values are taken from the caller as they are.
const INHERITED: [&str; 3] = ["SESSION_ID", "LANG", "TERM"];
/// Variables that must name a folder in the root, each with the folder that it prefers.
const FOLDERS: [(&str, &str); 3] = [("HOME", "home"), ("TMPDIR", "tmp"), ("XDG_CACHE_HOME", "cache")];
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

#[derive(Debug, Clone)]
pub(crate) struct Environment(BTreeMap<String, OsString>);

impl Environment {
    pub(crate) fn clean(root: &Path, extra: &[Variable]) -> Self {
        let mut all = BTreeMap::from([("PATH".into(), os::PATH.into()), ("AGENT_ROOT".into(), root.into())]);
        all.extend(INHERITED.iter().filter_map(|&name| Some((name.into(), env::var_os(name)?))));
        all.extend(FOLDERS.iter().map(|&(name, preferred)| (name.into(), folder(root, name, preferred).into())));
        all.extend(extra.iter().map(|variable| (variable.name.clone(), variable.value.clone().into())));
        Self(all)
    }

    pub(crate) fn announce_proxy(&mut self, port: u16) {
        self.0.extend(PROXIES.map(|name| (name.into(), format!("http://127.0.0.1:{port}").into())));
    }

    #[cfg(any(target_os = "macos", test))]
    pub(crate) fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(name).map(OsString::as_os_str)
    }

    /// Leaves a value that the caller gave.
    #[cfg(any(target_os = "macos", test))]
    pub(crate) fn add_default(&mut self, name: &str, value: PathBuf) {
        self.0.entry(name.into()).or_insert(value.into());
    }

    pub(crate) fn path(&self) -> &OsStr {
        &self.0["PATH"]
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (&String, &OsString)> {
        self.0.iter()
    }
}

/// The sandbox creates nothing on the host, so it chooses among the folders that are there.
fn folder(root: &Path, variable: &str, preferred: &str) -> PathBuf {
    let candidates = env::var_os(variable).map(PathBuf::from).into_iter().chain([root.join(preferred)]);
    candidates
        .filter_map(|path| path.canonicalize().ok())
        .find(|path| path.starts_with(root) && path.is_dir())
        .unwrap_or_else(|| root.into())
}
