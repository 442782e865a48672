//! `report.html`: the blocks as one page that hides nothing, so that it prints whole.

use maud::{Markup, html};

use super::document::{Block, Span};
use crate::inert;
use crate::markup::html::{banner, label, page, table};

const STYLE: &str = include_str!("evidence.css");
const UNSIGNED_STYLE: &str = "@page { @bottom-left { content: \"sandproof evidence, UNSIGNED\"; } }\n";

pub(super) fn render(title: &str, is_signed: bool, blocks: &[Block]) -> String {
    let style = [STYLE, if is_signed { "" } else { UNSIGNED_STYLE }].concat();
    page(title, &style, &html! { @for each in blocks { (block(each)) } })
}

fn block(block: &Block) -> Markup {
    match block {
        Block::Banner(title, tone, sentence) => banner(title, *tone, sentence),
        Block::PageBreak => html! { hr.page-break; "\n" },
        Block::Heading(words) => html! { h2 { (words) } "\n" },
        Block::Subheading(words) => html! { h3 { (spans(words)) } "\n" },
        Block::Paragraph(words) => html! { p { (spans(words)) } "\n" },
        Block::List(items) => html! { ul { @for item in items { li { (spans(item)) } } } "\n" },
        Block::Facts(facts) => {
            html! { dl { @for (label, words) in facts { dt { (label) } dd { (spans(words)) } } } "\n" }
        }
        Block::Table(name, headings, rows) => {
            table(name, headings, rows.iter().map(|row| html! { @for cell in row { td { (spans(cell)) } } }))
        }
    }
}

fn spans(spans: &[Span]) -> Markup {
    let span = |span: &Span| match span {
        Span::Own(words) => html! { (words) },
        Span::Text(words) => html! { (inert(words)) },
        Span::Mark(word, tone) => label(word, *tone),
        Span::Address(address) if is_plain_address(address) => html! { a href=(address) { code { (address) } } },
        Span::Code(words) | Span::Address(words) => html! { code { (inert(words)) } },
        Span::Break => html! { br; },
    };
    html! { @for each in spans { (span(each)) } }
}

fn is_plain_address(address: &str) -> bool {
    address.starts_with("https://") && address.chars().all(|c| c.is_ascii_alphanumeric() || "/:.-_%".contains(c))
}
