//! A comparison as Markdown: a whole page that fits a job summary, and the matrix alone.

use super::Comparison;
use super::cell::{Cell, LEGEND};
use super::column::Column;
use super::row::varies;
use crate::Status;
use crate::markup::markdown::{cell, code, detail, entry, push_while_room};
use crate::outline::{self, Conclusion, Detail, Entry, Tone};

const THE_REST: &str = "`compare.html` has them all.";
const SYMBOLS: &str = "✓ held · **✗ N** broken, by N cases · ◐ partial: nothing failed, but a part was not measured · \
                       ? not measured · in brackets: not claimed";
const OVERVIEW_PROMISES: usize = 4;

pub(super) fn page(comparison: &Comparison<'_>) -> String {
    let mut page = match &comparison.changes {
        Some(changes) => {
            let Conclusion { word, sentence, .. } = &changes.conclusion;
            format!("## sandproof compare: {word}\n\n{sentence}\n\n")
        }
        None => "## sandproof compare\n\n".to_owned(),
    };
    page += &matrix(comparison, |cell| emphasised(cell, &cell.words()) + "<br><sub>" + &cell.figure() + "</sub>");
    page += "\n";
    page.extend(LEGEND.map(|(symbol, words, meaning)| format!("- {symbol} **{words}**: {meaning}\n")));
    page += &notes(comparison);
    for section in comparison.changes.iter().flat_map(|changes| &changes.sections) {
        page += &format!("\n### {}\n\n", section.title);
        push_while_room(&mut page, section.entries.iter().map(entry), THE_REST);
    }
    let short = shortfalls(comparison);
    if !short.is_empty() {
        page += "\n### Claimed, and not shown to hold\n\n";
        push_while_room(&mut page, short.iter().map(entry), THE_REST);
    }
    page
}

pub(super) fn compact(comparison: &Comparison<'_>) -> String {
    format!("{}\n{SYMBOLS}\n{}", matrix(comparison, symbol), notes(comparison))
}

/// One row for each run: the first promises of the matrix, and whichever others it claims and breaks.
pub(super) fn overview(comparison: &Comparison<'_>) -> String {
    let (first, others) = comparison.rows.split_at(comparison.rows.len().min(OVERVIEW_PROMISES));
    let heads: String = first.iter().map(|row| format!(" {} |", cell(row.promise))).collect();
    let mut table = format!("| Sandbox | Version | Cases |{heads} Other broken claims |\n");
    table += &format!("|---|---|--:|{}---|\n", ":-:|".repeat(first.len()));
    for (place, column) in comparison.columns.iter().enumerate() {
        let record = column.record;
        let cases = match record.results.len() {
            _ if record.corpus.digest != comparison.columns[0].record.corpus.digest => {
                format!("corpus {}", cell(&record.corpus.version))
            }
            run if run < record.corpus.cases => format!("{run} of {}", record.corpus.cases),
            _ => "all".to_owned(),
        };
        let symbols: String = first.iter().map(|row| format!(" {} |", symbol(&row.cells[place]))).collect();
        let broken = others.iter().filter(|row| row.cells[place].tone() == Tone::Bad);
        let broken = broken.map(|row| cell(row.promise)).collect::<Vec<_>>().join(", ");
        table += &format!("| {} | {} | {cases} |{symbols} {broken} |\n", cell(&column.label), cell(&column.version()));
    }
    format!("{table}\n{SYMBOLS}\n")
}

fn symbol(cell: &Cell<'_>) -> String {
    match cell.status {
        Status::Broken if cell.claimed => format!("**{}&nbsp;{}**", cell.sign(), cell.failures().count()),
        _ => cell.sign(),
    }
}

fn emphasised(cell: &Cell<'_>, text: &str) -> String {
    if cell.tone() == Tone::Bad { format!("**{text}**") } else { text.to_owned() }
}

fn matrix(comparison: &Comparison<'_>, text: impl Fn(&Cell<'_>) -> String) -> String {
    let columns = &comparison.columns;
    let line = |first: &str, cells: Vec<String>| format!("| {first} | {} |\n", cells.join(" | "));
    let fact = |name, fact: fn(&Column<'_>) -> String| line(name, columns.iter().map(fact).collect());
    let mut table = fact("Promise", |column| cell(&column.label)) + "|---|" + &":-:|".repeat(columns.len()) + "\n";
    let rows = comparison.shown_rows().map(|row| line(&cell(row.promise), row.cells.iter().map(&text).collect()));
    let mut facts = fact("start-up", |column| column.startup().replace(' ', "&nbsp;"));
    facts += &fact("version", |column| format!("<sub>{}</sub>", cell(&column.version())));
    push_while_room(&mut table, rows.chain([facts]).collect::<Vec<_>>().into_iter(), THE_REST);
    table
}

/// What goes wherever the matrix goes: the host and corpus if all share them, and the warnings, which else list them.
fn notes(comparison: &Comparison<'_>) -> String {
    let columns = &comparison.columns;
    let shared = |name, fact: fn(&Column<'_>) -> String| {
        let first = columns.first().filter(|_| !varies(columns.iter().map(fact)))?;
        Some(format!("{name}: {}.", code(&fact(first))))
    };
    let sentences =
        [shared("Host", |column| column.host()), shared("Corpus", |column| column.corpus()), comparison.left_out()];
    let sentences: Vec<_> = sentences.into_iter().flatten().collect();
    let mut notes = if sentences.is_empty() { String::new() } else { format!("\n{}\n", sentences.join(" ")) };
    for warning in &comparison.warnings {
        let runs = detail(&Detail { label: "in", lines: warning.lines.clone() }, "");
        notes += &format!("\n**Warning.** {}\n\n{runs}", warning.what);
    }
    notes
}

/// The claimed cells that were run and did not hold, each with the cases that broke it.
fn shortfalls(comparison: &Comparison<'_>) -> Vec<Entry> {
    let cells =
        comparison.columns.iter().enumerate().flat_map(|(place, column)| {
            comparison.shown_rows().map(move |row| (column, row.promise, &row.cells[place]))
        });
    let short = cells.filter(|(.., cell)| cell.claimed && cell.status != Status::Held && !cell.results.is_empty());
    let entries = short.map(|(column, promise, cell)| {
        let failures = cell.failures().map(|result| format!("{}: {}", result.id, outline::reason(result)));
        Entry {
            label: cell.measured(),
            tone: cell.tone(),
            text: format!("{}, {promise}: {}", column.label, cell.account()),
            details: Detail::list([("failed", failures.collect())]),
        }
    });
    entries.collect()
}
