//! Finds the programs on the user's PATH, and the folders that they need beside them.
//!
//! No folder is exposed for being above a program: `~/.cargo` and `~/.local` also hold credentials.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

/// The sandbox shows these anyway.
const SYSTEM: [&str; 4] = ["/usr", "/bin", "/sbin", "/nix/store"];
/// What lies beside a folder of programs that has this name, and belongs to them.
const BESIDE: [(&str, &[&str]); 2] = [
    ("bin", &["lib", "lib64", "libexec", "include", "pkg", "pyvenv.cfg"]),
    // Version managers, such as pyenv, rbenv and asdf.
    ("shims", &["bin", "libexec", "plugins", "installs", "versions", "version"]),
];

pub(super) struct Toolchains {
    pub(super) reads: BTreeSet<PathBuf>,
    /// Each as `NAME=VALUE`.
    pub(super) variables: Vec<String>,
}

pub(super) fn find(root: &Path) -> Toolchains {
    let (home, path) = (env::home_dir().unwrap_or_default(), env::var_os("PATH").unwrap_or_default());
    let real_home = home.canonicalize().unwrap_or_default();
    let is_usable = |folder: &PathBuf| {
        folder.is_absolute() && folder.canonicalize().is_ok_and(|real| real.is_dir() && !real_home.starts_with(real))
    };
    let folders: Vec<_> = env::split_paths(&path).filter(is_usable).collect();
    // The command may have changed what is in the root, so a link there is believed only if it leads to a Python.
    let (inside, outside): (Vec<_>, Vec<_>) = folders.iter().cloned().partition(|folder| passes_through(folder, root));
    let environments = inside.into_iter().chain([".venv/bin", "venv/bin"].map(|folder| root.join(folder)));
    let pythons: Vec<_> = environments.chain(outside.clone()).filter_map(|folder| base_python(&folder)).collect();
    let mut reads: BTreeSet<_> = outside.iter().chain(&pythons).flat_map(|folder| with_neighbours(folder)).collect();

    let mut variables = Vec::from_iter(env::join_paths(&folders).map(|path| format!("PATH={}", path.display())));
    let place = |name, default| env::var_os(name).map_or(home.join(default), PathBuf::from);
    for (name, default, parts) in
        [("RUSTUP_HOME", ".rustup", &[""][..]), ("CARGO_HOME", ".cargo", &["registry", "git"])]
    {
        let folder = place(name, default);
        if is_usable(&folder) && !passes_through(&folder, root) {
            reads.extend(parts.iter().map(|part| folder.join(part)));
            variables.push(format!("{name}={}", folder.display()));
        }
    }
    let is_hidden = |real: PathBuf| !real.starts_with(root) && !SYSTEM.iter().any(|system| real.starts_with(system));
    reads.retain(|path| path.canonicalize().is_ok_and(is_hidden));
    Toolchains { reads, variables }
}

/// Whether the command could decide where `path` leads.
fn passes_through(path: &Path, root: &Path) -> bool {
    path.ancestors().any(|above| above.canonicalize().is_ok_and(|real| real.starts_with(root)))
}

fn with_neighbours(folder: &Path) -> Vec<PathBuf> {
    let beside = BESIDE.iter().filter(|(name, _)| folder.ends_with(name)).flat_map(|(_, beside)| *beside);
    beside.map(|name| folder.with_file_name(name)).chain([folder.to_owned()]).collect()
}

/// The folder of the interpreter from which a virtual environment was made.
fn base_python(folder: &Path) -> Option<PathBuf> {
    let python = folder.join("python").canonicalize().ok()?;
    let is_python = python.is_file() && python.file_name()?.to_str()?.starts_with("python");
    python.parent().filter(|folder| is_python && folder.ends_with("bin")).map(Path::to_owned)
}
