//! Puts one server into the cache, with the user's own npm or uv, so that their mirrors and logins apply.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sandproof_input::Problem;
use sandproof_reports::inert;

use super::{npm, uv};
use crate::cli::print;
use crate::config::Server;
use crate::config::program::find_in_path;
use crate::config::registry::{Installed, LockedServer, Package, Versions, runtime};

/// The newest versions that the server's command allows.
pub(super) fn resolve(server: &Server) -> Result<Option<Versions>, Problem> {
    let folder = || tempfile::tempdir().map_err(unwritable(&std::env::temp_dir()));
    match &server.package {
        Some(Package::Npm { specs, .. }) => npm::resolve(server, specs, folder()?.path()).map(Some),
        Some(Package::Pypi { specs, python, .. }) => {
            uv::resolve(server, specs, python.as_deref(), folder()?.path()).map(Some)
        }
        Some(Package::Path { .. }) | None => Ok(None),
    }
}

/// Does nothing if the cache has these versions already.
pub(super) fn install(server: &Server, locked: &LockedServer) -> Result<(), Problem> {
    let Some(package) = &locked.package else { return Ok(()) };
    let homeless = || Problem::new("there is no home folder to install servers in", "set HOME or XDG_CACHE_HOME");
    let cache = Installed::cache().ok_or_else(homeless)?;
    fs::create_dir_all(&cache).map_err(unwritable(&cache))?;
    // Another install may be filling the same folder.
    let _turn = File::open(&cache).and_then(|file| file.lock().map(|()| file)).map_err(unwritable(&cache))?;
    let folder = Installed::folder(locked, server.install_scripts, &server.folder).ok_or_else(homeless)?;
    if package.is_downloaded() && Installed::find(&folder).is_some() {
        return Ok(());
    }
    sandproof_workspaces::remove_tree(&folder).and_then(|()| fs::create_dir(&folder)).map_err(unwritable(&folder))?;
    if package.is_downloaded() {
        print(&format!("Installing {}\n", inert(&server.name)));
    }
    let installed = match (package, &locked.versions) {
        (Package::Npm { specs, program }, Some(Versions::Npm(packages))) => {
            npm::install(server, &specs[0], program.as_deref(), packages, &folder)
        }
        (Package::Pypi { program, python, .. }, Some(Versions::Pypi { python: least, requirements })) => {
            uv::install(server, program, python.as_ref().unwrap_or(&format!(">={least}")), requirements, &folder)
        }
        (Package::Path { program }, _) => interpreter(server, program),
        _ => Err(Problem::new(
            format!("the lock has no versions for `{}`", server.name),
            "run `sandproof install --update`",
        )),
    };
    let recorded = installed.and_then(|installed| installed.record(&folder).map_err(unwritable(&folder)));
    recorded.inspect_err(|_| drop(sandproof_workspaces::remove_tree(&folder)))
}

/// What `name` starts in the project's folder. The one in PATH may be a version manager's shim, so it is asked.
pub(super) fn interpreter(server: &Server, name: &str) -> Result<Installed, Problem> {
    let question =
        if name == "node" { ["-p", "process.execPath"] } else { ["-c", "import sys; print(sys.executable)"] };
    let answer = run(server, command(server, name, &server.folder)?.args(question))?;
    let program = PathBuf::from(answer.trim_end());
    let reads =
        runtime::venv_of(&program).map(Path::to_owned).into_iter().chain(runtime::interpreter_folders(&program));
    Ok(Installed { reads: reads.collect(), program, arguments: Vec::new() })
}

/// The user's program of this `name`, to be run in `folder`.
pub(super) fn command(server: &Server, name: &str, folder: &Path) -> Result<Command, Problem> {
    let missing = || {
        let message = format!("`{}` needs {name}, which is not in PATH", server.name);
        let help = match name {
            "uv" => "install uv, as with `pipx install uv`",
            "npm" | "node" => "install Node.js, which comes with npm",
            _ => "install it, or name it by its path",
        };
        server.place.key("command").item(0).problem(message, help)
    };
    let mut command = Command::new(find_in_path(name).ok_or_else(missing)?);
    command.current_dir(folder).stdin(Stdio::null()).stderr(Stdio::inherit());
    Ok(command)
}

/// Its standard output. What it has to say about a failure goes straight to the user.
pub(super) fn run(server: &Server, command: &mut Command) -> Result<String, Problem> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let how = match command.output() {
        Ok(output) if output.status.success() => return Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => format!("it ended with {}, for the reason above", output.status),
        Err(error) => error.to_string(),
    };
    let help = "check the network and the package's name, then run this again; the lock is as it was";
    Err(server.place.key("command").problem(format!("{name} could not install `{}`: {how}", server.name), help))
}

pub(super) fn unwritable(path: &Path) -> impl Fn(io::Error) -> Problem + use<> {
    let path = path.display().to_string();
    move |error| Problem::new(format!("cannot use {path}: {error}"), "check its permissions, or set XDG_CACHE_HOME")
}
