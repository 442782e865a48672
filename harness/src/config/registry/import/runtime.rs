//! The folders that a project's own script or program must read to start.

use std::path::{Path, PathBuf};

/// Both `file` and the folders are relative if they are under `registry`.
pub(super) fn folders(file: &Path, registry: &Path) -> Vec<String> {
    let file = registry.join(file);
    let above = || file.ancestors().skip(1).take_while(|folder| folder.starts_with(registry));
    let venv = file.ancestors().nth(2).filter(|folder| folder.join("pyvenv.cfg").is_file());
    let mut folders: Vec<PathBuf> = match venv {
        Some(venv) => [venv.to_owned()].into_iter().chain(base_interpreter(venv)).collect(),
        None => file.parent().map(Path::to_owned).into_iter().collect(),
    };
    let is_for_node = file.extension().is_some_and(|it| ["js", "mjs", "cjs", "ts"].iter().any(|known| it == *known));
    if is_for_node || above().any(|folder| folder.ends_with("node_modules")) {
        folders.extend(above().map(|folder| folder.join("node_modules")).filter(|modules| modules.is_dir()));
        // It says whether the script is a module.
        folders.extend(above().map(|folder| folder.join("package.json")).find(|manifest| manifest.is_file()));
    }
    let is_covered = |folder: &PathBuf| folders.iter().any(|other| other != folder && folder.starts_with(other));
    let shown = |folder: &PathBuf| match folder.strip_prefix(registry) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
        inside => inside.unwrap_or(folder).display().to_string(),
    };
    folders.iter().filter(|folder| !is_covered(folder)).map(shown).collect()
}

/// The installation of Python that a venv links to, unless it is the system's. A home is never granted whole.
fn base_interpreter(venv: &Path) -> Option<PathBuf> {
    let python = venv.join("bin/python").canonicalize().ok()?;
    let top = python.ancestors().nth(2).filter(|top| !top.starts_with("/usr") && top.components().count() > 2)?;
    let is_home = std::env::home_dir().is_some_and(|home| home.starts_with(top));
    (!is_home && python.parent()?.ends_with("bin")).then(|| top.to_owned())
}
