//! Every failure, error, waiver and skip of the period.

use super::document::{Block, Span, code, codes, own, stack, table_or, text};
use crate::evidence::{Evidence, Exception, ExceptionKind, run_names};
use crate::outline::Tone;
use crate::{KnownFailure, KnownState, Verdict};

const HEADINGS: &[&str] = &["Verdict", "Result", "Reason, as its first run gave it", "Runs"];

pub(super) fn blocks(evidence: &Evidence) -> Vec<Block> {
    let rows = |belongs: fn(&ExceptionKind) -> bool| {
        let mut groups: Vec<Vec<&Exception>> = Vec::new();
        for exception in evidence.exceptions.iter().filter(|it| belongs(&it.kind)) {
            match groups.iter_mut().find(|group| reads_alike(group[0], exception)) {
                Some(group) => group.push(exception),
                None => groups.push(vec![exception]),
            }
        }
        groups.iter().map(|group| row(group, &evidence.sandbox)).collect()
    };
    let failures = rows(|it| it.waiver.is_none() && it.verdict != Verdict::Skip);
    let skips = rows(|it| it.waiver.is_none() && it.verdict == Verdict::Skip);
    vec![
        Block::Heading("Failures and errors"),
        table_or("No run has a failure or an error without a waiver.", "exceptions", HEADINGS, failures),
        Block::Heading("Waivers"),
        table_or(
            "No result of any run is listed as a known failure.",
            "exceptions",
            HEADINGS,
            rows(|it| it.waiver.is_some()),
        ),
        Block::Heading("Skips"),
        table_or("No run skipped anything without a waiver.", "exceptions", HEADINGS, skips),
    ]
}

/// Whether only their ids differ.
fn reads_alike(one: &Exception, other: &Exception) -> bool {
    (&one.reason, &one.runs) == (&other.reason, &other.runs)
        && one.kind == ExceptionKind { id: one.kind.id.clone(), ..other.kind.clone() }
}

fn row(group: &[&Exception], subject: &str) -> Vec<Vec<Span>> {
    let Exception { kind, reason, runs } = group[0];
    let verdict = match kind.verdict {
        Verdict::Pass => Span::Mark("PASS", Tone::Neutral),
        Verdict::Fail => Span::Mark("FAIL", Tone::Bad),
        Verdict::Error => Span::Mark("ERROR", Tone::Doubtful),
        Verdict::Skip => Span::Mark("SKIP", if kind.gap.is_some() { Tone::Doubtful } else { Tone::Neutral }),
    };
    let gap = kind
        .gap
        .as_ref()
        .map(|gap| [own(if kind.gap_accepted { "Accepted gap: " } else { "Gap: " }), code(gap)].concat());
    let other = (kind.sandbox != subject).then(|| [own("Under another sandbox: "), code(&kind.sandbox)].concat());
    let notes = [Some(text(reason)), gap, kind.waiver.as_ref().map(waiver), other];
    let ids = codes(group.iter().map(|exception| exception.kind.id.as_str()));
    vec![vec![verdict], ids, stack(notes.into_iter().flatten()), text(run_names(runs))]
}

fn waiver(KnownFailure { reason, expires, state }: &KnownFailure) -> Vec<Span> {
    let state = match state {
        KnownState::Active => "Waiver in force, ",
        KnownState::Expired => "Expired waiver, ",
        KnownState::Stale => "Waiver no longer needed, ",
    };
    let end = expires.as_ref().map_or("with no last day".to_owned(), |day| format!("last day {day}"));
    [own(state), text(end), own(": "), text(reason)].concat()
}
