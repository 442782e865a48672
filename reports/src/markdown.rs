//! `summary.md`: the verdict, the table by promise and the findings, small enough for a GitHub job summary.

use crate::outline::{self, COLUMNS, Conclusion, Detail, Entry};
use crate::{RunRecord, inert};

/// GitHub drops a summary of over 1 MiB whole. This leaves room for the closing note.
const MOST_BYTES: usize = 1_000_000;
/// So that a flood of failures leaves room for the sections after it.
const MOST_SECTION_BYTES: usize = 200_000;
const MOST_LINES: usize = 20;
const MOST_CHARS: usize = 1_000;

pub(crate) fn render(record: &RunRecord) -> String {
    let Conclusion { word, sentence, .. } = Conclusion::of(record);
    let mut page = format!("## sandproof: {word}\n\nVerdict: {}\n\n", code(&sentence));
    page.extend(outline::facts(record).iter().map(|fact| detail(fact, "")));

    page += &format!("\n| Promise | status | {} |\n|---|---|{}\n", COLUMNS.join(" | "), "--:|".repeat(COLUMNS.len()));
    let rows = outline::promise_rows(record).into_iter().map(|row| {
        let counts = row.counts.map(|n| n.to_string()).join(" | ");
        format!("| {} | {} | {counts} |\n", cell(row.id), row.status)
    });
    push_while_room(&mut page, rows);

    if let Some([headings, rows @ ..]) = outline::budget_table(record).as_deref() {
        page += &format!("\n### {}\n\n| {} |\n|---|--:|--:|--:|\n", outline::BUDGET_TITLE, headings.join(" | "));
        let rows = rows.iter().map(|[class, figures @ ..]| format!("| {} | {} |\n", cell(class), figures.join(" | ")));
        push_while_room(&mut page, rows);
    }

    for section in outline::sections(record) {
        page += &format!("\n### {}\n\n", section.title);
        push_while_room(&mut page, section.entries.iter().map(entry));
    }
    page
}

fn push_while_room(page: &mut String, items: impl ExactSizeIterator<Item = String>) {
    let limit = MOST_BYTES.min(page.len() + MOST_SECTION_BYTES);
    let all = items.len();
    for (shown, item) in items.enumerate() {
        if page.len() + item.len() > limit {
            *page +=
                &format!("\n{} more are left out here. `report.html` and `run.json` have them all.\n", all - shown);
            return;
        }
        *page += &item;
    }
}

fn entry(entry: &Entry) -> String {
    let details: String = entry.details.iter().map(|each| detail(each, "  ")).collect();
    format!("- **{}** {}\n{details}", entry.label, code(&entry.text))
}

fn detail(Detail { label, lines }: &Detail, indent: &str) -> String {
    // Each line begins with its key, so none can close the fence.
    if *label == outline::TO_PASTE {
        let keys: String = lines.iter().map(|line| format!("{indent}{}\n", inert(line))).collect();
        return format!("\n{indent}```toml\n{keys}{indent}```\n");
    }
    if let [line] = &lines[..] {
        return format!("{indent}- {label}: {}\n", code(line));
    }
    let mut list = format!("{indent}- {label}:\n");
    list.extend(lines.iter().take(MOST_LINES).map(|line| format!("{indent}  - {}\n", code(line))));
    if lines.len() > MOST_LINES {
        list += &format!("{indent}  - and {} more\n", lines.len() - MOST_LINES);
    }
    list
}

/// A bar ends a cell even inside code, and renderers differ on a backslash before one.
fn cell(text: &str) -> String {
    code(&text.replace('|', "\\u{7c}"))
}

/// Text as a code span. Escaping would not do: GitHub links addresses and @names in text however it was escaped.
fn code(text: &str) -> String {
    let mut line = inert(text);
    if let Some((cut, _)) = line.char_indices().nth(MOST_CHARS) {
        line.replace_range(cut.., "…");
    }
    let longest_run = line.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let pad = if longest_run > 0 || line.is_empty() { " " } else { "" };
    format!("{fence}{pad}{line}{pad}{fence}")
}
