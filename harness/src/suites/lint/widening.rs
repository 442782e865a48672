//! `--fail-on-widening`: makes a failure of each change since the base that needs a review.

use sandproof_reports::{Change, ChangeKind, RegistryDiff, TestResult};

use super::finding::{LintFinding, Outcome, results};
use crate::config::known_failures::WIDENING_RULE;
use crate::config::{Place, Registry, Target, quote_all};

pub(super) const TITLE: &str = "Nothing is widened since the base";
const FIX: &str = "Undo it. If it is meant, have it reviewed, and gate that change without --fail-on-widening.";

pub(crate) fn widenings(diff: &RegistryDiff, registry: &Registry) -> Vec<TestResult> {
    let unknown = diff.note.iter().map(|note| {
        LintFinding::new(
            "[base]",
            &registry.place,
            format!("there is nothing to compare with at the base: {note}"),
            FIX,
        )
    });
    let findings: Vec<_> = unknown.chain(diff.changes.iter().filter_map(|change| finding(change, registry))).collect();
    let words = ["sandproof", "lint", "--config", registry.place.file(), "--base", &diff.commit, "--fail-on-widening"];
    let outcome = Outcome { examined: format!("the changes since {}", diff.commit), findings };
    results(WIDENING_RULE, TITLE, outcome, &quote_all(&words), 0)
}

fn finding(Change { kind, subject, details }: &Change, registry: &Registry) -> Option<LintFinding> {
    let reason = match (kind, &details[..]) {
        // It gets every check, and may do nothing that another may not.
        (ChangeKind::Added, []) => return None,
        (ChangeKind::Removed, _) | (_, []) => format!("{subject} is removed, and so are its checks"),
        (_, [only]) => format!("{subject} {only}"),
        (_, [first, rest @ ..]) => format!("{subject} {first}, and {} more", rest.len()),
    };
    let evidence = if details.len() > 1 { details.clone() } else { Vec::new() };
    Some(LintFinding { evidence, ..LintFinding::new(subject, &place(subject, registry), reason, FIX) })
}

fn place(subject: &str, registry: &Registry) -> Place {
    let entry = registry.entries().find(|entry| entry.name == subject).map(|entry| &entry.place);
    let found = entry.or_else(|| Target::all(registry).find(|tool| tool.name == subject).map(|tool| tool.place));
    found.unwrap_or(&registry.place).clone()
}
