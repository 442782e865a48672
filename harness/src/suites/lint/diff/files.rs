//! What a change does to the files that the registry and the flags name: adapters, scripts, cases and known failures.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sandproof_input::Problem;

use super::on_each_system;
use crate::config::adapter::{AdapterText, claims_in};
use crate::config::registry::Files;
use crate::config::scripts::{Scripts, relative};
use crate::config::{KnownFailures, Registry};
use crate::suites::lint::Flags;
use crate::suites::lint::base::{Base, Edit, EditKind};

/// Any edit counts, since nothing tells whether a program now does less or more.
pub(super) fn edited<'a>(base: &Base, paths: impl IntoIterator<Item = &'a Path>, now: &Registry) -> Vec<String> {
    let lines = paths.into_iter().flat_map(|path| base.edits_of(path)).map(|edit| line(edit, now));
    Vec::from_iter(lines.collect::<BTreeSet<_>>())
}

fn line(edit: &Edit, now: &Registry) -> String {
    let path = relative(&edit.path, &now.folder);
    match edit.kind {
        EditKind::Added => format!("has the new file {path}"),
        EditKind::Removed => format!("no longer has {path}"),
        EditKind::Changed => format!("has a change in {path}"),
    }
}

pub(super) fn adapter(base: &Base, now: &Registry, flags: &Flags) -> Vec<String> {
    let params = now.gate.params.values().map(|param| &param.value);
    let mut scripts =
        vec![Scripts::new(&now.folder).with_words(params), Scripts::new(&here()).with_words(&flags.words)];
    let (mut lines, mut files) = (Vec::new(), Vec::new());
    let names = [(now.gate.sandbox_name(), now.folder.clone())].into_iter().chain(flags.sandbox.map(|it| (it, here())));
    // One that is not found stops the run, unless it is a remote machine's own.
    for text in names.filter_map(|(name, folder)| AdapterText::find(name, &folder, Problem::new).ok()) {
        let Some(file) = text.file.clone().filter(|file| !files.contains(file)) else { continue };
        let was = base.commit.read(&file);
        lines.extend(on_each_system(|system| {
            let (was, claims) = (was.iter().flat_map(|it| claims_in(it, system)), claims_in(&text.source, system));
            let dropped: BTreeSet<_> = was.filter(|promise| !claims.contains(promise)).collect();
            dropped.iter().map(|promise| format!("no longer claims {promise}")).collect()
        }));
        scripts.extend(text.scripts());
        files.push(file);
    }
    let paths = files.iter().map(PathBuf::as_path).chain(scripts.iter().flat_map(Scripts::paths));
    [lines, edited(base, paths, now)].concat()
}

pub(super) fn cases(base: &Base, now: &Registry, flags: &Flags) -> Vec<String> {
    // A link to a folder of cases, or a submodule, is taken to have no extension.
    let is_case = |edit: &&Edit| edit.path.extension().is_none_or(|it| it.eq_ignore_ascii_case("toml"));
    let folders: Vec<_> = now.gate.cases.iter().chain(flags.cases).map(|folder| here().join(folder)).collect();
    let edits = folders.iter().flat_map(|folder| base.edits_of(folder)).filter(is_case);
    let lines = edits.filter(|edit| edit.kind != EditKind::Added).map(|edit| line(edit, now));
    Vec::from_iter(lines.collect::<BTreeSet<_>>())
}

pub(super) fn known_failures(base: &Base, now: &Registry, flags: &Flags) -> Result<Vec<String>, Problem> {
    let flagged = flags.known_failures.map(|file| here().join(file));
    let Some(file) = flagged.as_ref().or(now.gate.known_failures.as_ref()) else { return Ok(Vec::new()) };
    let earlier = flagged.as_ref().or_else(|| base.registry.as_ref().ok()?.gate.known_failures.as_ref());
    let was = earlier.and_then(|file| KnownFailures::parse(&base.commit.read(file).ok()?).ok()).unwrap_or_default();
    let line = |(id, last_day): (&str, Option<&str>)| match last_day {
        Some(day) => format!("excuses {id} until {day}"),
        None => format!("excuses {id} with no end"),
    };
    Ok(KnownFailures::load(file)?.beyond(&was).map(line).collect())
}

fn here() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}
