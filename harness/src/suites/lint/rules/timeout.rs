//! Each tool states its own deadline. The default only keeps a run from hanging.

use crate::config::Registry;
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};

pub(super) const RULE: Rule = Rule { code: "timeout", title: "Every tool and server states a timeout", check };

fn check(registry: &Registry) -> Outcome {
    let findings = registry.entries().filter(|entry| !entry.place.key("timeout").is_written()).map(|entry| {
        let reason = format!("it has no timeout, so it gets {}", humantime::format_duration(entry.timeout));
        LintFinding::in_tool(&entry.name, &entry.place, reason, "Set `timeout` to the longest that one call may take.")
    });
    Outcome::new(registry.entries().count(), "program", findings)
}
