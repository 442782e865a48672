//! `report.md`: the blocks as Markdown, for tools that take no HTML.

use super::document::{Block, Span};
use crate::markup::markdown::cell;

pub(super) fn render(blocks: &[Block]) -> String {
    blocks.iter().map(block).collect::<Vec<_>>().join("\n")
}

fn block(block: &Block) -> String {
    match block {
        Block::Banner(title, _, sentence) => format!("# {}\n\n**{}**\n", text(title), text(sentence)),
        Block::PageBreak => "---\n".to_owned(),
        Block::Heading(words) => format!("## {words}\n"),
        Block::Subheading(words) => format!("### {}\n", spans(words)),
        Block::Paragraph(words) => format!("{}\n", spans(words)),
        Block::List(items) => items.iter().map(|item| format!("- {}\n", spans(item))).collect(),
        Block::Facts(facts) => facts.iter().map(|(label, words)| format!("- {label}: {}\n", spans(words))).collect(),
        Block::Table(_, headings, rows) => {
            let row = |row: &Vec<Vec<Span>>| {
                format!("|{}\n", row.iter().map(|it| format!(" {} |", spans(it))).collect::<String>())
            };
            let rows: String = rows.iter().map(row).collect();
            format!("| {} |\n|{}\n{rows}", headings.join(" | "), "---|".repeat(headings.len()))
        }
    }
}

fn spans(spans: &[Span]) -> String {
    let span = |span: &Span| match span {
        Span::Own(words) => (*words).to_owned(),
        Span::Text(words) => text(words),
        Span::Code(words) | Span::Address(words) => cell(words),
        Span::Mark(word, _) => format!("**{word}**"),
        Span::Break => "<br>".to_owned(),
    };
    spans.iter().map(span).collect()
}

/// Plain words stay readable. Anything that could begin a list or become markup, a link or a mention is a code span.
fn text(words: &str) -> String {
    let is_plain = |word: &str| {
        let stem = word.trim_end_matches([',', ';', ')']);
        let stem = stem.strip_suffix(['.', ':']).unwrap_or(stem);
        stem.chars().all(|c| c.is_ascii_alphanumeric() || "-–'(),".contains(c))
    };
    let first = words.split(' ').next().unwrap_or_default();
    let is_marker = first.starts_with(|c: char| c.is_ascii_digit()) && first.ends_with(['.', ')']);
    let begins_well = first.starts_with(|c: char| c.is_ascii_alphanumeric()) && !is_marker;
    if words.is_empty() || (begins_well && words.split(' ').all(is_plain)) { words.to_owned() } else { cell(words) }
}
