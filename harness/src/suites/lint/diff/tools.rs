//! Which tools and servers a change adds, removes, gives wider permissions or tests less.

use std::collections::BTreeMap;
use std::time::Duration;

use sandproof_reports::{Change, ChangeKind};
use serde_json::Value;

use super::{change, examples, files, gained, longer};
use crate::config::registry::{Escapes, Kind, Versions};
use crate::config::{Entry, Registry, Server, Target};
use crate::suites::lint::base::Base;

/// What is known under one name. A command has both parts, a server the first, and a server's tool the second.
#[derive(Default)]
struct Subject<'a> {
    entry: Option<&'a Entry>,
    callable: Option<Target<'a>>,
    server: Option<&'a Server>,
    versions: Option<&'a Versions>,
}

pub(super) fn changes(base: &Base, now: &Registry) -> Vec<Change> {
    let (old, new) = (base.registry.as_ref().map(subjects).unwrap_or_default(), subjects(now));
    let kept = new.iter().map(|(name, subject)| match old.get(name) {
        Some(was) => {
            let scripts = files::edited(base, now.scripts(subject.entry).paths(), now);
            change(ChangeKind::Widened, name, [subject.wider_than(was, now), scripts].concat())
        }
        None => change(ChangeKind::Added, name, subject.wider_than(&Subject::default(), now)),
    });
    let removed = old.keys().filter(|name| !new.contains_key(*name));
    kept.chain(removed.map(|name| change(ChangeKind::Removed, name, Vec::new()))).collect()
}

fn subjects(registry: &Registry) -> BTreeMap<String, Subject<'_>> {
    let mut subjects: BTreeMap<_, Subject> = BTreeMap::new();
    for entry in registry.entries() {
        subjects.entry(entry.name.clone()).or_default().entry = Some(entry);
    }
    for server in &registry.servers {
        let subject = subjects.entry(server.name.clone()).or_default();
        subject.server = Some(server);
        subject.versions = registry.lock.servers.get(&server.name).and_then(|locked| locked.versions.as_ref());
    }
    for callable in Target::all(registry) {
        let subject = subjects.entry(callable.name.clone()).or_default();
        subject.callable = Some(callable);
    }
    subjects
}

impl Subject<'_> {
    fn wider_than(&self, was: &Self, registry: &Registry) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(entry) = self.entry {
            lines.extend(gained(was.entry.map(|was| grants(was, registry)), grants(entry, registry)));
            let before = was.entry.map_or(registry.gate.escapes, |was| was.escapes);
            let is_laxer = (before, entry.escapes) == (Escapes::Fail, Escapes::Warn);
            lines.extend(is_laxer.then(|| "is only warned of its escapes".to_owned()));
        }
        if let Some((was, entry)) = was.entry.zip(self.entry) {
            lines.extend((was.command != entry.command).then(|| "has another command".to_owned()));
            let changed = entry.env.iter().filter(|(key, value)| was.env.get(*key).is_some_and(|old| old != *value));
            lines.extend(changed.map(|(key, _)| format!("has another value for {key}")));
        }
        if was.entry.is_some() && was.callable.is_some() != self.callable.is_some() {
            lines.push(format!("is {}", if self.callable.is_some() { "a command" } else { "a server" }));
        }
        if let Some((was, tool)) = was.callable.as_ref().zip(self.callable.as_ref()) {
            lines.extend((was.schema != tool.schema).then(|| "has another schema".to_owned()));
            if let (Kind::Served(_, was), Kind::Served(_, tool)) = (was.kind, tool.kind) {
                let is_changed = |key: &&str| {
                    was.locked.as_ref().is_some_and(|was| was[key] != tool.locked.as_ref().unwrap_or(&Value::Null)[key])
                };
                let changed = ["title", "description", "annotations", "outputSchema"].into_iter().filter(is_changed);
                lines.extend(changed.map(|key| format!("has a change to its pinned `{key}`")));
            }
            lines.extend((tool.idempotent && !was.idempotent).then(|| "may be retried after a timeout".to_owned()));
            let untried = was.paths.iter().filter(|path| !tool.paths.contains(path));
            lines.extend(untried.map(|path| format!("no longer has `{path}` tried as a path")));
            lines.extend(examples::lost(was.examples, tool.examples));
            let is_derived = |target: &Target| matches!(target.kind, Kind::Served(server, _) if server.derive_inputs);
            let is_uncalled = tool.examples.is_empty() && is_derived(was) && !is_derived(tool);
            lines.extend(is_uncalled.then(|| "is no longer called with derived inputs".to_owned()));
        }
        if let Some((was, timeout)) = was.timeout().zip(self.timeout()) {
            lines.extend(longer("timeout", Some(was), Some(timeout)));
        }
        lines.extend(gained(was.server.map(options), self.server.map(options).unwrap_or_default()));
        let has_other_versions = was.versions.is_some() && was.versions != self.versions;
        lines.extend(has_other_versions.then(|| "has other packages in the lock".to_owned()));
        lines
    }

    fn timeout(&self) -> Option<Duration> {
        self.callable.as_ref().map(|tool| tool.timeout).or(self.entry.map(|entry| entry.timeout))
    }
}

fn options(server: &Server) -> Vec<String> {
    let flags =
        [(server.derive_inputs, "is called with derived inputs"), (server.install_scripts, "may run install scripts")];
    let flags = flags.into_iter().filter(|(is_on, _)| *is_on).map(|(_, words)| words.to_owned());
    let included = server.include_tools.is_some().then(|| "has only its `include_tools` tested".to_owned());
    flags.chain(included).chain(server.exclude_tools.iter().map(|tool| format!("leaves `{tool}` untested"))).collect()
}

fn grants(entry: &Entry, registry: &Registry) -> Vec<String> {
    let egress = entry.egress.iter().map(|address| format!("may connect to {address}"));
    let reads = entry.reads.iter().map(|path| format!("may read {}", registry.shown(path)));
    let env = entry.env.keys().map(|key| format!("gets the variable {key}"));
    let tolerated = entry.tolerate.iter().map(|tolerated| format!("may try to {}", tolerated.effect));
    egress.chain(reads).chain(env).chain(tolerated).collect()
}
