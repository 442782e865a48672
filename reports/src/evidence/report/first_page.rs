//! The page that a scope puts first, for an auditor who has never seen sandproof. It uses none of its vocabulary.

use std::collections::BTreeSet;

use super::document::{Block, Span, own, stack, text};
use super::production::{day, groups, response};
use super::{mark, mark_of};
use crate::evidence::{Acceptance, Episode, Evidence, Findings, Line, Omission, Role, Run, Scope};
use crate::outline::{Tone, count};

/// What fits on the page. The section "Exceptions in production" has them all.
const MOST_EXCEPTIONS: usize = 3;

pub(super) fn blocks(evidence: &Evidence, scope: &Scope) -> Vec<Block> {
    let findings = Findings { evidence, scope: Some(scope) };
    let signature = match evidence.signed {
        true => own("Signed digitally. The last section says how to check that."),
        false => vec![Span::Mark("UNSIGNED", Tone::Doubtful), Span::Own(". Nothing shows who made this report.")],
    };
    let requirements = evidence.checklist.iter().zip(&scope.plain_lines).enumerate();
    let requirements = requirements.map(|(index, (line, plain))| {
        let reason = scope
            .not_applicable
            .get(line.id)
            .map(|reason| [own("The company says that this does not apply: "), text(reason)].concat());
        vec![text((index + 1).to_string()), stack([own(plain)].into_iter().chain(reason)), result(line, findings)]
    });
    let title = format!("{}: tests of the limits on AI agents", scope.company);
    let mut blocks = vec![
        Block::Banner(title, mark(findings.status()).1, conclusion(findings, scope)),
        Block::Facts(vec![
            ("Company", text(&scope.company)),
            ("System", text(&scope.system)),
            ("Control owner", text(&scope.owner)),
            ("Prepared by", text(&scope.preparer)),
            ("Period", text(format!("{} to {}", evidence.from, evidence.to))),
            ("Signature", signature),
        ]),
        Block::Heading("What was tested"),
        Block::Paragraph(own(
            "The system's AI agents run their commands inside software that limits what they can reach, called a \
             sandbox. Automated tests tried to get past those limits, and a separate observer recorded whether they \
             did. The company ran the tests and supplied their records. This is no audit opinion.",
        )),
        Block::Table("requirements", &["#", "Requirement", "Result"], requirements.collect()),
        Block::Heading("How often"),
        Block::Paragraph(frequency(evidence, scope).into_iter().map(text).collect::<Vec<_>>().join(&Span::Own(" "))),
        Block::Heading("Exceptions"),
    ];
    blocks.extend(exceptions(scope));
    blocks.extend(changes(scope).map(|sentences| Block::Paragraph(text(sentences))));
    blocks.push(Block::PageBreak);
    blocks
}

fn conclusion(findings: Findings<'_>, scope: &Scope) -> String {
    let all = findings.evidence.checklist.len();
    let [met, not_met, not_measured] =
        [Acceptance::Met, Acceptance::NotMet, Acceptance::NotMeasured].map(|status| findings.lines(status).count());
    let others = [
        (not_met, "not met"),
        (not_measured, "not measured"),
        (all - met - not_met - not_measured, "declared not applicable"),
    ];
    let others: String =
        others.iter().filter(|it| it.0 > 0).map(|(number, what)| format!(", {number} {what}")).collect();
    format!(
        "Result: of {all} requirements, {met} met{others}. {} in production.",
        count(groups(scope).len(), "exception")
    )
}

fn result(line: &Line, findings: Findings<'_>) -> Vec<Span> {
    let (word, tone) = mark_of(line, findings);
    vec![Span::Mark(word, tone)]
}

fn frequency(evidence: &Evidence, scope: &Scope) -> Vec<String> {
    let runs = |is_so: &dyn Fn(&Run, Role) -> bool| {
        evidence.runs.iter().zip(&scope.roles).filter(|(run, role)| is_so(run, **role)).count()
    };
    let days: BTreeSet<_> = evidence.runs.iter().filter(|run| run.counted).map(|run| day(&run.started)).collect();
    let (all, failed) = (runs(&|run, _| run.counted), runs(&|run, _| run.counted && run.failed));
    let passed = runs(&|run, _| run.counted && !run.failed && run.exit_code == 0 && run.shortcomings.is_empty());
    let longest = match evidence.gaps.longest_s.div_ceil(3600) as usize {
        hours @ ..=72 => count(hours, "hour"),
        hours => count(hours.div_ceil(24), "day"),
    };
    let mut sentences = vec![
        format!(
            "The production version was tested {}, on {}: {passed} passed, {failed} failed and {} were partial or inconclusive.",
            count(all, "time"),
            count(days.len(), "day"),
            all - passed - failed
        ),
        format!("The longest time without a full test was {longest}."),
    ];
    let is_other = |run: &Run, role: Role| role.is_production() && !run.counted;
    let outside = evidence.left_out.iter().filter(|record| record.why == Omission::OutsideThePeriod).count();
    let cautions = [
        (
            "Tests that do not record which version they tested, and are taken for production",
            runs(&|run, role| run.counted && role == Role::Unknown),
        ),
        ("Records that contradict themselves or each other, and may have been edited", runs(&|run, _| run.suspect)),
        (
            "Failed tests of another sandbox, which are among the exceptions too",
            runs(&|run, role| is_other(run, role) && run.failed),
        ),
        ("Records from outside the period, which are listed and not counted", outside),
    ];
    sentences.extend(cautions.iter().filter(|it| it.1 > 0).map(|(what, number)| format!("{what}: {number}.")));
    sentences
}

fn exceptions(scope: &Scope) -> Vec<Block> {
    let mut groups = groups(scope);
    if groups.is_empty() {
        return vec![Block::Paragraph(own("No test of the production version showed a failure."))];
    }
    groups.sort_by_key(|group| group[0].next_passed.is_some());
    let row = |group: &Vec<&Episode>| {
        let first = group[0];
        let passed =
            first.next_passed.as_deref().map_or(vec![Span::Mark("Not yet", Tone::Bad)], |time| text(day(time)));
        vec![own(first.requirement), text(day(&first.first_seen)), passed, response(first)]
    };
    let rows = groups.iter().take(MOST_EXCEPTIONS).map(row).collect();
    let more = groups.len().checked_sub(MOST_EXCEPTIONS).filter(|more| *more > 0);
    let more = more
        .map(|more| Block::Paragraph(text(format!("The section Exceptions in production has these and {more} more."))));
    let headings = &["What did not hold", "First seen", "Next passed", "The company's response"];
    [Block::Table("episodes", headings, rows)].into_iter().chain(more).collect()
}

fn changes(scope: &Scope) -> Option<String> {
    let tested = scope.roles.iter().filter(|role| **role == Role::Change).count();
    let kept_out = scope.failed_changes.iter().filter(|change| change.kept_out_in.is_some()).count();
    let (failed, tested) = (scope.failed_changes.len(), Some(tested).filter(|tested| *tested > 0)?);
    let mut sentences =
        format!("Proposed changes were tested {} before release, and {failed} failed.", count(tested, "time"));
    if kept_out > 0 {
        sentences += &format!(
            " For {kept_out} of those, the next test of production shows that the fault stayed out. That is the control at work, and no exception."
        );
    }
    if failed > kept_out {
        sentences +=
            &format!(" For {}, no later test of production shows that the fault stayed out.", failed - kept_out);
    }
    Some(sentences)
}
