//! `report.html`: one page with no script and no outside resource, which leads with the verdict.

mod results;
mod soak;

use maud::{Markup, html};

use crate::markup::html::{anchor, banner, class, details, entry, page, table};
use crate::outline::{self, COLUMNS, Conclusion, PromiseRow};
use crate::{RunRecord, inert};

const STYLE: &str = include_str!("report.css");

pub(crate) fn render(record: &RunRecord) -> String {
    let Conclusion { word, tone, sentence } = Conclusion::of(record);
    let sections = outline::sections(record);
    let results = results::Listing::of(record);
    let body = html! {
        (banner(word, tone, &sentence))
        (details(&outline::facts(record))) "\n"
        nav {
            @for section in &sections {
                a href={ "#section." (anchor(section.title)) } { (section.title.split(" (").next().unwrap_or_default()) }
            }
            a href="#results" { "Every result" }
        } "\n"
        h2 { "Promises" } "\n"
        (table("counts", &[&["Promise", "status"][..], &COLUMNS].concat(), outline::promise_rows(record).iter().map(row)))
        @if let Some([headings, rows @ ..]) = outline::budget_table(record).as_deref() {
            h2 { (outline::BUDGET_TITLE) } "\n"
            (table("figures", headings, rows.iter().map(|row| html! { @for cell in row { td { (inert(cell)) } } })))
        }
        @for section in &sections {
            h2 id={ "section." (anchor(section.title)) } { (section.title) } "\n"
            @for each in &section.entries { (entry(each)) }
            @if let Some(soak) = record.soak.as_ref().filter(|_| section.title == outline::SOAK_TITLE) { (soak::html(soak)) }
        }
        (results.html())
    };
    page(&format!("{word}: {}", record.sandbox.name), &[STYLE, soak::STYLE, &results.style()].concat(), &body)
}

fn row(row: &PromiseRow) -> Markup {
    let id = inert(row.id);
    html! {
        td { @if row.counts == [0; 5] { (id) } @else { a href={ "#promise." (anchor(row.id)) } { (id) } } }
        td class=(class(row.tone)) { (row.status) }
        @for count in row.counts { @if count == 0 { td.neutral { "–" } } @else { td { (count) } } }
    }
}
