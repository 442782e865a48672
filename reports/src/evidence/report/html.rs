//! `report.html`: the blocks as one page that hides nothing, so that it prints whole.

use super::document::{Block, Span};
use crate::markup::html::{banner, escape, label, page, table};

const STYLE: &str = include_str!("evidence.css");
const UNSIGNED_STYLE: &str = "@page { @bottom-left { content: \"sandproof evidence, UNSIGNED\"; } }\n";

pub(super) fn render(title: &str, is_signed: bool, blocks: &[Block]) -> String {
    let style = [STYLE, if is_signed { "" } else { UNSIGNED_STYLE }].concat();
    page(title, &style, &blocks.iter().map(block).collect::<String>())
}

fn block(block: &Block) -> String {
    match block {
        Block::Banner(title, tone, sentence) => banner(title, *tone, sentence),
        Block::Heading(words) => format!("<h2>{words}</h2>\n"),
        Block::Subheading(words) => format!("<h3>{}</h3>\n", spans(words)),
        Block::Paragraph(words) => format!("<p>{}</p>\n", spans(words)),
        Block::List(items) => {
            format!("<ul>{}</ul>\n", items.iter().map(|item| format!("<li>{}</li>", spans(item))).collect::<String>())
        }
        Block::Facts(facts) => {
            let terms = facts.iter().map(|(label, words)| format!("<dt>{label}</dt><dd>{}</dd>", spans(words)));
            format!("<dl>{}</dl>\n", terms.collect::<String>())
        }
        Block::Table(name, headings, rows) => {
            let cells =
                |row: &Vec<Vec<Span>>| row.iter().map(|it| format!("<td>{}</td>", spans(it))).collect::<String>();
            table(name, headings, &rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect::<String>())
        }
    }
}

fn spans(spans: &[Span]) -> String {
    let span = |span: &Span| match span {
        Span::Own(words) => escape(words),
        Span::Text(words) => escape(words),
        Span::Mark(word, tone) => label(word, *tone),
        Span::Address(address) if is_plain_address(address) => {
            format!("<a href=\"{address}\"><code>{address}</code></a>")
        }
        Span::Code(words) | Span::Address(words) => format!("<code>{}</code>", escape(words)),
        Span::Break => "<br>".to_owned(),
    };
    spans.iter().map(span).collect()
}

fn is_plain_address(address: &str) -> bool {
    address.starts_with("https://") && address.chars().all(|c| c.is_ascii_alphanumeric() || "/:.-_%".contains(c))
}
