//! The acceptance checklist: at a glance, and with the results behind each line.

use std::collections::BTreeSet;

use super::document::{Block, Span, codes, own, stack, text};
use super::{mark, mark_of};
use crate::evidence::{Acceptance, Findings, Ground, Line, Part, run_names};
use crate::outline::{Tone, count};

/// Of the reasons of one kind for one part. The section on failures and skips has them all.
const MOST_GROUNDS: usize = 8;
/// A list of runs that takes more bytes is given as their number. `evidence.json` has every list whole.
const SHORT_LIST: usize = 32;
const LONG_LIST: usize = 400;

pub(super) fn overview(findings: Findings<'_>) -> Vec<Block> {
    let row = |(index, line): (usize, &Line)| {
        vec![
            text((index + 1).to_string()),
            own(line.title),
            marked(mark_of(line, findings)),
            text(gist(line, findings)),
        ]
    };
    let rows = findings.evidence.checklist.iter().enumerate().map(row).collect();
    vec![Block::Heading("Acceptance checklist"), Block::Table("checklist", &["#", "Line", "Status", "Why"], rows)]
}

/// Why the line stands as it does, in a sentence or two.
pub(super) fn gist(line: &Line, findings: Findings<'_>) -> String {
    if let Some(reason) = findings.exemption(line) {
        return format!("By the company's word: {reason}");
    }
    let evidence = findings.evidence;
    let parts = || line.parts.iter().filter(|part| part.status == line.status);
    match line.status {
        Acceptance::NotMet => {
            let grounds: Vec<_> = parts().flat_map(|part| &part.not_met).collect();
            let more = if grounds.len() > 1 { format!(", and {} more", grounds.len() - 1) } else { String::new() };
            let first = grounds.first().map_or("", |ground| &ground.why);
            format!("In {}: {first}{more}.", some_runs(&runs_of(grounds.iter().copied())))
        }
        Acceptance::NotMeasured => {
            match parts().map(|part| (part, part.not_measured.iter().max_by_key(|it| it.runs.last()))).next() {
                Some((_, Some(ground))) => format!("In {}: {}.", some_runs(&ground.runs), ground.why),
                Some((part, None)) => format!("No run measured whether {}.", part.requires),
                None => String::new(),
            }
        }
        Acceptance::Met => {
            let fewest = parts().map(|part| part.met_in.len()).min().unwrap_or(0);
            let last = parts().filter_map(|part| part.met_in.last()).min().and_then(|it| evidence.runs.get(it - 1));
            let day: String = last.map(|run| run.started.chars().take(10).collect()).unwrap_or_default();
            let met = format!("Shown by {}, last on {day}.", count(fewest, "run"));
            match runs_of(parts().flat_map(|part| &part.not_measured)).len() {
                0 => met,
                others => format!("{met} {} could not show it.", count(others, "other run")),
            }
        }
    }
}

pub(super) fn details(findings: Findings<'_>) -> Vec<Block> {
    let line = |(index, line): (usize, &Line)| {
        let status = |part: &Part| findings.exemption(line).map_or(mark(part.status), |_| mark_of(line, findings));
        let rows = line.parts.iter().map(|part| vec![text(&part.requires), marked(status(part)), grounds(part)]);
        let heading = [
            text(format!("Line {}", index + 1)),
            own(": "),
            own(line.title),
            own(": "),
            marked(mark_of(line, findings)),
        ];
        [
            Block::Subheading(heading.concat()),
            Block::Paragraph(own(line.limits)),
            Block::Table("parts", &["It requires that", "Status", "Results"], rows.collect()),
        ]
    };
    let lines = findings.evidence.checklist.iter().enumerate().flat_map(line);
    [Block::Heading("The results behind each line")].into_iter().chain(lines).collect()
}

fn grounds(part: &Part) -> Vec<Span> {
    let list = |label: &'static str, grounds: &[Ground]| {
        let ground =
            |it: &Ground| [own(label), text(names_within(&it.runs, LONG_LIST)), own(": "), text(&it.why)].concat();
        let more = grounds.len().checked_sub(MOST_GROUNDS).filter(|more| *more > 0);
        let more = more.map(|more| [text(format!("{more} more")), own(" are in evidence.json.")].concat());
        stack(grounds.iter().take(MOST_GROUNDS).map(ground).chain(more))
    };
    let mut lines = vec![list("Not met in ", &part.not_met), list("Not measured in ", &part.not_measured)];
    if let Some((basis, last)) = part.basis.as_ref().zip(part.met_in.last()) {
        lines.push(text(format!("Met in {}.", names_within(&part.met_in, LONG_LIST))));
        lines.extend((!basis.measured.is_empty()).then(|| text(format!("R{last}: {}.", basis.measured))));
        for (ids, verb) in [(&basis.passed, "passed"), (&basis.skipped, "skipped and not relied on")] {
            let intro = text(format!("R{last}, {} {verb}", ids.len()));
            lines.extend((!ids.is_empty()).then(|| [intro, own(": "), results(ids)].concat()));
        }
    }
    Some(stack(lines)).filter(|cell| !cell.is_empty()).unwrap_or_else(|| own("No run measured this."))
}

/// Ids that begin alike, as those of one promise's cases do, share their beginning.
fn results(ids: &[String]) -> Vec<Span> {
    let folder = |id: &String| id.split_once('/').map(|(folder, _)| format!("{folder}/"));
    let group = |ids: &[String]| match folder(&ids[0]).filter(|_| ids.len() > 3) {
        Some(folder) => {
            let names = codes(ids.iter().map(|id| &id[folder.len()..]));
            [own("under "), codes([folder.as_str()]), own(": "), names].concat()
        }
        None => codes(ids.iter().map(String::as_str)),
    };
    ids.chunk_by(|one, next| folder(one) == folder(next)).map(group).collect::<Vec<_>>().join(&Span::Own("; "))
}

pub(super) fn runs_of<'a>(grounds: impl IntoIterator<Item = &'a Ground>) -> Vec<usize> {
    grounds.into_iter().flat_map(|ground| ground.runs.iter().copied()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Their names if those are short, and else their number.
pub(super) fn some_runs(numbers: &[usize]) -> String {
    names_within(numbers, SHORT_LIST)
}

fn names_within(numbers: &[usize], most_bytes: usize) -> String {
    Some(run_names(numbers)).filter(|names| names.len() <= most_bytes).unwrap_or_else(|| count(numbers.len(), "run"))
}

fn marked((word, tone): (&'static str, Tone)) -> Vec<Span> {
    vec![Span::Mark(word, tone)]
}
