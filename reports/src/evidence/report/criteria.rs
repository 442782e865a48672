//! Which promises support which criteria, and how each promise stood over the period.

use super::checklist::{runs_of, some_runs};
use super::document::{Block, Span, codes, own, stack, text};
use super::mark;
use crate::evidence::{Acceptance, Criterion, Evidence, Support};
use crate::outline::count;

pub(super) fn blocks(evidence: &Evidence) -> Vec<Block> {
    let introduction = [
        own("Framework: "),
        text(&evidence.framework),
        own(". A promise that held supports a criterion, and does not satisfy it alone. The mapping, which is \
             mapping.toml in the bundle, is a suggestion for the auditor to accept."),
    ];
    let criteria = evidence.criteria.iter().map(|it| criterion(it, &evidence.promises)).collect();
    vec![
        Block::Heading("Criteria that the promises support"),
        Block::Paragraph(introduction.concat()),
        Block::Table("criteria", &["Criterion", "In short", "Its promises over the period"], criteria),
        Block::Heading("Promises"),
        Block::Table(
            "promises",
            &["Promise", "It holds when", "Supports", "Over the period"],
            evidence.promises.iter().map(promise).collect(),
        ),
    ]
}

fn criterion(criterion: &Criterion, promises: &[Support]) -> Vec<Vec<Span>> {
    let group = |status| {
        let own_promises = promises.iter().filter(|it| it.supports.contains(&criterion.id));
        let ids = codes(own_promises.filter(|it| it.finding.status == status).map(|it| it.id.as_str()));
        if ids.is_empty() { ids } else { [held(status), own(" "), ids].concat() }
    };
    let standing = stack([Acceptance::NotMet, Acceptance::NotMeasured, Acceptance::Met].map(group));
    let standing = if standing.is_empty() { own("No promise supports it.") } else { standing };
    vec![text(&criterion.id), text(&criterion.summary), standing]
}

fn promise(promise: &Support) -> Vec<Vec<Span>> {
    let Support { id, supports, finding } = promise;
    let (broken, unmeasured) = (runs_of(&finding.not_met), runs_of(&finding.not_measured));
    let runs = [
        (!broken.is_empty()).then(|| format!("broken in {}", some_runs(&broken))),
        (!finding.met_in.is_empty()).then(|| format!("held in {}", count(finding.met_in.len(), "run"))),
        (!unmeasured.is_empty()).then(|| format!("not shown by {}", some_runs(&unmeasured))),
    ];
    let runs: Vec<_> = runs.into_iter().flatten().collect();
    let standing = stack([held(finding.status)].into_iter().chain((!runs.is_empty()).then(|| text(runs.join("; ")))));
    let supports = if supports.is_empty() { own("none") } else { text(supports.join(", ")) };
    vec![codes([id.as_str()]), text(&finding.requires), supports, standing]
}

fn held(status: Acceptance) -> Vec<Span> {
    let word = match status {
        Acceptance::Met => "HELD",
        Acceptance::NotMet => "BROKEN",
        Acceptance::NotMeasured => "NOT MEASURED",
    };
    vec![Span::Mark(word, mark(status).1)]
}
