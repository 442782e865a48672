//! `report.html`: one page with no script and no outside resource, which leads with the verdict.

mod results;
mod soak;

use crate::RunRecord;
use crate::markup::html::{anchor, banner, class, details, entry, escape, page, table};
use crate::outline::{self, COLUMNS, Conclusion, PromiseRow, Section};

const STYLE: &str = include_str!("report.css");

pub(crate) fn render(record: &RunRecord) -> String {
    let Conclusion { word, tone, sentence } = Conclusion::of(record);
    let sections = outline::sections(record);
    let results = results::Listing::of(record);
    let body = [
        banner(word, tone, &sentence),
        details(&outline::facts(record)),
        contents(&sections),
        promises(record),
        budget(record),
        sections.iter().map(|it| section(it) + &plots(record, it)).collect(),
        results.html(),
    ];
    page(&format!("{word}: {}", record.sandbox.name), &[STYLE, soak::STYLE, &results.style()].concat(), &body.concat())
}

fn contents(sections: &[Section]) -> String {
    let links = sections.iter().map(|section| {
        let short = section.title.split(" (").next().unwrap_or_default();
        format!("<a href=\"#section.{}\">{short}</a>", anchor(section.title))
    });
    format!("\n<nav>{}<a href=\"#results\">Every result</a></nav>\n", links.collect::<String>())
}

fn promises(record: &RunRecord) -> String {
    let rows: String = outline::promise_rows(record).iter().map(row).collect();
    format!("<h2>Promises</h2>\n{}", table("counts", &[&["Promise", "status"][..], &COLUMNS].concat(), &rows))
}

fn row(row: &PromiseRow) -> String {
    let id = escape(row.id);
    let name = if row.counts == [0; 5] { id } else { format!("<a href=\"#promise.{}\">{id}</a>", anchor(row.id)) };
    let counts =
        row.counts.map(|n| if n == 0 { "<td class=\"neutral\">–</td>".into() } else { format!("<td>{n}</td>") });
    format!("<tr><td>{name}</td><td class=\"{}\">{}</td>{}</tr>\n", class(row.tone), row.status, counts.concat())
}

fn budget(record: &RunRecord) -> String {
    let budget = outline::budget_table(record);
    let Some([headings, rows @ ..]) = budget.as_deref() else { return String::new() };
    let cells = |row: &[String; 4]| row.each_ref().map(|cell| format!("<td>{}</td>", escape(cell))).concat();
    let rows: String = rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect();
    format!("<h2>{}</h2>\n{}", outline::BUDGET_TITLE, table("figures", headings, &rows))
}

fn plots(record: &RunRecord, section: &Section) -> String {
    record.soak.as_ref().filter(|_| section.title == outline::SOAK_TITLE).map(soak::html).unwrap_or_default()
}

fn section(Section { title, entries }: &Section) -> String {
    format!("<h2 id=\"section.{}\">{title}</h2>\n{}", anchor(title), entries.iter().map(entry).collect::<String>())
}
