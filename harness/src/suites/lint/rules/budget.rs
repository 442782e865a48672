//! All tools together fit the nightly limit even if every call runs to its timeout.

use std::time::Duration;

use humantime::format_duration;

use crate::config::Registry;
use crate::suites::lint::budget;
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};

pub(super) const RULE: Rule = Rule { code: "budget", title: "All tools together fit the nightly limit", check };

fn check(registry: &Registry) -> Outcome {
    let Some(limit) = registry.timeouts.nightly else {
        return Outcome { examined: "nothing: [timeouts] sets no `nightly`".to_owned(), findings: Vec::new() };
    };
    let classes = budget::of(registry).classes;
    let sum = Duration::from_millis(classes.iter().map(|class| class.worst_ms).sum());
    let finding = (sum > limit).then(|| {
        let reason =
            format!("the tools can take {}, over the limit of {}", format_duration(sum), format_duration(limit));
        let fix = "Shorten the timeouts of the largest class in the budget table, or raise `nightly`.";
        LintFinding::new("nightly", &registry.place.key("timeouts").key("nightly"), reason, fix)
    });
    Outcome::new(classes.iter().map(|class| class.calls).sum(), "call", finding)
}
