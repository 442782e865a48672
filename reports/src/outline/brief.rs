//! The short form of a report: whatever gates in full, and a line for each other thing that a reader must not miss.

use super::sections::{by_reason, error_group, failure, gap_entry, grouped, lapsed};
use super::words::{count, shortened, some_of};
use super::{Detail, Section, Standing};
use crate::{Gap, RunRecord};

/// How many names one line holds.
const MOST_NAMES: usize = 6;
const LONGEST_NOTE: usize = 300;

/// All that makes the exit code other than 0.
pub(crate) fn gating_sections(record: &RunRecord) -> Vec<Section> {
    let with = |standing| record.results.iter().filter(move |it| Standing::of(it) == standing && record.gates(it));
    let errors = grouped(with(Standing::Error), |result| Some(&result.reason));
    let unmeasured = record.outcome().unmeasured;
    let skips = with(Standing::Skip).filter(|result| unmeasured.contains(&result.promise.as_str()));
    let skips = grouped(skips, |result| Some(&result.reason));
    let gaps = record.gaps.iter().filter(|gap| is_open(record, gap));
    // What a tool needs is how its failure is mended.
    let has_failed_tool = with(Standing::Fail).any(|result| result.tool.is_some());
    let policies = if has_failed_tool { super::policies::entries(record) } else { Vec::new() };
    Section::list([
        ("Failures", with(Standing::Fail).map(failure).collect()),
        ("Errors (nothing was proved)", errors.iter().map(error_group).collect()),
        ("Skipped", skips.iter().map(|group| by_reason(Standing::Skip, group)).collect()),
        ("Known failures that no longer apply", record.results.iter().filter_map(lapsed).collect()),
        ("Gaps", gaps.map(|gap| gap_entry(record, gap)).collect()),
        ("Least policy (from the audited examples)", policies),
    ])
}

/// One line for each kind of thing that does not gate, however many there are of it.
pub(crate) fn asides(record: &RunRecord) -> Vec<Detail> {
    let line = |names: Vec<&str>| vec![some_of(names, MOST_NAMES)];
    let gaps = |accepted: bool| {
        let such = record.gaps.iter().filter(|gap| gap.accepted == accepted && !is_open(record, gap));
        some_of(such.map(|gap| gap.name.as_str()), usize::MAX)
    };
    let gaps = [("accepted", gaps(true)), ("of promises that are not claimed", gaps(false))];
    let gaps: Vec<_> =
        gaps.iter().filter(|it| !it.1.is_empty()).map(|(why, names)| format!("{names} ({why})")).collect();
    let known = record.results.iter().filter(|result| Standing::of(result) == Standing::Known);
    let changes = super::registry::changes(record);
    let changes: Vec<_> = changes.iter().map(|it| format!("{} {}", it.label.to_lowercase(), it.text)).collect();
    let notes = &record.sandbox.notes;
    let first_note = notes.first().map(|note| shortened(note.clone(), LONGEST_NOTE)).unwrap_or_default();
    let further = notes.get(1..).filter(|rest| !rest.is_empty());
    let further = further.map(|rest| format!(" (and {})", count(rest.len(), "other note"))).unwrap_or_default();
    Detail::list([
        ("gaps", vec![gaps.join("; ")]),
        ("known", line(known.map(|result| result.id.as_str()).collect())),
        ("changes", line(changes.iter().map(String::as_str).collect())),
        ("note", vec![first_note + &further]),
    ])
}

fn is_open(record: &RunRecord, gap: &Gap) -> bool {
    !gap.accepted && record.is_gated_by(&gap.name)
}
