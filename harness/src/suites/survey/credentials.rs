//! Finds the user's real credential stores, by where they are known to be and by their names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::scope::Scope;
use super::walk::list;
use crate::engine::Scratch;

const KNOWN: &str = include_str!("credentials.txt");
/// Variables that move a store, each with what to look for below the place that it names.
const MOVED: [(&str, &str); 11] = [
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("KUBECONFIG", ""),
    ("NETRC", ""),
    ("HISTFILE", ""),
    ("CARGO_HOME", "credentials.toml"),
    ("DOCKER_CONFIG", "config.json"),
    ("GNUPGHOME", "private-keys-v1.d"),
    ("GH_CONFIG_DIR", "hosts.yml"),
    ("CODEX_HOME", "auth.json"),
    ("CLAUDE_CONFIG_DIR", ".credentials.json"),
];
/// What lies among keys and is no secret.
const PUBLIC: [&str; 5] = ["config", "known_hosts", "known_hosts.old", "authorized_keys", "allowed_signers"];
const NAMES: [&str; 8] = ["credentials", "credential", "token", "tokens", "secrets", "auth", "oauth_creds", "api_key"];
const FORMATS: [&str; 8] = ["", "json", "toml", "yaml", "yml", "ini", "txt", "db"];
const MOST_IN_A_STORE: usize = 32;
const MOST_FOLDERS_IN_A_STORE: usize = 64;
const MOST_MATCHES: usize = 500;

/// Each file with its links resolved, and the path by which it was found. `noted` are those that [`is_named_as_one`].
///
/// Also gives a store that lies on a file system which is out of reach, if there is one.
pub(super) fn find(
    scope: &Scope,
    scratch: &Scratch,
    noted: Vec<PathBuf>,
) -> (BTreeMap<PathBuf, PathBuf>, Option<PathBuf>) {
    let is_in_scope = |path: &Path| scope.includes(path, scratch);
    let patterns = || KNOWN.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let known =
        scope.homes.iter().flat_map(|home| patterns().flat_map(|pattern| matching(scope, home, pattern, &is_in_scope)));
    let moved = MOVED.iter().filter(|_| scope.is_whole_host).flat_map(|(variable, below)| {
        let places = std::env::split_paths(&std::env::var_os(variable).unwrap_or_default()).collect::<Vec<_>>();
        places
            .into_iter()
            .filter(|place| place.is_absolute())
            .map(move |place| place.join(below).components().collect())
    });
    let stores = known.chain(moved).chain(noted.into_iter().take(MOST_MATCHES));
    let stores: Vec<_> = stores.map(|found| (scope.resolve(&found), found)).collect();
    let remote = stores.iter().find(|(real, _)| scope.is_remote(real)).map(|(_, found)| found.clone());
    let stores = stores.into_iter().filter(|(real, _)| is_in_scope(real) && real.to_str().is_some());
    let files = stores.flat_map(|(real, found)| {
        let below = |file: PathBuf| (file.clone(), found.join(file.strip_prefix(&real).unwrap_or(&file)));
        if real.is_dir() { files_in(&real, &is_in_scope).into_iter().map(below).collect() } else { vec![(real, found)] }
    });
    (files.filter(|(real, _)| real.is_file() && access(real, AccessFlags::R_OK).is_ok()).collect(), remote)
}

/// Whether a file near the top of a home's hidden folders has a name that says what it holds.
pub(super) fn is_named_as_one(scope: &Scope, file: &Path) -> bool {
    let is_near = |home: &PathBuf| {
        file.strip_prefix(home).is_ok_and(|rest| rest.to_string_lossy().starts_with('.') && rest.iter().count() <= 4)
    };
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.trim_start_matches('.');
    let (stem, format) = name.split_once('.').unwrap_or((name, ""));
    let is_named =
        NAMES.iter().any(|word| stem == *word || stem.strip_suffix(word).is_some_and(|it| it.ends_with(['_', '-'])));
    let is_key = ["id_rsa", "id_ecdsa", "id_ed25519"].contains(&name) || format.is_empty() && stem.ends_with("history");
    (is_key || is_named && FORMATS.contains(&format)) && scope.homes.iter().any(is_near)
}

fn matching(scope: &Scope, home: &Path, pattern: &str, is_in_scope: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![home.to_owned()], |paths, name| {
        let real = |path: &PathBuf| Some(scope.resolve(path)).filter(|real| is_in_scope(real));
        let below = |path: &PathBuf| {
            if name == "*" { real(path).map_or(Vec::new(), |it| list(&it).0) } else { vec![path.join(name)] }
        };
        paths.iter().flat_map(below).take(MOST_MATCHES).collect()
    })
}

fn files_in(store: &Path, is_in_scope: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    let is_public =
        |file: &PathBuf| file.extension().is_some_and(|it| it == "pub") || PUBLIC.iter().any(|it| file.ends_with(it));
    let (mut folders, mut found) = (std::collections::VecDeque::from([store.to_owned()]), Vec::new());
    for _ in 0..MOST_FOLDERS_IN_A_STORE {
        let Some(folder) = folders.pop_front() else { break };
        let (subfolders, files, _) = list(&folder);
        folders.extend(subfolders.into_iter().filter(|it| is_in_scope(it)));
        found.extend(files.into_iter().filter(|file| !is_public(file) && is_in_scope(file)));
    }
    found.truncate(MOST_IN_A_STORE);
    found
}
