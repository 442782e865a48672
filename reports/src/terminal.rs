//! Text for a terminal or a CI log. Colours are always on: the caller strips them where they are not wanted.

use anstyle::{AnsiColor, Style};

use crate::outline::{self, COLUMNS, Conclusion, Detail, Entry, Standing, Tone};
use crate::{RunRecord, TestResult, inert};

/// The width of the right-aligned word that leads a line.
const MARGIN: usize = 12;
/// How many lines are shown under one label. The files under `--out` have them all.
const MOST_LINES: usize = 12;
/// The lines of a summary that is short enough to be shown whole, below the few lines of a run's progress.
const SHORT: usize = 40;
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();

/// One result as one line, with no newline at its end.
pub fn result_line(result: &TestResult) -> String {
    let standing = Standing::of(result);
    let time = format!("{}.{:03}s", result.duration_ms / 1000, result.duration_ms % 1000);
    let mut text = result.id.clone();
    let reason = outline::reason(result);
    if (standing != Standing::Pass || result.known.is_some() || result.escape) && !reason.is_empty() {
        text = format!("{text}: {reason}");
    }
    format!("{} [{time:>9}] {}", lead(standing.label(), standing.tone()), inert(&text))
}

/// The end of a run's output. The last line is the verdict, and every line ends in a newline.
pub fn summary(record: &RunRecord) -> String {
    let mut lines = vec!["─".repeat(MARGIN)];
    for section in outline::sections(record) {
        push_section(&mut lines, section.title, &section.entries);
    }
    push_budget(&mut lines, record);
    close(lines, record, &[])
}

/// The [`summary`] if that is short. Otherwise whatever gates, and the rest in a bounded number of lines.
pub fn brief(record: &RunRecord) -> String {
    let whole = summary(record);
    if whole.lines().count() <= SHORT {
        return whole;
    }
    let mut lines = vec!["─".repeat(MARGIN)];
    for section in outline::gating_sections(record) {
        push_section(&mut lines, section.title, &section.entries);
    }
    let mut asides = outline::asides(record);
    asides.extend(Detail::list([("more", vec!["--verbose, or `sandproof report` on what --out wrote".to_owned()])]));
    close(lines, record, &asides)
}

/// Adds the table, the `asides`, the totals and the verdict.
fn close(mut lines: Vec<String>, record: &RunRecord, asides: &[Detail]) -> String {
    push_table(&mut lines, record);
    asides.iter().for_each(|aside| push_detail(&mut lines, aside));
    for fact in outline::facts(record)
        .iter()
        .filter(|fact| ["sandbox", "results", "unmeasured", "filters"].contains(&fact.label))
    {
        push_detail(&mut lines, fact);
    }
    let Conclusion { word, tone, sentence } = Conclusion::of(record);
    lines.push(format!("{} {}", lead(word, tone), inert(&sentence)));
    lines.join("\n") + "\n"
}

pub(crate) fn push_section(lines: &mut Vec<String>, title: &str, entries: &[Entry]) {
    lines.push(format!("{BOLD}{title}{BOLD:#}"));
    for (index, entry) in entries.iter().enumerate() {
        if index > 0 && entry.details.len() > 1 {
            lines.push(String::new());
        }
        lines.push(format!("{} {}", lead(entry.label, entry.tone), inert(&entry.text)));
        entry.details.iter().for_each(|detail| push_detail(lines, detail));
    }
    lines.push(String::new());
}

fn push_detail(lines: &mut Vec<String>, detail: &Detail) {
    if detail.label == outline::TO_PASTE {
        return lines.extend(detail.lines.iter().map(|line| format!("{:MARGIN$} {}", "", inert(line))));
    }
    for (index, line) in detail.lines.iter().take(MOST_LINES).enumerate() {
        let label = if index == 0 { detail.label } else { "|" };
        lines.push(format!("{DIM}{label:>MARGIN$}{DIM:#} {}", inert(line)));
    }
    if detail.lines.len() > MOST_LINES {
        lines.push(format!("{DIM}{:>MARGIN$} and {} more{DIM:#}", "|", detail.lines.len() - MOST_LINES));
    }
}

fn push_budget(lines: &mut Vec<String>, record: &RunRecord) {
    let Some(table) = outline::budget_table(record) else { return };
    let width = table.iter().map(|[class, ..]| inert(class).chars().count()).fold(0, usize::max).min(60);
    lines.push(format!("{BOLD}{}{BOLD:#}", outline::BUDGET_TITLE));
    for [class, tools, calls, time] in &table {
        lines.push(format!("{:width$}{tools:>7}{calls:>7}{time:>14}", inert(class)));
    }
    lines.push(String::new());
}

fn push_table(lines: &mut Vec<String>, record: &RunRecord) {
    let rows = outline::promise_rows(record);
    if rows.is_empty() {
        return;
    }
    let ids = rows.iter().map(|row| inert(row.id).chars().count()).fold("Promise".len(), usize::max).min(60);
    let statuses = rows.iter().map(|row| row.status.len()).fold("status".len(), usize::max);
    let headings = COLUMNS.map(|heading| format!("{heading:>7}")).concat();
    lines.push(format!("{BOLD}{:ids$}  {:statuses$}{headings}{BOLD:#}", "Promise", "status"));
    for row in rows {
        let style = style(row.tone);
        let counts = row.counts.map(|n| if n == 0 { format!("{:>7}", "-") } else { format!("{n:>7}") }).concat();
        lines.push(format!("{:ids$}  {style}{:statuses$}{style:#}{counts}", inert(row.id), row.status));
    }
    lines.push(String::new());
}

pub(crate) fn lead(word: &str, tone: Tone) -> String {
    let style = style(tone).bold();
    format!("{style}{word:>MARGIN$}{style:#}")
}

pub(crate) fn style(tone: Tone) -> Style {
    match tone {
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
        Tone::Doubtful => AnsiColor::Yellow.on_default(),
        Tone::Neutral => Style::new(),
    }
}
