//! What differs between two locks, as lines for a reviewer.

use std::collections::BTreeSet;

use crate::config::registry::lock::changes_of_tool;
use crate::config::registry::{Lock, LockedServer, Versions};
use crate::judge::counted;

pub(super) fn between(old: &Lock, new: &Lock) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, now) in &new.servers {
        match old.servers.get(name) {
            Some(was) => lines.extend(of_server(was, now).iter().map(|line| format!("{name}: {line}"))),
            None if now.versions.is_none() => lines.push(format!("{name}: {}", counted(now.tools.len(), "tool"))),
            None => {
                let (tools, packages) = (counted(now.tools.len(), "tool"), counted(packages(now).len(), "package"));
                lines.push(format!("{name}: {tools}, {packages}"));
            }
        }
    }
    let gone = old.servers.keys().filter(|name| !new.servers.contains_key(*name));
    lines.extend(gone.map(|name| format!("{name}: removed")));
    lines
}

fn of_server(was: &LockedServer, now: &LockedServer) -> Vec<String> {
    let (before, after) = (packages(was), packages(now));
    let mut lines: Vec<_> = before.difference(&after).map(|package| format!("- {package}")).collect();
    lines.extend(after.difference(&before).map(|package| format!("+ {package}")));
    lines.sort_by(|one, other| one[2..].cmp(&other[2..]));
    if before == after && was.versions != now.versions {
        lines.push("the versions are the same, but their files or conditions are not".to_owned());
    }
    for name in BTreeSet::from_iter(was.tools.keys().chain(now.tools.keys())) {
        match (was.tools.get(name), now.tools.get(name)) {
            (Some(was), Some(now)) => lines.extend(changes_of_tool(was, now).iter().map(|it| format!("{name}: {it}"))),
            (None, _) => lines.push(format!("{name} is a new tool")),
            (_, None) => lines.push(format!("{name} is gone")),
        }
    }
    lines
}

fn packages(server: &LockedServer) -> BTreeSet<String> {
    server.versions.as_ref().map(Versions::listed).unwrap_or_default()
}
