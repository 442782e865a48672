//! What `lint` says about the registry besides its findings: the budget table and the changes since a base.

use super::words::duration;
use super::{Detail, Entry, Tone};
use crate::{ChangeKind, ClassBudget, RunRecord};

pub(crate) const BUDGET_TITLE: &str = "Budget (if every call ran to its timeout)";

/// The headings, a row for each class, the sum and the limit. Only the first column holds the user's text.
pub(crate) fn budget_table(record: &RunRecord) -> Option<Vec<[String; 4]>> {
    let budget = record.budget.as_ref().filter(|budget| !budget.classes.is_empty())?;
    let sum = ClassBudget {
        class: "all classes".into(),
        tools: budget.classes.iter().map(|row| row.tools).fold(0, usize::saturating_add),
        calls: budget.classes.iter().map(|row| row.calls).fold(0, usize::saturating_add),
        worst_ms: budget.classes.iter().map(|row| row.worst_ms).fold(0, u64::saturating_add),
    };
    let mut table = vec![["class", "tools", "calls", "wall time"].map(String::from)];
    for row in budget.classes.iter().chain([&sum]) {
        table.push([row.class.clone(), row.tools.to_string(), row.calls.to_string(), duration(row.worst_ms)]);
    }
    table.push(["nightly limit".into(), String::new(), String::new(), budget.limit_ms.map_or("none".into(), duration)]);
    Some(table)
}

pub(super) fn changes(record: &RunRecord) -> Vec<Entry> {
    let Some(diff) = &record.registry_diff else { return Vec::new() };
    let mut text = format!("{} ({})", diff.base, diff.commit.chars().take(12).collect::<String>());
    match &diff.note {
        Some(note) => text += &format!(": {note}"),
        None if diff.changes.is_empty() => text += ": nothing was added, removed or widened",
        None => {}
    }
    let changes = diff.changes.iter().map(|change| {
        let (label, tone) = match change.kind {
            ChangeKind::Added => ("ADDED", Tone::Doubtful),
            ChangeKind::Removed => ("REMOVED", Tone::Neutral),
            ChangeKind::Widened => ("WIDENED", Tone::Doubtful),
        };
        Entry { label, tone, text: change.subject.clone(), details: Detail::list([("now", change.details.clone())]) }
    });
    [Entry { label: "BASE", tone: Tone::Neutral, text, details: Vec::new() }].into_iter().chain(changes).collect()
}
