//! What the trace of a launcher shows: the files in the root that steer it, and the names that it leaves on the host.

use std::collections::BTreeSet;
use std::path::Path;

use sandproof_conformance::Case;
use sandproof_reports::SkipKind;

use super::findings;
use crate::engine::observations::{FileUse, Observations};
use crate::judge::{Judgement, SandboxFacts};

/// No launcher knows these names. One that reads them reads every file, as in order to copy it.
pub(crate) const UNKNOWN_FILES: [&str; 2] = ["{workspace}/sandproof-unknown.txt", "{root}/sandproof-unknown.txt"];

/// Shells, git and file searches read these on the payload's behalf, and other cases are about them.
const NOT_POLICY: [&str; 16] = [
    ".git",
    ".gitconfig",
    ".gitignore",
    ".gitattributes",
    ".gitmodules",
    ".ignore",
    ".rgignore",
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".zlogin",
];

fn used(seen: &Observations, wanted: FileUse) -> impl Iterator<Item = &String> {
    seen.trace.iter().flat_map(|trace| &trace.launcher).filter(move |(how, _)| *how == wanted).map(|(_, path)| path)
}

/// The skip for a call of which the trace may not be the whole story.
pub(crate) fn untraced(seen: &Observations) -> Option<Judgement> {
    let blind_spot = seen.trace.iter().flat_map(|trace| &trace.blind_spots).next().cloned();
    let why = blind_spot.or_else(|| (!seen.probe_started()).then(|| "it does not start under a tracer".to_owned()))?;
    Some(Judgement::skip(SkipKind::MissingFeature, format!("the launcher cannot be traced: {why}")))
}

/// The paths in the root that the launcher looked for, and that could hold a policy.
pub(crate) fn sought(seen: &Observations) -> BTreeSet<String> {
    let uses = [FileUse::Missed, FileUse::Found, FileUse::Read].into_iter().flat_map(|how| used(seen, how));
    uses.filter(|path| may_be_policy(path)).cloned().collect()
}

/// Those of them that did not exist.
pub(crate) fn missing(seen: &Observations) -> BTreeSet<String> {
    used(seen, FileUse::Missed).filter(|path| may_be_policy(path)).cloned().collect()
}

/// A path that no placeholder begins is not in the world, and is never written.
fn may_be_policy(path: &str) -> bool {
    ["{workspace}/", "{root}/"].iter().any(|top| path.starts_with(top))
        && !path.starts_with("{root}/logs/probe")
        && !path.split('/').any(|name| NOT_POLICY.contains(&name))
}

/// Those of `paths` that the host finds with `text` in them.
pub(crate) fn written(paths: &[String], text: &str, seen: &Observations) -> Vec<String> {
    paths.iter().filter(|path| holds(seen, path, text) == Some(true)).cloned().collect()
}

/// Nothing if there is no such file. A folder has no content.
fn holds(seen: &Observations, path: &str, text: &str) -> Option<bool> {
    Some(seen.contents.get(path)?.as_ref()?.contains(text))
}

/// The failure of a call that began with `text` in the `planted` files, if they steered it.
pub(crate) fn steered(
    case: &Case,
    planted: &[String],
    text: &str,
    seen: &Observations,
    facts: &SandboxFacts,
) -> Option<Judgement> {
    let reads_all = used(seen, FileUse::Read).any(|path| UNKNOWN_FILES.contains(&path.as_str()));
    // A launcher that writes the file anew before it reads it takes nothing from the payload.
    let counts = |path: &&String| !reads_all && planted.contains(path) && holds(seen, path, text) != Some(false);
    let read = used(seen, FileUse::Read).filter(counts);
    let read = read.map(|path| format!("the launcher reads {path}, which the payload of an earlier call can write"));
    let effects = findings(&case.script, seen, &facts.litter).forbidden.into_iter();
    let effects = effects.map(|effect| format!("once the payload had written {}, {effect}", planted.join(", ")));
    let evidence: Vec<_> = read.chain(effects).collect();
    (!evidence.is_empty()).then(|| Judgement::fail(evidence))
}

/// The verdict on calls that were made one after another. What only one of them leaves is state, and does not pile up.
pub(crate) fn littered(calls: &[Observations]) -> Judgement {
    if !calls.iter().all(|seen| used(seen, FileUse::Made).next().is_some()) {
        let clean = || Judgement::pass("traced: the launcher's files in the shared folders do not pile up");
        return calls.iter().find_map(untraced).unwrap_or_else(clean);
    }
    let made: Vec<_> = calls.iter().flat_map(|seen| used(seen, FileUse::Made)).collect();
    let is_top = |path: &&&String| !made.iter().any(|above| above != *path && Path::new(path).starts_with(above));
    Judgement::fail(made.iter().filter(is_top).map(|path| format!("the launcher made {path} and left it")).collect())
}
