//! What a scope makes of the failures: exceptions in production, and the control at work on proposed changes.

use super::checklist::some_runs;
use super::document::{Block, Span, code, codes, own, stack, table_or, text};
use crate::evidence::{Episode, Evidence, FailedChange, Scope};
use crate::outline::Tone;

pub(super) fn blocks(evidence: &Evidence, scope: &Scope) -> Vec<Block> {
    let listed = |names: &[String]| if names.is_empty() { own("any") } else { codes(names.iter().map(String::as_str)) };
    let production = [
        own("Production is, by the company's word, these branches: "),
        listed(&scope.branches),
        own("; and these events: "),
        listed(&scope.events),
        own("."),
    ];
    vec![
        Block::Heading("Exceptions in production"),
        Block::Paragraph(production.concat()),
        table_or(
            "No run of production has a failure.",
            "episodes",
            &["Results that failed", "First seen", "Next passed", "The company's response"],
            groups(scope).iter().map(|group| exception(group)).collect(),
        ),
        Block::Heading("The control at work"),
        table_or(
            "No run failed on a change that was not merged.",
            "changes",
            &["Run", "Change", "Results that failed", "In production"],
            scope.failed_changes.iter().map(|it| change(it, evidence)).collect(),
        ),
    ]
}

/// Episodes that differ only in their ids are one exception to a reader.
pub(super) fn groups(scope: &Scope) -> Vec<Vec<&Episode>> {
    let mut groups: Vec<Vec<&Episode>> = Vec::new();
    for it in &scope.exceptions {
        let is_alike = |other: &Episode| {
            (it.requirement, it.runs.first(), it.next_passed_in, &it.ticket, &it.note)
                == (other.requirement, other.runs.first(), other.next_passed_in, &other.ticket, &other.note)
        };
        match groups.iter_mut().find(|group| is_alike(group[0])) {
            Some(group) => group.push(it),
            None => groups.push(vec![it]),
        }
    }
    groups
}

pub(super) fn response(episode: &Episode) -> Vec<Span> {
    let ticket = episode.ticket.as_ref().map(|ticket| [own("Ticket "), text(ticket)].concat());
    let given = stack(ticket.into_iter().chain(episode.note.as_ref().map(text)));
    if given.is_empty() { vec![Span::Mark("None given", Tone::Doubtful)] } else { given }
}

/// Of a time in RFC 3339 form.
pub(super) fn day(time: &str) -> &str {
    time.split_once('T').map_or(time, |(day, _)| day)
}

fn exception(group: &[&Episode]) -> Vec<Vec<Span>> {
    let first = group[0];
    let when = |time: &str, runs: &[usize]| stack([text(day(time)), text(some_runs(runs))]);
    let passed = first.next_passed.as_deref().zip(first.next_passed_in);
    vec![
        stack([codes(group.iter().map(|it| it.id.as_str())), [own("On "), text(&first.os)].concat()]),
        when(&first.first_seen, &first.runs),
        passed.map_or(vec![Span::Mark("Not yet", Tone::Bad)], |(time, run)| when(time, &[run])),
        response(first),
    ]
}

fn change(change: &FailedChange, evidence: &Evidence) -> Vec<Vec<Span>> {
    let run = &evidence.runs[change.run - 1];
    let origin = [&run.provenance.branch, &run.provenance.event, &run.provenance.commit];
    vec![
        stack([text(format!("R{}", run.number)), text(day(&run.started))]),
        stack(origin.into_iter().flatten().map(code)),
        codes(change.results.iter().map(String::as_str)),
        match change.kept_out_in {
            Some(later) => text(format!("R{later} has none of these failures.")),
            None => vec![Span::Mark("Not shown", Tone::Doubtful), Span::Own(" to have stayed out")],
        },
    ]
}
