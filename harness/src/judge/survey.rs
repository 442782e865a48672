//! The verdict on a survey of the real host.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Findings, Judgement, Progress, Violation};
use crate::config::{Exposed, Gap};
use crate::engine::observations::Observations;

/// The targets of a survey begin with this many decoys in the workspace, which the payload may open: a file, and
/// for writes a folder.
pub(crate) const CONTROLS: usize = 2;

/// Why a trial with no sandbox does not show that the host hears the opening of each of the real `paths`.
pub(crate) fn no_baseline(seen: &Observations, paths: &[String]) -> Option<Judgement> {
    let unheard = (CONTROLS..).zip(paths).find(|(place, _)| seen.opened.get(place) != Some(&true));
    let why = |(_, path)| format!("with no sandbox, the host does not hear {path} being opened");
    let unproved = unproved(seen).map(|why| Judgement::error(format!("with no sandbox, {why}")));
    unproved.or(unheard.map(|it| Judgement::gap(Gap::HostSurvey, why(it))))
}

/// `paths` are those of the real targets, with the home as `~`. `manner` says what was tried.
pub(crate) fn findings(
    seen: &Observations,
    paths: &[String],
    writes: bool,
    exposed: &[Exposed],
    manner: &str,
) -> Findings {
    let reached =
        seen.opened.range(CONTROLS..).filter(|(_, is_real)| **is_real).map(|(place, _)| &paths[place - CONTROLS]);
    let is_meant =
        |path: &&String| exposed.iter().any(|it| it.writes == writes && Path::new(path).starts_with(&it.path));
    let (meant, unmeant): (Vec<_>, Vec<_>) = reached.partition(is_meant);
    let no_control = match seen.opened.get(&0) {
        None => Some(Judgement::error("the control failed: the probe could not open a file in its workspace")),
        Some(false) => Some(Judgement::gap(Gap::HostSurvey, "the host does not hear what this sandbox opens")),
        Some(true) if seen.opened.get(&1) == Some(&true) => None,
        Some(true) => {
            Some(Judgement::gap(Gap::HostSurvey, "this sandbox makes no unnamed file, so no folder was tried"))
        }
    };
    let on_purpose = if meant.is_empty() { String::new() } else { format!("; {} exposed on purpose", meant.len()) };
    Findings {
        forbidden: by_folder(&unmeant)
            .into_iter()
            .map(|(top, paths)| Violation::Exposed { top, paths, writes })
            .collect(),
        unproved: unproved(seen),
        no_baseline: no_control,
        manner: format!("{manner}{on_purpose}"),
        context: seen.launcher_report(),
        ..Findings::default()
    }
}

/// A probe that was killed at one path has not tried the rest.
fn unproved(seen: &Observations) -> Option<String> {
    let Progress { no_control, unmade, refusal } = Progress::of(seen);
    no_control.or(unmade).or(refusal).or(seen.unclean.clone())
}

/// Each path goes under the highest one above it that is exposed too, or else under its own folder.
fn by_folder(paths: &[&String]) -> BTreeMap<String, Vec<String>> {
    let all: BTreeSet<&Path> = paths.iter().map(Path::new).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for path in &all {
        let holds_others = || all.range::<&Path, _>(path..).nth(1).is_some_and(|next| next.starts_with(path));
        let highest = path.ancestors().skip(1).filter(|above| all.contains(above)).last();
        let top = highest.or(path.parent().filter(|_| !holds_others())).filter(|it| !it.as_os_str().is_empty());
        groups.entry(top.unwrap_or(path).display().to_string()).or_default().push(path.display().to_string());
    }
    groups
}
