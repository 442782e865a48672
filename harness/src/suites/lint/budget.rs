//! The wall time of each class of tools if every call ran to its timeout, one after another.

use std::collections::BTreeMap;

use sandproof_reports::{Budget, ClassBudget};

use crate::config::{Registry, Target};

const NO_CLASS: &str = "unclassed";

/// A tool counts one call for each example, and one if it has none.
pub(super) fn of(registry: &Registry) -> Budget {
    let mut classes = BTreeMap::new();
    for tool in Target::all(registry) {
        let (class, calls) = (tool.class.unwrap_or(NO_CLASS), tool.examples.len().max(1));
        let empty = || ClassBudget { class: class.to_owned(), tools: 0, calls: 0, worst_ms: 0 };
        let row = classes.entry(class).or_insert_with(empty);
        row.tools += 1;
        row.calls += calls;
        row.worst_ms += tool.timeout.as_millis() as u64 * calls as u64;
    }
    Budget {
        classes: classes.into_values().collect(),
        limit_ms: registry.timeouts.nightly.map(|limit| limit.as_millis() as u64),
    }
}
