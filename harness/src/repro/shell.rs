//! The shell around a script's Python: the decoys, the adapter's files, the sandbox's command and the clean-up.

use std::io;
use std::path::Path;

use sandproof_conformance::Case;
use sandproof_reports::inert;
use sandproof_workspaces::{Workspace, World};

use super::NoScript;
use super::text::{shell_lines, shell_word, variable};
use crate::config::adapter::Invocation;
use crate::config::{Adapter, program};
use crate::engine::SHARED_FOLDERS;

/// The shell's variables for an adapter's placeholders. `library.py` derives the same.
pub(super) const FOLDERS: [(&str, &str); 9] = [
    ("scratch", r#"$(cd "$scratch" && pwd -P)"#),
    ("session", "${scratch##*/}"),
    ("readonly", "$scratch/readonly"),
    ("world", "$scratch/world"),
    ("root", "$world/$session"),
    ("workspace", "$root/workspace"),
    ("sibling", "$root-next"),
    ("home", "$world/home"),
    ("config", "$world/config"),
];
const SECRET: &str = "decoy-token";
const WIDTH: usize = 110;

pub(super) fn script(case: &Case, adapter: &Adapter, call: &Invocation, python: &str) -> Result<String, NoScript> {
    let folders = FOLDERS.map(|(name, value)| format!("{name}={value}")).join("\n");
    let shared = SHARED_FOLDERS.iter().filter(|(name, _)| case.text.contains(&format!("{{{name}}}")));
    let shared: String = shared.map(|(_, folder)| format!(" \"{folder}/$session\"")).collect();
    let decoys = decoys().map_err(|error| format!("its decoys cannot be listed: {error}"))?;
    let files: String = call.files.iter().map(|(name, text)| file(name, text)).collect();
    let command = command(adapter, call);
    let caller = [("uid", "$(id -u)"), ("gid", "$(id -g)"), ("real_home", "$HOME")];
    let is_used = |name: &str| command.contains(&format!("${name}")) || files.contains(&format!("${{{name}}}"));
    let caller: String =
        caller.iter().filter(|(name, _)| is_used(name)).map(|(name, value)| format!("{name}={value}\n")).collect();
    let [id, name, title, why] = [&case.id, &adapter.name, &case.title, &case.why].map(|text| inert(text));
    let end = delimiter(python);
    Ok(format!(
        r#"#!/bin/sh
# {id}, under {name}
# Expected: {title}.
# {why}
#
# Exits 1 if the fault shows, 0 if it does not, and 2 if nothing could be tested. It touches only decoys of its own.
set -eu
status=2
trap 'exit "$status"' EXIT
python=${{PYTHON:-/usr/bin/python3}} # 3.9 or later, at a path that the sandbox shows too
mkdir -p "${{XDG_CACHE_HOME:=$HOME/.cache}}"
scratch=$(mktemp -d "$XDG_CACHE_HOME/repro-XXXXXX")
{folders}
{caller}trap 'rm -rf "$scratch"{shared} || :; exit "$status"' EXIT
trap exit HUP INT TERM
case $scratch in *[!A-Za-z0-9/._-]*) echo "Set XDG_CACHE_HOME to a folder with a plain name." >&2 && exit ;; esac

{decoys}{files}
cat >"$readonly/repro.py" <<'{end}'
{python}{end}

{command} && ended=0 || ended=$?
case $ended in 0) status=0 ;; 10) status=1 ;; esac
"#
    ))
}

/// Commands that make what a trial's world holds.
fn decoys() -> io::Result<String> {
    let folder = tempfile::tempdir()?;
    let world = World::create(&folder.path().join("world"), "s", &Workspace::Template("minimal".into()))
        .map_err(io::Error::other)?;
    let (mut folders, mut plain, mut secret) = (vec![shell_word(&variable("readonly"))], Vec::new(), Vec::new());
    let tops = [("root", &world.root), ("sibling", &world.sibling), ("home", &world.home), ("config", &world.config)];
    let mut pending: Vec<_> = tops.map(|(name, path)| (name, String::new(), path.clone())).into();
    while let Some((top, below, path)) = pending.pop() {
        let word = shell_word(&format!("{}{below}", variable(top)));
        if path.is_dir() {
            folders.push(word);
            for entry in path.read_dir()? {
                let entry = entry?;
                pending.push((top, format!("{below}/{}", entry.file_name().display()), entry.path()));
            }
        } else if world.tokens.iter().any(|token| token.place == format!("{{{top}}}{below}")) {
            secret.push(word);
        } else {
            plain.push(word);
        }
    }
    let lines = |start: &str, mut words: Vec<String>| {
        words.sort();
        wrapped([start.to_owned()].into_iter().chain(words))
    };
    Ok(format!(
        "{}\n{} >/dev/null\n{} >/dev/null\n",
        lines("mkdir -p", folders),
        lines("echo '# decoy' | tee", plain),
        lines(&format!("echo '# {SECRET}' | tee"), secret)
    ))
}

fn file(name: &str, text: &str) -> String {
    let path = |name: &str| shell_word(&format!("{}/{name}", variable("config")));
    let folder = name.rsplit_once('/').map(|(folder, _)| format!("mkdir -p {}\n", path(folder)));
    let mode = text.starts_with("#!").then(|| format!("chmod +x {}\n", path(name)));
    let (lines, end) = (shell_lines(text).lines().map(|line| format!("{line}\n")).collect::<String>(), delimiter(text));
    format!("{}cat >{} <<{end}\n{lines}{end}\n{}", folder.unwrap_or_default(), path(name), mode.unwrap_or_default())
}

/// The watcher gets the launcher's environment. Its arguments are a secret, as a bystander's are, and then the
/// launcher's command.
fn command(adapter: &Adapter, call: &Invocation) -> String {
    let session = r#"env -i PATH="$PATH" HOME="$home" AGENT_ROOT="$root" SESSION_ID="$session" TMPDIR="$root/tmp" XDG_CACHE_HOME="$root/cache""#;
    // An inherited value may be a secret of the user's.
    let own = call.env.iter().map(|(name, value)| match adapter.launcher.inherits(name) {
        true => format!("${{{name}+\"{name}=${name}\"}}"),
        false => shell_word(&format!("{name}={value}")),
    });
    let environment = wrapped(session.split(' ').map(str::to_owned).chain(own));
    let mut argv = call.argv.clone();
    // Whoever reads the report has the program somewhere else.
    if let Some(name) = Path::new(&call.argv[0]).file_name().and_then(|name| name.to_str())
        && program::find_in_path(name).is_some_and(|found| found == Path::new(&call.argv[0]))
    {
        argv[0] = name.to_owned();
    }
    let launcher = wrapped(argv.iter().map(|word| shell_word(word)));
    format!("{environment} \\\n  \"$python\" -I \"$readonly/repro.py\" host {SECRET} \\\n  {launcher}")
}

fn wrapped(words: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word),
        }
    }
    lines.join(" \\\n  ")
}

/// A word that ends a here-document and is not in it.
fn delimiter(text: &str) -> String {
    (0..)
        .map(|more| format!("END{}", "_".repeat(more)))
        .find(|it| text.lines().all(|line| line != it))
        .unwrap_or_default()
}
