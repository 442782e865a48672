//! The servers that `npx` would start.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use sandproof_input::Problem;
use serde_json::{Value, json};

use super::fetch::{command, interpreter, run, unwritable};
use crate::config::Server;
use crate::config::registry::{Installed, Versions};

/// None of these is needed to install a package, and some hold addresses.
const UNPINNED_KEYS: [&str; 3] = ["funding", "deprecated", "license"];

pub(super) fn resolve(server: &Server, specs: &[String], folder: &Path) -> Result<Versions, Problem> {
    fs::write(folder.join("package.json"), "{}").map_err(unwritable(folder))?;
    let install = ["install", "--package-lock-only", "--save", "--save-exact", "--prefer-online", "--"];
    npm(server, folder, &install.into_iter().chain(specs.iter().map(String::as_str)).collect::<Vec<_>>())?;
    let written = fs::read(folder.join("package-lock.json")).and_then(|it| Ok(serde_json::from_slice::<Value>(&it)?));
    let packages = written.map_err(unwritable(folder))?["packages"].take();
    let mut packages: BTreeMap<String, Value> = serde_json::from_value(packages)
        .map_err(|_| Problem::new("npm wrote a lock that has no `packages`", "use npm 9 or later"))?;
    for package in packages.values_mut().filter_map(Value::as_object_mut) {
        package.retain(|key, _| !UNPINNED_KEYS.contains(&key.as_str()));
    }
    // The top package is named after the temporary folder.
    packages.entry(String::new()).and_modify(|top| *top = json!({"dependencies": top["dependencies"]}));
    Ok(Versions::Npm(packages))
}

/// With no `program`, it is that of the package which `spec` names.
pub(super) fn install(
    server: &Server,
    spec: &str,
    program: Option<&str>,
    packages: &BTreeMap<String, Value>,
    folder: &Path,
) -> Result<Installed, Problem> {
    let top = packages.get("").cloned().unwrap_or_default();
    let lock = json!({"lockfileVersion": 3, "requires": true, "packages": packages});
    for (name, json) in [("package.json", top), ("package-lock.json", lock)] {
        fs::write(folder.join(name), json.to_string()).map_err(unwritable(folder))?;
    }
    npm(server, folder, &["ci"])?;
    let name = spec.rfind('@').filter(|at| *at > 0).map_or(spec, |at| &spec[..at]);
    let programs = packages.get(&format!("node_modules/{name}")).and_then(|package| package["bin"].as_object());
    let only = programs.filter(|all| all.values().all(|file| Some(file) == all.values().next()));
    let program = program.or(only.and_then(|all| all.keys().next()).map(String::as_str)).or(name.rsplit('/').next());
    let script = folder.join("node_modules/.bin").join(program.unwrap_or(name)).canonicalize().map_err(|_| {
        let message = format!("{name} has no program that is called `{}`", program.unwrap_or(name));
        server.place.key("command").problem(message, "name one, as in [\"npx\", \"-y\", \"-p\", PACKAGE, PROGRAM]")
    })?;
    // `#!/usr/bin/env node` would find another Node in the sandbox, or none.
    let mut installed = match is_for_node(&script) {
        true => Installed { arguments: vec![script.display().to_string()], ..interpreter(server, "node")? },
        false => Installed { program: script, arguments: Vec::new(), reads: Vec::new() },
    };
    installed.reads.push(folder.to_owned());
    Ok(installed)
}

fn is_for_node(script: &Path) -> bool {
    let mut start = Vec::new();
    let _ = fs::File::open(script).and_then(|file| file.take(128).read_to_end(&mut start));
    String::from_utf8_lossy(&start).lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("node"))
}

/// The project's `.npmrc` applies as it does to `npx`, or a private name would be sought in the public registry.
fn npm(server: &Server, folder: &Path, arguments: &[&str]) -> Result<(), Problem> {
    let (settings, link) = (server.folder.join(".npmrc"), folder.join(".npmrc"));
    if settings.is_file() {
        std::os::unix::fs::symlink(settings, &link).map_err(unwritable(folder))?;
    }
    let mut npm = command(server, "npm", folder)?;
    npm.args(["--package-lock", "--lockfile-version=3", "--omit-lockfile-registry-resolved", "--global=false"]);
    npm.args(["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", "--prefix=."]);
    npm.args((!server.install_scripts).then_some("--ignore-scripts"));
    let ran = run(server, npm.args(arguments));
    let _ = fs::remove_file(link);
    ran.map(drop)
}
