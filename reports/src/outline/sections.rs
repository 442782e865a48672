//! The body of a report: results grouped so that one cause is told once.

use std::collections::HashMap;

use super::standing::tally;
use super::words::{count, some_of};
use super::{Detail, Standing, Tone, details, reason};
use crate::{Gap, KnownState, RunRecord, TestResult};

/// How many ids stand for a group of results.
const MOST_IDS: usize = 3;

pub(crate) struct Section {
    pub(crate) title: &'static str,
    pub(crate) entries: Vec<Entry>,
}

impl Section {
    /// Leaves out the titles that have no entry.
    pub(super) fn list<const N: usize>(titled: [(&'static str, Vec<Entry>); N]) -> Vec<Self> {
        let sections = titled.into_iter().map(|(title, entries)| Self { title, entries });
        sections.filter(|section| !section.entries.is_empty()).collect()
    }
}

pub(crate) struct Entry {
    /// The word that leads the line, such as "FAIL".
    pub(crate) label: &'static str,
    pub(crate) tone: Tone,
    pub(crate) text: String,
    pub(crate) details: Vec<Detail>,
}

impl Entry {
    fn new(label: &'static str, tone: Tone, text: String) -> Self {
        Self { label, tone, text, details: Vec::new() }
    }

    fn of(standing: Standing, text: String) -> Self {
        Self::new(standing.label(), standing.tone(), text)
    }
}

/// The sections that have something to say, in the order of reading.
pub(crate) fn sections(record: &RunRecord) -> Vec<Section> {
    let with = |standing| record.results.iter().filter(move |result| Standing::of(result) == standing);
    let (gating, unclaimed): (Vec<_>, Vec<_>) = with(Standing::Fail).partition(|result| record.gates(result));
    let errors = grouped(with(Standing::Error), |result| Some(&result.reason));
    let skips = grouped(with(Standing::Skip), |result| Some(&result.reason));
    let tools = grouped(record.results.iter(), |result| result.tool.as_ref());
    let untimed = record.unmeasured_deadlines();
    let notes = record.sandbox.notes.iter().map(|note| Entry::new("NOTE", Tone::Doubtful, note.clone()));
    Section::list([
        ("Failures", gating.into_iter().map(failure).collect::<Vec<_>>()),
        ("Failures of promises that are not claimed (these do not gate)", briefly(unclaimed)),
        ("Known failures (these do not gate)", briefly(with(Standing::Known))),
        ("Errors (nothing was proved)", errors.iter().map(error_group).collect()),
        ("Skipped", skips.iter().map(|group| by_reason(Standing::Skip, group)).collect()),
        ("Known failures that no longer apply", record.results.iter().filter_map(lapsed).collect()),
        ("Notes on the sandbox", notes.collect()),
        ("Gaps", record.gaps.iter().map(|gap| gap_entry(record, gap)).collect()),
        ("Changes to the registry", super::registry::changes(record)),
        ("Least policy (from the audited examples)", super::policies::entries(record)),
        ("Tools", tools.iter().map(|group| tool(group, &untimed)).collect()),
        (super::SOAK_TITLE, super::soak::entry(record).into_iter().collect()),
    ])
}

/// Results that share a key. There is at least one.
pub(super) struct Group<'a> {
    key: &'a str,
    results: Vec<&'a TestResult>,
}

/// Groups in order of first appearance. Results with no key are left out.
pub(super) fn grouped<'a>(
    results: impl Iterator<Item = &'a TestResult>,
    key: impl Fn(&'a TestResult) -> Option<&'a String>,
) -> Vec<Group<'a>> {
    let mut groups = Vec::new();
    let mut places = HashMap::new();
    for (key, result) in results.filter_map(|result| Some((key(result)?, result))) {
        let place = *places.entry(key).or_insert_with(|| {
            groups.push(Group { key, results: Vec::new() });
            groups.len() - 1
        });
        groups[place].results.push(result);
    }
    groups
}

pub(super) fn failure(result: &TestResult) -> Entry {
    Entry { details: details(result), ..Entry::of(Standing::Fail, result.id.clone()) }
}

fn briefly<'a>(results: impl IntoIterator<Item = &'a TestResult>) -> Vec<Entry> {
    let line = |result| Entry::of(Standing::of(result), format!("{}: {}", result.id, reason(result)));
    results.into_iter().map(line).collect()
}

pub(super) fn by_reason(standing: Standing, Group { key, results }: &Group) -> Entry {
    if let [only] = results[..] {
        return Entry::of(standing, format!("{}: {key}", only.id));
    }
    let ids = some_of(results.iter().map(|result| result.id.as_str()), MOST_IDS);
    let text = format!("{}: {key}", count(results.len(), "result"));
    Entry { details: Detail::list([("in", vec![ids])]), ..Entry::of(standing, text) }
}

/// The first error's evidence stands for the group. Its `fix` is about a broken promise, so it is left out.
pub(super) fn error_group(group: &Group) -> Entry {
    let mut entry = by_reason(Standing::Error, group);
    let first = group.results[0];
    let saw = if group.results.len() == 1 { "saw" } else { "first saw" };
    entry.details.extend(Detail::list([(saw, first.evidence.clone()), ("rerun", vec![first.rerun.clone()])]));
    entry
}

pub(super) fn lapsed(result: &TestResult) -> Option<Entry> {
    let (label, fix) = match result.known.as_ref()?.state {
        KnownState::Active => return None,
        KnownState::Expired => ("EXPIRED", "Fix the failure, or give its entry a later date."),
        KnownState::Stale => ("STALE", "Remove its entry from the known failures."),
    };
    let details = Detail::list([("reason", vec![reason(result)]), ("fix", vec![fix.into()])]);
    Some(Entry { label, tone: Tone::Bad, text: result.id.clone(), details })
}

pub(crate) fn gap_entry(record: &RunRecord, gap: &Gap) -> Entry {
    let touched: Vec<_> = record.promises.iter().filter(|promise| promise.gaps.contains(&gap.name)).collect();
    let (state, accept) = match (gap.accepted, record.is_gated_by(&gap.name)) {
        (true, _) => ("accepted", String::new()),
        (false, true) => ("not accepted", format!("--accept-gap {} accepts it", gap.name)),
        (false, false) => ("not accepted, but touches no claimed promise", String::new()),
    };
    let details = Detail::list([
        ("means", vec![gap.meaning.clone()]),
        ("touches", vec![some_of(touched.iter().map(|promise| promise.id.as_str()), usize::MAX)]),
        ("fix", vec![gap.fix.clone()]),
        ("or", vec![accept]),
    ]);
    Entry { label: "GAP", tone: Tone::Doubtful, text: format!("{}: {state}", gap.name), details }
}

/// A tool is labelled by its worst result. One that was left partly unmeasured has not passed.
fn tool(Group { key, results }: &Group, untimed: &[&str]) -> Entry {
    let is_whole = !untimed.contains(key) && results.iter().all(|result| result.gap.is_none());
    let worst = [Standing::Fail, Standing::Error, Standing::Known, Standing::Pass]
        .into_iter()
        .find(|standing| standing.count(results.iter().copied()) > 0)
        .filter(|worst| *worst != Standing::Pass || is_whole)
        .unwrap_or(Standing::Skip);
    let mut text = format!("{key}: {}", tally(results));
    for (standing, words) in [(Standing::Fail, "broke"), (Standing::Skip, "skipped in")] {
        let such = results.iter().copied().filter(|result| Standing::of(result) == standing);
        let promises = grouped(such, |result| Some(&result.promise));
        if !promises.is_empty() {
            text += &format!("; {words} {}", some_of(promises.iter().map(|group| group.key), usize::MAX));
        }
    }
    Entry::of(worst, text)
}
