//! Chooses the few findings that GitHub has room to show as annotations.

use std::collections::HashMap;

use super::{Annotation, Level};
use crate::outline::{self, Conclusion, Detail, Standing, Tone};
use crate::{RunRecord, TestResult};

/// The runner keeps this many of each level from one step, and drops the rest without a word.
const MOST_PER_LEVEL: usize = 10;
const MOST_DETAIL_LINES: usize = 2;

/// The verdict, then errors for what gates and warnings for the user's own entries that fail and do not.
///
/// A clean pass gives none. Files are named as in the record.
pub fn annotations(record: &RunRecord) -> Vec<Annotation> {
    let at = |level| in_turns(record.results.iter().filter(|result| level_of(record, result) == Some(level)));
    let results = at(Level::Error).into_iter().map(|result| of_result(Level::Error, result));
    let mut errors: Vec<_> = results.chain(open_gaps(record)).collect();
    let mut warnings: Vec<_> = at(Level::Warning).into_iter().map(|it| of_result(Level::Warning, it)).collect();

    let found = errors.len() + warnings.len();
    errors.truncate(MOST_PER_LEVEL - 1);
    warnings.truncate(MOST_PER_LEVEL);
    let verdict = verdict(record, found - errors.len() - warnings.len());
    verdict.into_iter().chain(errors).chain(warnings).collect()
}

fn verdict(record: &RunRecord, left_out: usize) -> Option<Annotation> {
    let Conclusion { word, tone, sentence } = Conclusion::of(record);
    let has_escapes = record.results.iter().any(|result| result.escape);
    let is_clean = tone == Tone::Good && record.gaps.is_empty() && left_out == 0 && !has_escapes;
    let mut lines: Vec<_> = sentence.split("; ").map(str::to_owned).collect();
    if left_out > 0 {
        lines.push(format!("{left_out} more findings have no annotation. The log and the job summary have them."));
    }
    let level = if record.exit_code == 0 { Level::Notice } else { Level::Error };
    let title = format!("sandproof {} under {}: {word}", record.command, record.sandbox.name);
    (!is_clean).then_some(Annotation { level, title, lines, location: None })
}

fn level_of(record: &RunRecord, result: &TestResult) -> Option<Level> {
    if result.has_lapsed() {
        return Some(Level::Error);
    }
    match Standing::of(result) {
        Standing::Fail | Standing::Error if record.gates(result) => Some(Level::Error),
        Standing::Fail | Standing::Error if result.location.is_some() => Some(Level::Warning),
        _ => None,
    }
}

/// Failures go before errors. Each promise and place gets a turn before any gets a second, the user's files first.
fn in_turns<'a>(results: impl Iterator<Item = &'a TestResult>) -> Vec<&'a TestResult> {
    let mut turns = HashMap::new();
    let mut ranked: Vec<_> = results
        .map(|result| {
            let place = result.location.as_ref().map(|at| (&at.file, at.line));
            let is_error = Standing::of(result) == Standing::Error;
            let turn = turns.entry((is_error, &result.promise, place)).or_insert(0_usize);
            *turn += 1;
            ((is_error, *turn, place.is_none()), result)
        })
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, result)| result).collect()
}

fn of_result(level: Level, result: &TestResult) -> Annotation {
    let title = format!("{} {}", Standing::of(result).label(), result.id);
    Annotation { level, title, lines: lines(&outline::details(result)), location: result.location.clone() }
}

/// The gaps that keep the run from passing.
fn open_gaps(record: &RunRecord) -> impl Iterator<Item = Annotation> {
    record.gaps.iter().filter(|gap| !gap.accepted && record.is_gated_by(&gap.name)).map(|gap| {
        let entry = outline::gap_entry(record, gap);
        let title = format!("{} {}", entry.label, entry.text);
        Annotation { level: Level::Error, title, lines: lines(&entry.details), location: None }
    })
}

fn lines(details: &[Detail]) -> Vec<String> {
    let mut lines = Vec::new();
    for Detail { label, lines: all } in details.iter().filter(|detail| detail.label != "at") {
        lines.extend(all.iter().take(MOST_DETAIL_LINES).map(|line| format!("{label}: {line}")));
        if all.len() > MOST_DETAIL_LINES {
            lines.push(format!("{label}: and {} more", all.len() - MOST_DETAIL_LINES));
        }
    }
    lines
}
