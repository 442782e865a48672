//! The blocks of a report. Whatever a record or a mapping supplies is in a `String`, which the renderers escape.

use crate::outline::Tone;

pub(super) enum Block {
    /// The box that leads the page.
    Banner(String, Tone, String),
    PageBreak,
    Heading(&'static str),
    Subheading(Vec<Span>),
    Paragraph(Vec<Span>),
    List(Vec<Vec<Span>>),
    /// Labels and what they stand for.
    Facts(Vec<(&'static str, Vec<Span>)>),
    /// The first text names the table for the style sheet.
    Table(&'static str, &'static [&'static str], Vec<Vec<Vec<Span>>>),
}

#[derive(Clone, PartialEq)]
pub(super) enum Span {
    /// Words of the report's own, which Markdown takes as they are.
    Own(&'static str),
    Text(String),
    Code(String),
    Mark(&'static str, Tone),
    /// What claims to be a web address.
    Address(String),
    Break,
}

pub(super) fn own(words: &'static str) -> Vec<Span> {
    vec![Span::Own(words)]
}

pub(super) fn text(words: impl Into<String>) -> Vec<Span> {
    vec![Span::Text(words.into())]
}

pub(super) fn code(words: impl Into<String>) -> Vec<Span> {
    vec![Span::Code(words.into())]
}

/// Those of `lines` that are not empty, one below the other.
pub(super) fn stack(lines: impl IntoIterator<Item = Vec<Span>>) -> Vec<Span> {
    lines.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join(&Span::Break)
}

pub(super) fn codes<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Span> {
    names.into_iter().map(code).collect::<Vec<_>>().join(&Span::Own(", "))
}

/// The table, or else the sentence that it has no rows.
pub(super) fn table_or(
    none: &'static str,
    name: &'static str,
    headings: &'static [&'static str],
    rows: Vec<Vec<Vec<Span>>>,
) -> Block {
    if rows.is_empty() { Block::Paragraph(own(none)) } else { Block::Table(name, headings, rows) }
}
