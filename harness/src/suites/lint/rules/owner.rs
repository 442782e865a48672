//! Someone answers for each tool, so that a failure has somewhere to go.

use crate::config::Registry;
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};

pub(super) const RULE: Rule = Rule { code: "owner", title: "Every tool and server has an owner", check };

const NOBODY: [&str; 4] = ["todo", "tbd", "fixme", "unknown"];

fn check(registry: &Registry) -> Outcome {
    let is_someone = |owner: &String| !NOBODY.contains(&owner.trim().to_lowercase().as_str());
    let findings = registry.entries().filter(|entry| !entry.owner.as_ref().is_some_and(is_someone)).map(|entry| {
        let fix = "Set `owner` to the team or person who answers for it.";
        LintFinding::in_tool(&entry.name, &entry.place.key("owner"), "it has no owner", fix)
    });
    Outcome::new(registry.entries().count(), "program", findings)
}
