//! The servers that `uvx` would start.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use sandproof_input::Problem;

use super::fetch::{command, run, unwritable};
use crate::config::Server;
use crate::config::registry::{Installed, Versions, runtime};

/// The oldest that MCP's own SDK runs on. The first Python in PATH may be older, as on macOS.
const ANY_PYTHON: &str = ">=3.10";
const VENV: &str = "venv";

pub(super) fn resolve(
    server: &Server,
    specs: &[String],
    python: Option<&str>,
    folder: &Path,
) -> Result<Versions, Problem> {
    make_venv(server, python.unwrap_or(ANY_PYTHON), folder)?;
    let settings = fs::read_to_string(folder.join(VENV).join("pyvenv.cfg")).map_err(unwritable(folder))?;
    let version = settings.lines().find_map(|line| line.strip_prefix("version_info = "));
    let python = Vec::from_iter(version.unwrap_or("3").split('.').take(2)).join(".");
    fs::write(folder.join("wanted.in"), specs.join("\n")).map_err(unwritable(folder))?;
    let compile = ["compile", "wanted.in", "--output-file=found.txt", "--universal", "--generate-hashes", "--refresh"];
    pip(server, folder, &compile)?;
    let found = fs::read_to_string(folder.join("found.txt")).map_err(unwritable(folder))?.replace("\\\n", " ");
    let requirement = |line: &str| {
        let mut parts = line.split("--hash=").map(|part| part.trim().to_owned());
        Some((parts.next().filter(|name| is_pin(name))?, parts.collect()))
    };
    Ok(Versions::Pypi { python, requirements: found.lines().filter_map(requirement).collect() })
}

pub(super) fn install(
    server: &Server,
    program: &str,
    python: &str,
    requirements: &BTreeMap<String, Vec<String>>,
    folder: &Path,
) -> Result<Installed, Problem> {
    let is_hash = |hash: &String| hash.chars().all(|c| c.is_ascii_alphanumeric() || c == ':');
    if !requirements.iter().all(|(name, hashes)| is_pin(name) && hashes.iter().all(is_hash)) {
        let message = format!("the lock has a requirement for `{}` that is no pinned version", server.name);
        return Err(Problem::new(message, "run `sandproof install --update`"));
    }
    let line = |(name, hashes): (&String, &Vec<String>)| format!("{name} --hash={}\n", hashes.join(" --hash="));
    fs::write(folder.join("pinned.txt"), String::from_iter(requirements.iter().map(line)))
        .map_err(unwritable(folder))?;
    make_venv(server, python, folder)?;
    // The sandbox shows the folder read-only and without uv's cache, so it must be whole, and compiled beforehand.
    pip(server, folder, &["sync", "pinned.txt", "--require-hashes", "--link-mode=copy", "--compile-bytecode"])?;
    let path = folder.join(VENV).join("bin").join(program);
    if !path.is_file() {
        let message = format!("the package has no program that is called `{program}`");
        return Err(server
            .place
            .key("command")
            .problem(message, "name both, as in [\"uvx\", \"--from\", PACKAGE, PROGRAM]"));
    }
    let reads = [vec![folder.to_owned()], runtime::interpreter_folders(&path)].concat();
    Ok(Installed { program: path, arguments: Vec::new(), reads })
}

/// `NAME==VERSION`, perhaps with a condition. A comment, an option and a URL are not.
fn is_pin(line: &str) -> bool {
    line.starts_with(|c: char| c.is_ascii_alphanumeric())
        && line.contains("==")
        && !line.contains(['@', '/', '\n', '\r'])
}

fn make_venv(server: &Server, python: &str, folder: &Path) -> Result<(), Problem> {
    let arguments = ["venv", "--quiet", "--no-project", &format!("--python={python}"), VENV];
    run(server, command(server, "uv", folder)?.args(arguments)).map(drop)
}

/// Building a package from source runs its code.
fn pip(server: &Server, folder: &Path, arguments: &[&str]) -> Result<(), Problem> {
    let mut uv = command(server, "uv", folder)?;
    uv.arg("pip").args(arguments).args(["--quiet", &format!("--python={VENV}/bin/python")]);
    run(server, uv.args((!server.install_scripts).then_some("--only-binary=:all:"))).map(drop)
}
