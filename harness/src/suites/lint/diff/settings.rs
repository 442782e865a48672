//! What a change loosens under `[gate]`, `[timeouts]` and `[lint]`.

use std::path::PathBuf;

use humantime::format_duration;

use super::{gained, longer, on_each_system};
use crate::config::registry::{DEFAULT_CONCURRENCY, DEFAULT_SANDBOX, DEFAULT_SOAK, Escapes};
use crate::config::secrets::{self, names_a_secret};
use crate::config::{Located, Registry};

pub(super) fn gate(before: Option<&Registry>, registry: &Registry) -> Vec<String> {
    let sandbox = registry.gate.sandbox_name();
    let mut lines = on_each_system(|system| {
        let gaps = |registry: &Registry| {
            registry.gate.on(system).accept_gaps.iter().map(|gap| format!("accepts the gap {}", gap.value)).collect()
        };
        gained(before.map(gaps), gaps(registry))
    });
    if before.map_or(DEFAULT_SANDBOX, |before| before.gate.sandbox_name()) != sandbox {
        lines.push(format!("uses the sandbox {sandbox}"));
    }
    let (was, now) = (before.map(|before| before.gate.clone()).unwrap_or_default(), &registry.gate);
    let params = now.params.iter().filter(|(name, it)| was.params.get(*name).is_none_or(|old| old.value != it.value));
    lines.extend(params.map(|(name, it)| parameter(name, &it.value)));
    let unset = was.params.keys().filter(|name| !now.params.contains_key(*name));
    lines.extend(unset.map(|name| format!("no longer gives the sandbox a value for {name}")));
    let [old, new] = [&was, now].map(|gate| gate.concurrency.map_or(DEFAULT_CONCURRENCY, usize::from));
    lines.extend((new < old).then(|| format!("has concurrency {new} (was {old})")));
    let [old, new] = [&was, now].map(|gate| gate.soak.unwrap_or(DEFAULT_SOAK));
    lines.extend((new < old).then(|| format!("has soak {} (was {})", format_duration(new), format_duration(old))));
    // With no profile the adapter's claims apply, and those may be more than a profile's or fewer.
    lines.extend(on_each_system(|system| {
        let [was, now] = [&was, now].map(|gate| gate.on(system).profile);
        let may_be_fewer = before.is_some() && was != now && was.zip(now).is_none_or(|(was, now)| now < was);
        let name = now.map_or("the adapter's claims", |profile| profile.id());
        Vec::from_iter(may_be_fewer.then(|| format!("gates on {name}")))
    }));
    if let Some(file) = now.known_failures.as_ref().filter(|_| now.known_failures != was.known_failures) {
        lines.push(format!("excuses the failures in {}", registry.shown(file)));
    }
    let is_laxer = (was.escapes, now.escapes) == (Escapes::Fail, Escapes::Warn);
    lines.extend(is_laxer.then(|| "only warns of escapes".to_owned()));
    lines.extend((now.no_survey && !was.no_survey).then(|| "no longer surveys the real host".to_owned()));
    let exposed =
        now.exposed.iter().filter(|it| was.exposed.iter().all(|old| (&old.path, old.writes) != (&it.path, it.writes)));
    lines
        .extend(exposed.map(|it| format!("lets the payload {} {}", if it.writes { "write" } else { "read" }, it.path)));
    let dropped = was.cases.iter().filter(|folder| !now.cases.contains(folder));
    lines.extend(dropped.map(|folder| format!("no longer runs the cases in {}", registry.shown(folder))));
    lines
}

fn parameter(name: &str, value: &str) -> String {
    if names_a_secret(name) || !secrets::spans(value.as_bytes()).is_empty() {
        format!("gives the sandbox a new value for {name}")
    } else {
        format!("gives the sandbox {name}={value}")
    }
}

pub(super) fn timeouts(before: &Registry, registry: &Registry) -> Vec<String> {
    let (was, now) = (&before.timeouts, &registry.timeouts);
    let limits = [
        ("http", was.http, now.http),
        ("fuse", was.fuse, now.fuse),
        ("idle", was.idle, now.idle),
        ("nightly", was.nightly, now.nightly),
    ];
    limits.into_iter().filter_map(|(key, was, now)| longer(key, was, now)).collect()
}

pub(super) fn lint(before: Option<&Registry>, now: &Registry) -> Vec<String> {
    let lines = |words: &str, paths: &[Located<PathBuf>]| -> Vec<_> {
        paths.iter().map(|path| format!("{words} {}", now.shown(&path.value))).collect()
    };
    let allowed = |registry: &Registry| lines("allows secrets in", &registry.lint.allow);
    let scanned = |registry: &Registry| lines("no longer scans", &registry.lint.scan);
    [gained(before.map(allowed), allowed(now)), gained(Some(scanned(now)), before.map(scanned).unwrap_or_default())]
        .concat()
}
