//! The report of a bundle. It is laid out once, as blocks, and then written as HTML and as Markdown.

mod checklist;
mod criteria;
mod document;
mod exceptions;
mod html;
mod markdown;
mod opening;
mod runs;

pub use runs::length;

use super::{Acceptance, Evidence};
use crate::inert;
use crate::outline::Tone;

/// The report as HTML and as Markdown.
pub(super) fn pages(evidence: &Evidence) -> [String; 2] {
    let sections = [
        opening::blocks(evidence),
        checklist::overview(evidence),
        criteria::blocks(evidence),
        checklist::details(evidence),
        exceptions::blocks(evidence),
        runs::blocks(evidence),
        opening::method(evidence),
    ];
    let (title, blocks) = (opening::title(evidence), sections.into_iter().flatten().collect::<Vec<_>>());
    [html::render(&title, evidence.signed, &blocks), markdown::render(&blocks)]
}

/// The checklist and the cautions, for a terminal.
pub fn summary(evidence: &Evidence) -> String {
    let lines = evidence.checklist.iter().map(|line| {
        let why =
            (line.status != Acceptance::Met).then(|| format!("{:14}{}\n", "", inert(&checklist::gist(line, evidence))));
        format!("{:>12}  {}\n{}", mark(line.status).0, line.title, why.unwrap_or_default())
    });
    let cautions = evidence.cautions.iter().map(|caution| format!("{:>12}  {}\n", "CAUTION", inert(caution)));
    let title = inert(&opening::title(evidence));
    format!("{title}\n{}{}.\n", lines.chain(cautions).collect::<String>(), opening::score(evidence))
}

fn mark(status: Acceptance) -> (&'static str, Tone) {
    match status {
        Acceptance::Met => ("MET", Tone::Good),
        Acceptance::NotMet => ("NOT MET", Tone::Bad),
        Acceptance::NotMeasured => ("NOT MEASURED", Tone::Doubtful),
    }
}
