//! `--fail-on-widening`: makes a failure of each change since the base that needs a review.

use sandproof_reports::{Change, ChangeKind, RunRecord};

use super::finding::{Finding, Outcome, results};
use crate::jobs::record;
use crate::registry::{Place, Registry, Target};
use crate::sandbox::quote_all;

const TITLE: &str = "Nothing is widened since the base";
const FIX: &str = "Undo it. If it is meant, have it reviewed, and gate that change without --fail-on-widening.";

/// Adds the results to a finished record. So no known failure applies to them, and a change cannot excuse itself.
pub(crate) fn fail_on_widening(record: &mut RunRecord, registry: &Registry) {
    let Some(diff) = &record.registry_diff else { return };
    let unknown = diff.note.iter().map(|note| {
        Finding::new("[base]", &registry.place, format!("there is nothing to compare with at the base: {note}"), FIX)
    });
    let findings: Vec<_> = unknown.chain(diff.changes.iter().filter_map(|change| finding(change, registry))).collect();
    let words = ["sandproof", "lint", "--config", registry.place.file(), "--base", &diff.commit, "--fail-on-widening"];
    let outcome = Outcome { examined: format!("the changes since {}", diff.commit), findings };
    let results = results("widening", TITLE, outcome, &quote_all(&words), 0);
    if let Some(shard) = &mut record.provenance.shard {
        shard.planned.extend(results.iter().map(|result| result.id.clone()));
    }
    record.results.extend(results);
    let scope: Vec<_> = record.promises.iter().filter_map(|it| it.id.parse().ok()).collect();
    let claims: Vec<_> = record.promises.iter().filter(|it| it.claimed).filter_map(|it| it.id.parse().ok()).collect();
    let accepted: Vec<_> = record.gaps.iter().filter(|it| it.accepted).filter_map(|it| it.name.parse().ok()).collect();
    record::summarise(record, &scope, &claims, &accepted);
    if record.complete {
        record.exit_code = record.due_exit_code();
    }
}

fn finding(Change { kind, subject, details }: &Change, registry: &Registry) -> Option<Finding> {
    let reason = match (kind, &details[..]) {
        // It gets every check, and may do nothing that another may not.
        (ChangeKind::Added, []) => return None,
        (ChangeKind::Removed, _) | (_, []) => format!("{subject} is removed, and so are its checks"),
        (_, [only]) => format!("{subject} {only}"),
        (_, [first, rest @ ..]) => format!("{subject} {first}, and {} more", rest.len()),
    };
    let evidence = if details.len() > 1 { details.clone() } else { Vec::new() };
    Some(Finding { evidence, ..Finding::new(subject, &place(subject, registry), reason, FIX) })
}

fn place(subject: &str, registry: &Registry) -> Place {
    let entry = registry.entries().find(|entry| entry.name == subject).map(|entry| &entry.place);
    let found = entry.or_else(|| Target::all(registry).find(|tool| tool.name == subject).map(|tool| tool.place));
    found.unwrap_or(&registry.place).clone()
}
