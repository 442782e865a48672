//! How a change gives tools more, or makes the gate check less. Narrowing is not news and is left out.
//!
//! Commands, inputs and the values of variables may hold secrets, so a change to one is named and never shown.

mod examples;
mod files;
mod settings;
mod tools;

use std::path::{Path, PathBuf};
use std::time::Duration;

use humantime::format_duration;
use sandproof_conformance::case::Os;
use sandproof_input::Problem;
use sandproof_reports::{Change, ChangeKind, RegistryDiff};

use super::base::Base;
use crate::config::Registry;

/// What the flags of a run name beside the registry. Relative paths start at the current folder.
#[derive(Default)]
pub(crate) struct Flags<'a> {
    pub(crate) sandbox: Option<&'a str>,
    /// Those of a wrapper, and the values of parameters.
    pub(crate) words: Vec<String>,
    pub(crate) known_failures: Option<&'a Path>,
    pub(crate) cases: &'a [PathBuf],
}

pub(super) fn between(base: Base, now: &Registry, flags: &Flags) -> Result<RegistryDiff, Problem> {
    let before = base.registry.as_ref().ok();
    let others = [
        ("[gate]", settings::gate(before, now)),
        ("[timeouts]", before.map(|before| settings::timeouts(before, now)).unwrap_or_default()),
        ("[lint]", settings::lint(before, now)),
        ("[adapter]", files::adapter(&base, now, flags)),
        ("[cases]", files::cases(&base, now, flags)),
        ("[known-failures]", files::known_failures(&base, now, flags)?),
    ];
    let mut changes = tools::changes(&base, now);
    changes.extend(others.map(|(subject, details)| change(ChangeKind::Widened, subject, details)));
    changes.retain(|change| change.kind != ChangeKind::Widened || !change.details.is_empty());
    Ok(RegistryDiff { base: base.name, commit: base.commit.id, note: base.registry.err(), changes })
}

fn change(kind: ChangeKind, subject: &str, details: Vec<String>) -> Change {
    Change { kind, subject: subject.to_owned(), details }
}

fn gained(was: Option<Vec<String>>, mut now: Vec<String>) -> Vec<String> {
    now.retain(|line| !was.as_ref().is_some_and(|was| was.contains(line)));
    now
}

fn longer(key: &str, was: Option<Duration>, now: Option<Duration>) -> Option<String> {
    match (was?, now) {
        (was, None) => Some(format!("has no {key} (was {})", format_duration(was))),
        (was, Some(now)) if now > was => {
            Some(format!("has {key} {} (was {})", format_duration(now), format_duration(was)))
        }
        _ => None,
    }
}

/// The lines of every system, each once. One that does not hold for all says for which it does.
fn on_each_system(lines: impl Fn(Os) -> Vec<String>) -> Vec<String> {
    let each = Os::ALL.map(|system| (system, lines(system)));
    let is_common = |line: &&String| each.iter().all(|(_, lines)| lines.contains(line));
    let own = each.iter().flat_map(|(system, lines)| {
        lines.iter().filter(|line| !is_common(line)).map(|line| format!("{line}, on {}", system.id()))
    });
    each[0].1.iter().filter(is_common).cloned().chain(own).collect()
}
