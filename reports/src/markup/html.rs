//! Escaping, and the frame and small parts that every HTML page shares.

use crate::inert;
use crate::outline::{Detail, Entry, Tone};

const STYLE: &str = include_str!("page.css");
/// A second line of defence: were any text to escape, it could still run nothing and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// A whole page, with no script and no outside resource.
///
/// `title` is raw text. `style` follows the shared style sheet, and must hold nothing from a record.
pub(crate) fn page(title: &str, style: &str, body: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · sandproof</title>
<style>
{STYLE}{style}</style>
</head>
<body>
{body}</body>
</html>
"#,
        title = escape(title)
    )
}

/// Safe between tags and in an attribute within double quotes.
pub(crate) fn escape(text: &str) -> String {
    inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A name for `id` and `href`. Different texts get different names, and none has a full stop.
pub(crate) fn anchor(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
    text.chars().map(|c| if plain(c) { c.to_string() } else { format!("_{:x}_", u32::from(c)) }).collect()
}

/// The box that leads a page. Both texts are raw.
pub(crate) fn banner(word: &str, tone: Tone, sentence: &str) -> String {
    format!("<header class=\"{}\"><h1>{}</h1><p>{}</p></header>\n", class(tone), escape(word), escape(sentence))
}

/// A table that scrolls sideways on a narrow screen. `headings` are raw text, and `rows` are `tr` elements.
pub(crate) fn table(class: &str, headings: &[impl AsRef<str>], rows: &str) -> String {
    let headings: String = headings.iter().map(|heading| format!("<th>{}</th>", escape(heading.as_ref()))).collect();
    format!("<div class=\"wide\"><table class=\"{class}\">\n<thead><tr>{headings}</tr></thead>\n{rows}</table></div>\n")
}

pub(crate) fn entry(entry: &Entry) -> String {
    let label = label(entry.label, entry.tone);
    let text = escape(&entry.text);
    format!("<div class=\"entry\"><p>{label} <span>{text}</span></p>{}</div>\n", details(&entry.details))
}

pub(crate) fn details(details: &[Detail]) -> String {
    let terms = details.iter().map(|Detail { label, lines }| {
        format!("<dt>{label}</dt>{}", lines.iter().map(|line| format!("<dd>{}</dd>", escape(line))).collect::<String>())
    });
    if details.is_empty() { String::new() } else { format!("<dl>{}</dl>", terms.collect::<String>()) }
}

pub(crate) fn label(word: &str, tone: Tone) -> String {
    format!("<b class=\"{}\">{}</b>", class(tone), escape(word))
}

pub(crate) fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Doubtful => "doubtful",
        Tone::Neutral => "neutral",
    }
}
