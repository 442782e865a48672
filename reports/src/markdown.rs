//! `summary.md`: the verdict, the table by promise and the findings, small enough for a GitHub job summary.

use crate::RunRecord;
use crate::markup::markdown::{cell, code, detail, entry, push_while_room};
use crate::outline::{self, COLUMNS, Conclusion};

const THE_REST: &str = "`report.html` and `run.json` have them all.";

pub(crate) fn render(record: &RunRecord) -> String {
    let Conclusion { word, sentence, .. } = Conclusion::of(record);
    let mut page = format!("## sandproof: {word}\n\nVerdict: {}\n\n", code(&sentence));
    page.extend(outline::facts(record).iter().map(|fact| detail(fact, "")));

    page += &format!("\n| Promise | status | {} |\n|---|---|{}\n", COLUMNS.join(" | "), "--:|".repeat(COLUMNS.len()));
    let rows = outline::promise_rows(record).into_iter().map(|row| {
        let counts = row.counts.map(|n| n.to_string()).join(" | ");
        format!("| {} | {} | {counts} |\n", cell(row.id), row.status)
    });
    push_while_room(&mut page, rows, THE_REST);

    if let Some([headings, rows @ ..]) = outline::budget_table(record).as_deref() {
        page += &format!("\n### {}\n\n| {} |\n|---|--:|--:|--:|\n", outline::BUDGET_TITLE, headings.join(" | "));
        let rows = rows.iter().map(|[class, figures @ ..]| format!("| {} | {} |\n", cell(class), figures.join(" | ")));
        push_while_room(&mut page, rows, THE_REST);
    }

    for section in outline::sections(record) {
        page += &format!("\n### {}\n\n", section.title);
        push_while_room(&mut page, section.entries.iter().map(entry), THE_REST);
    }
    page
}
