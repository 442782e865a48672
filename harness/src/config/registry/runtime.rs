//! The folders that a script or a program must read to start: its venv, its modules and its interpreter.

use std::iter::successors;
use std::path::{Path, PathBuf};

use crate::config::scripts::without_dots;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// The folders of the project that `file` needs. `project` is the registry's folder, and all paths are absolute.
pub(super) fn project_folders(file: &Path, project: &Path) -> Vec<PathBuf> {
    let above = || file.ancestors().skip(1).take_while(|folder| folder.starts_with(project));
    let mut folders = Vec::from_iter(venv_of(file).or(file.parent()).map(Path::to_owned));
    let is_for_node = file.extension().is_some_and(|it| ["js", "mjs", "cjs", "ts"].iter().any(|known| it == *known));
    if is_for_node || above().any(|folder| folder.ends_with("node_modules")) {
        folders.extend(above().map(|folder| folder.join("node_modules")).filter(|modules| modules.is_dir()));
        // It says whether the script is a module.
        folders.extend(above().map(|folder| folder.join("package.json")).find(|manifest| manifest.is_file()));
    }
    // The top of a project is where its `.env` is, so a script there gets only itself.
    folders.iter_mut().filter(|folder| *folder == project).for_each(|folder| *folder = file.to_owned());
    let is_covered = |folder: &PathBuf| folders.iter().any(|other| other != folder && folder.starts_with(other));
    folders.iter().filter(|folder| !is_covered(folder)).cloned().collect()
}

/// The same for an entry that has no `reads`. It is empty unless they include a venv or a `node_modules`, without
/// which the entry could not start at all.
pub(super) fn unlisted_folders(files: &[PathBuf], project: &Path) -> Vec<PathBuf> {
    let own = files.iter().filter(|file| file.is_file() && (file.starts_with(project) || venv_of(file).is_some()));
    let folders: Vec<_> = own.flat_map(|file| project_folders(file, project)).collect();
    let holds_packages = |folder: &PathBuf| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").is_file();
    if folders.iter().any(holds_packages) { folders } else { Vec::new() }
}

pub(crate) fn venv_of(program: &Path) -> Option<&Path> {
    program.ancestors().nth(2).filter(|folder| folder.join("pyvenv.cfg").is_file())
}

/// The installation of Python or Node that `program` is or runs on, unless it is the system's. These paths differ
/// between machines, so they are found and never written in a registry.
pub(crate) fn interpreter_folders(program: &Path) -> Vec<PathBuf> {
    let name = program.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let interpreter = match venv_of(program) {
        Some(venv) => venv.join("bin/python"),
        None if name == "node" || name.starts_with("python") => program.to_owned(),
        None => return Vec::new(),
    };
    let next = |link: &PathBuf| Some(without_dots(&link.parent()?.join(link.read_link().ok()?)));
    let chain = successors(Some(interpreter.clone()), next).take(MOST_LINKS).chain(interpreter.canonicalize());
    let mut folders: Vec<_> = chain.filter_map(|it| installation(&it).map(Path::to_owned)).collect();
    folders.dedup();
    folders
}

/// The folder above `bin`, but never one that holds more than the interpreter, such as a home or its `.local`.
fn installation(interpreter: &Path) -> Option<&Path> {
    let is_own = |top: &&Path| {
        !top.starts_with("/usr")
            && !top.ends_with(".local")
            && top.components().count() > 2
            && !std::env::home_dir().is_some_and(|home| home.starts_with(top))
    };
    let is_installed = interpreter.is_file() && venv_of(interpreter).is_none();
    interpreter.parent().filter(|bin| is_installed && bin.ends_with("bin"))?.parent().filter(is_own)
}
