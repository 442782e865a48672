//! The report of a bundle. It is laid out once, as blocks, and then written as HTML and as Markdown.

mod checklist;
mod criteria;
mod document;
mod exceptions;
mod first_page;
mod html;
mod markdown;
mod opening;
mod production;
mod runs;

pub use runs::length;

use super::{Acceptance, Evidence, Findings, Line};
use crate::inert;
use crate::outline::{Tone, count};

/// The report as HTML and as Markdown.
pub(super) fn pages(findings: Findings<'_>) -> [String; 2] {
    let Findings { evidence, scope } = findings;
    let sections = [
        scope.map(|scope| first_page::blocks(evidence, scope)).unwrap_or_default(),
        opening::blocks(findings),
        checklist::overview(findings),
        scope.map(|scope| production::blocks(evidence, scope)).unwrap_or_default(),
        criteria::blocks(evidence),
        checklist::details(findings),
        exceptions::blocks(evidence),
        runs::blocks(findings),
        opening::method(findings),
    ];
    let (title, blocks) = (opening::title(evidence), sections.into_iter().flatten().collect::<Vec<_>>());
    [html::render(&title, evidence.signed, &blocks), markdown::render(&blocks)]
}

/// The checklist and the cautions, for a terminal.
pub fn summary(evidence: &Evidence) -> String {
    Findings { evidence, scope: None }.summary()
}

impl Findings<'_> {
    /// The checklist and the cautions, for a terminal.
    pub fn summary(self) -> String {
        let evidence = self.evidence;
        let width = evidence.checklist.iter().map(|line| mark_of(line, self).0.len()).fold(12, usize::max);
        let lines = evidence.checklist.iter().map(|line| {
            let why = format!("{:width$}  {}\n", "", inert(&checklist::gist(line, self)));
            let why = if line.status == Acceptance::Met { "" } else { &why };
            format!("{:>width$}  {}\n{why}", mark_of(line, self).0, line.title)
        });
        let cautions = evidence.cautions.iter().map(|caution| format!("{:>width$}  {}\n", "CAUTION", inert(caution)));
        let production = self.scope.map(|scope| {
            let (exceptions, changes) =
                (count(production::groups(scope).len(), "exception"), scope.failed_changes.len());
            format!("{exceptions} in production. Runs that failed on a proposed change: {changes}.\n")
        });
        let (title, lines) = (inert(&opening::title(evidence)), lines.chain(cautions).collect::<String>());
        format!("{title}\n{lines}{}.\n{}", opening::score(self), production.unwrap_or_default())
    }
}

fn mark_of(line: &Line, findings: Findings<'_>) -> (&'static str, Tone) {
    findings.exemption(line).map_or(mark(line.status), |_| ("NOT APPLICABLE", Tone::Neutral))
}

fn mark(status: Acceptance) -> (&'static str, Tone) {
    match status {
        Acceptance::Met => ("MET", Tone::Good),
        Acceptance::NotMet => ("NOT MET", Tone::Bad),
        Acceptance::NotMeasured => ("NOT MEASURED", Tone::Doubtful),
    }
}
