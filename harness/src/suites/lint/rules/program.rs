//! Which program runs does not depend on PATH, which an agent may be able to add to.

use crate::config::Registry;
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};

pub(super) const RULE: Rule = Rule { code: "program", title: "Every program is named by its path", check };

fn check(registry: &Registry) -> Outcome {
    let findings = registry.entries().filter(|entry| entry.is_found_by_path()).map(|entry| {
        let is_installable = registry.servers.iter().any(|it| it.name == entry.name && it.package.is_some());
        let fix = if is_installable {
            "Run `sandproof install`, which finds it and pins it.".to_owned()
        } else if entry.program.is_absolute() {
            format!("Write its absolute path, which here is {}.", entry.program.display())
        } else {
            "Write its absolute path.".to_owned()
        };
        LintFinding::in_tool(&entry.name, &entry.place.key("command").item(0), "its program is looked up in PATH", fix)
    });
    Outcome::new(registry.entries().count(), "program", findings)
}
