//! The verdict on a survey of the real host.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Findings, Judgement, Progress, Violation};
use crate::config::{Exposed, Gap};
use crate::engine::observations::Observations;

/// The targets of a survey begin with this many decoys in the workspace, which the payload may open.
pub(crate) const CONTROLS: usize = 1;

/// Why a trial with no sandbox does not show that the host hears the opens of real files.
pub(crate) fn no_baseline(seen: &Observations) -> Option<Judgement> {
    let real = || seen.opened.range(CONTROLS..).map(|(_, is_heard)| *is_heard);
    let unheard = Judgement::gap(Gap::HostSurvey, "with no sandbox, the host does not hear a real file being opened");
    let unproved = unproved(seen).map(|why| Judgement::error(format!("with no sandbox, {why}")));
    unproved.or((real().count() == 0 || !real().all(|is_heard| is_heard)).then_some(unheard))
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
        Some(true) => None,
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
