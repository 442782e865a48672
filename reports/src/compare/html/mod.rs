//! `compare.html`: the matrix, in which a cell is a link that opens its cases. It needs no script.

mod cases;

use maud::{Markup, PreEscaped, html};

use super::Comparison;
use super::cell::LEGEND;
use super::column::Column;
use super::row::Row;
use crate::inert;
use crate::markup::html::{anchor, banner, class, details, entry, page};
use crate::outline::{self, Conclusion, Detail, Section};

const STYLE: &str = include_str!("compare.css");
/// A longer list of changes starts closed, so that the matrix stays in sight.
const MOST_OPEN: usize = 10;

pub(super) fn render(comparison: &Comparison<'_>) -> String {
    let Comparison { columns, rows, changes, .. } = comparison;
    let (title, lead) = match changes.as_ref().map(|changes| &changes.conclusion) {
        Some(Conclusion { word, tone, sentence }) => {
            (format!("{word}: {}", columns[0].record.sandbox.name), banner(word, *tone, sentence))
        }
        None => (
            format!("Comparison of {}", outline::count(columns.len(), "run")),
            html! { h1 { "Promises by sandbox" } "\n" },
        ),
    };
    let body = html! {
        (lead)
        div #warnings { @for warning in &comparison.warnings { (entry(&warning.entry())) } } "\n"
        @for Section { title, entries } in changes.iter().flat_map(|changes| &changes.sections) {
            details.changes open[entries.len() <= MOST_OPEN] {
                summary { (title) ": " (entries.len()) } @for each in entries { (entry(each)) }
            } "\n"
        }
        div.filters #matrix { "\n"
            label {
                input type="checkbox" id="only-differences" checked[comparison.only_differences];
                " only differences (" (rows.iter().filter(|row| row.differs()).count())
                " of " (outline::count(rows.len(), "promise")) ")"
            } "\n"
            label { input type="checkbox" id="open-all"; " list all cases" } "\n"
            small { "A cell opens to its cases, and a case to its source and evidence." }
        } "\n"
        (matrix(columns, rows))
        ul.legend { @for (symbol, words, meaning) in LEGEND { li { b { (symbol) " " (words) } ": " (meaning) } } } "\n"
        @for row in rows { (cases::panel(comparison, row)) }
        h2 { "The runs" } "\n"
        div.runs { @for column in columns { (run(column)) } } "\n"
    };
    page(&title, &(STYLE.to_owned() + &cases::style(columns.len())), &body)
}

fn matrix(columns: &[Column<'_>], rows: &[Row<'_>]) -> Markup {
    let fact = |name: &str, fact: fn(&Column<'_>) -> String| {
        html! { tr.fact { th scope="row" { (name) } @for column in columns { td { (inert(&fact(column))) } } } "\n" }
    };
    html! {
        div.wide { table.matrix { "\n"
            thead {
                tr { th scope="col" { "Promise" } @for it in columns { th scope="col" { span { (inert(&it.label)) } } } } "\n"
                (fact("version", |column| column.version()))
                (fact("start-up", |column| column.startup()))
            } "\n"
            tbody { "\n" @for each in rows { (row(each)) } (fact("host", |column| column.host())) }
        } } "\n"
    }
}

fn row(row: &Row<'_>) -> Markup {
    let target = format!("#promise.{}", anchor(row.promise));
    html! {
        tr class=[(!row.differs()).then_some("same")] {
            th scope="row" { a href=(target) { (inert(row.promise)) } }
            @for (place, cell) in row.cells.iter().enumerate() {
                td class=(class(cell.tone())) { a data-symbol=(cell.sign()) href={ (target) "." (place) } {
                    (PreEscaped(cell.words().replace(" (", "&nbsp;("))) small { (cell.figure()) }
                } }
            }
        } "\n"
    }
}

fn run(column: &Column<'_>) -> Markup {
    let mut facts = outline::facts(column.record);
    facts.extend(Detail::list([("notes", column.record.sandbox.notes.clone())]));
    html! { details { summary { (inert(&column.label)) } (details(&facts)) } "\n" }
}
