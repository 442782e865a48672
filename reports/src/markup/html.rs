//! The frame and small parts that every HTML page shares.
//!
//! maud escapes markup. Text from a record also passes [`inert`], which shows its control and invisible characters.

use maud::{Markup, PreEscaped, html};

use crate::inert;
use crate::outline::{Detail, Entry, Tone};

const STYLE: &str = include_str!("page.css");
/// A second line of defence: were any text to escape, it could still run nothing and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// A whole page, with no script and no outside resource.
///
/// `title` is raw text. `style` follows the shared style sheet, and must hold nothing from a record.
pub(crate) fn page(title: &str, style: &str, body: &Markup) -> String {
    let page = html! {
        (PreEscaped("<!doctype html>\n"))
        html lang="en" { "\n"
            head { "\n"
                meta charset="utf-8"; "\n"
                meta http-equiv="Content-Security-Policy" content=(POLICY); "\n"
                meta name="viewport" content="width=device-width, initial-scale=1"; "\n"
                title { (inert(title)) " · sandproof" } "\n"
                style { "\n" (PreEscaped(STYLE)) (PreEscaped(style)) } "\n"
            } "\n"
            body { "\n" (body) } "\n"
        } "\n"
    };
    page.into_string()
}

/// A name for `id` and `href`. Different texts get different names, and none has a full stop.
pub(crate) fn anchor(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
    text.chars().map(|c| if plain(c) { c.to_string() } else { format!("_{:x}_", u32::from(c)) }).collect()
}

/// The box that leads a page.
pub(crate) fn banner(word: &str, tone: Tone, sentence: &str) -> Markup {
    html! { header class=(class(tone)) { h1 { (inert(word)) } p { (inert(sentence)) } } "\n" }
}

/// A table that scrolls sideways on a narrow screen. Each of `rows` is the cells of one.
pub(crate) fn table(class: &str, headings: &[impl AsRef<str>], rows: impl Iterator<Item = Markup>) -> Markup {
    html! {
        div.wide { table class=(class) { "\n"
            thead { tr { @for heading in headings { th { (inert(heading.as_ref())) } } } } "\n"
            @for cells in rows { tr { (cells) } "\n" }
        } } "\n"
    }
}

pub(crate) fn entry(Entry { label: word, tone, text, details: facts }: &Entry) -> Markup {
    html! { div.entry { p { (label(word, *tone)) " " span { (inert(text)) } } (details(facts)) } "\n" }
}

pub(crate) fn details(details: &[Detail]) -> Markup {
    html! {
        @if !details.is_empty() {
            dl { @for Detail { label, lines } in details { dt { (label) } @for line in lines { dd { (inert(line)) } } } }
        }
    }
}

pub(crate) fn label(word: &str, tone: Tone) -> Markup {
    html! { b class=(class(tone)) { (inert(word)) } }
}

pub(crate) fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Doubtful => "doubtful",
        Tone::Neutral => "neutral",
    }
}
