//! What changed between two runs of one sandbox. A pass that is no longer measured is never "no regression".

use super::column::is_interrupted;
use super::row::{Case, Row};
use crate::outline::{self, Conclusion, Detail, Entry, Section, Tone, count};
use crate::{RunRecord, TestResult, Verdict};

/// How the later of two runs stands against the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    /// Everything that passed still does, and nothing fails anew.
    NoRegression,
    /// Something fails that did not.
    Regressed,
    /// Nothing fails anew, but a pass is no longer measured, a run was interrupted, or there was no pass to keep.
    Unproved,
}

pub(super) struct Changes {
    pub(super) trend: Trend,
    pub(super) conclusion: Conclusion,
    pub(super) sections: Vec<Section>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Regressed,
    Lost,
    Hidden,
    Fixed,
    Gained,
    Kept,
    Other,
}

/// The kinds that are listed: the title of their section, and the label and tone of an entry.
const LISTED: [(Kind, &str, &str, Tone); 4] = [
    (Kind::Regressed, "Regressions", "REGRESSED", Tone::Bad),
    (Kind::Lost, "Passed before, and no longer measured", "LOST", Tone::Doubtful),
    (Kind::Hidden, "Failed before, and no longer measured (these are not fixes)", "UNKNOWN", Tone::Doubtful),
    (Kind::Fixed, "Fixes", "FIXED", Tone::Good),
];

impl Changes {
    /// `rows` have the two runs as their columns.
    pub(super) fn of(before: &RunRecord, after: &RunRecord, rows: &[Row<'_>]) -> Self {
        let cases = rows.iter().flat_map(|row| row.cases.iter().map(move |case| (kind(row, case), row, case)));
        let cases: Vec<_> = cases.collect();
        let of_kind = |wanted| cases.iter().filter(move |(kind, ..)| *kind == wanted);
        let listed = LISTED.map(|(kind, title, label, tone)| Section {
            title,
            entries: of_kind(kind).map(|(_, row, case)| entry(label, tone, row, case)).collect(),
        });
        let claims = Section { title: "Claims that changed", entries: claims(before, after) };
        let sections = listed.into_iter().chain([claims]).filter(|section| !section.entries.is_empty()).collect();

        let number = |kind| of_kind(kind).count();
        let interrupted = is_interrupted(before) || is_interrupted(after);
        let (trend, word, tone) = if number(Kind::Regressed) > 0 {
            (Trend::Regressed, "REGRESSED", Tone::Bad)
        } else if number(Kind::Lost) > 0 || interrupted || number(Kind::Kept) + number(Kind::Fixed) == 0 {
            (Trend::Unproved, "NOT MEASURED", Tone::Doubtful)
        } else {
            (Trend::NoRegression, "NO REGRESSION", Tone::Good)
        };
        let still_failing = cases.iter().filter(|(.., case)| verdicts(case) == [Some(Verdict::Fail); 2]).count();
        let figures = [
            (number(Kind::Regressed), "regressed"),
            (number(Kind::Lost) + number(Kind::Hidden), "no longer measured"),
            (number(Kind::Fixed), "fixed"),
            (number(Kind::Gained), "newly measured and passed"),
            (still_failing, "failed in both runs"),
        ];
        let figures =
            figures.iter().filter(|(n, _)| *n > 0).map(|(n, words)| format!("{} {words}", count(*n, "result")));
        let kept = format!("{} passed in both runs", count(number(Kind::Kept), "result"));
        let clauses: Vec<_> =
            figures.chain([kept]).chain(interrupted.then(|| "a run was interrupted".into())).collect();
        Self { trend, conclusion: Conclusion { word, tone, sentence: clauses.join("; ") }, sections }
    }
}

fn verdicts(case: &Case<'_>) -> [Option<Verdict>; 2] {
    [0, 1].map(|run| case.results[run].map(|result| result.verdict))
}

fn kind(row: &Row<'_>, case: &Case<'_>) -> Kind {
    use Verdict::{Fail, Pass};
    // A lint rule gives either its findings or one pass, so there a result goes when another of its rule comes.
    let rule = |id: &str| id.split('/').nth(1).map(str::to_owned);
    let judged = |result: &&TestResult| matches!(result.verdict, Pass | Fail) && rule(&result.id) == rule(case.id);
    let is_replaced = || row.promise == "lint" && row.cells[1].results.iter().any(judged);
    match verdicts(case) {
        [Some(Fail), Some(Fail)] => Kind::Other,
        [_, Some(Fail)] => Kind::Regressed,
        [Some(Pass), Some(Pass)] => Kind::Kept,
        [Some(Fail), Some(Pass)] => Kind::Fixed,
        [_, Some(Pass)] => Kind::Gained,
        [Some(Pass), None] if is_replaced() => Kind::Other,
        [Some(Fail), None] if is_replaced() => Kind::Fixed,
        [Some(Pass), _] => Kind::Lost,
        [Some(Fail), _] => Kind::Hidden,
        _ => Kind::Other,
    }
}

fn entry(label: &'static str, tone: Tone, row: &Row<'_>, case: &Case<'_>) -> Entry {
    let [was, is] = verdicts(case).map(|verdict| match verdict {
        Some(Verdict::Pass) => "pass",
        Some(Verdict::Fail) => "fail",
        Some(Verdict::Error) => "error",
        Some(Verdict::Skip) => "skip",
        None => "no result",
    });
    let claim = if row.cells[1].claimed { "" } else { " (not claimed)" };
    let now = case.results[1].filter(|result| result.verdict != Verdict::Pass);
    let details = Detail::list([
        ("reason", now.iter().map(|result| outline::reason(result)).collect()),
        ("rerun", now.iter().filter(|it| it.verdict == Verdict::Fail).map(|result| result.rerun.clone()).collect()),
    ]);
    Entry { label, tone, text: format!("{}: {was}, now {is}{claim}", case.id), details }
}

fn claims(before: &RunRecord, after: &RunRecord) -> Vec<Entry> {
    let changed = after
        .promises
        .iter()
        .filter(|now| before.promises.iter().any(|it| it.id == now.id && it.claimed != now.claimed));
    let entries = changed.map(|promise| {
        let (label, tone) = if promise.claimed { ("CLAIMED", Tone::Neutral) } else { ("DROPPED", Tone::Doubtful) };
        Entry { label, tone, text: promise.id.clone(), details: Vec::new() }
    });
    entries.collect()
}
