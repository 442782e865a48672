//! `report.html`: one page with no script and no outside resource, which leads with the verdict.

use std::collections::BTreeMap;

use crate::outline::{self, COLUMNS, Conclusion, Detail, Entry, PromiseRow, Standing, Tone};
use crate::{RunRecord, TestResult, inert};

const STYLE: &str = include_str!("report.css");
/// A second line of defence: were any text to escape, it could still run nothing and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

pub(crate) fn render(record: &RunRecord) -> String {
    let Conclusion { word, tone, sentence } = Conclusion::of(record);
    let sections = outline::sections(record).into_iter().map(|section| {
        format!("<h2>{}</h2>\n{}", section.title, section.entries.iter().map(entry).collect::<String>())
    });
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{word}: {sandbox} · sandproof</title>
<style>
{STYLE}</style>
</head>
<body>
<header class="{tone}"><h1>{word}</h1><p>{sentence}</p></header>
{facts}
<h2>Promises</h2>
<table>
<tr><th>Promise</th><th>status</th>{headings}</tr>
{rows}</table>
{budget}{sections}<h2>Every result</h2>
{results}</body>
</html>
"#,
        sandbox = escape(&record.sandbox.name),
        tone = class(tone),
        sentence = escape(&sentence),
        facts = details(&outline::facts(record)),
        headings = COLUMNS.map(|heading| format!("<th>{heading}</th>")).concat(),
        rows = outline::promise_rows(record).iter().map(row).collect::<String>(),
        budget = budget(record),
        sections = sections.collect::<String>(),
        results = results(record),
    )
}

fn row(row: &PromiseRow) -> String {
    let id = escape(row.id);
    let name = if row.counts == [0; 5] { id } else { format!("<a href=\"#{id}\">{id}</a>") };
    let counts = row.counts.map(|n| format!("<td>{n}</td>")).concat();
    format!("<tr><td>{name}</td><td class=\"{}\">{}</td>{counts}</tr>\n", class(row.tone), row.status)
}

fn budget(record: &RunRecord) -> String {
    let Some(table) = outline::budget_table(record) else { return String::new() };
    let rows = table.iter().enumerate().map(|(index, row)| {
        let tag = if index == 0 { "th" } else { "td" };
        format!("<tr>{}</tr>\n", row.each_ref().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).concat())
    });
    format!("<h2>{}</h2>\n<table>\n{}</table>\n", outline::BUDGET_TITLE, rows.collect::<String>())
}

fn entry(entry: &Entry) -> String {
    let label = label(entry.label, entry.tone);
    format!("<div class=\"entry\"><p>{label} {}</p>{}</div>\n", escape(&entry.text), details(&entry.details))
}

fn results(record: &RunRecord) -> String {
    let mut by_promise: BTreeMap<&str, String> = BTreeMap::new();
    for each in &record.results {
        *by_promise.entry(&each.promise).or_default() += &result(each);
    }
    let lists = by_promise.into_iter().map(|(promise, list)| {
        let claim = if outline::is_claimed(record, promise) { "" } else { " (not claimed)" };
        format!("<h3 id=\"{id}\">{id}{claim}</h3>\n{list}", id = escape(promise))
    });
    lists.collect()
}

fn result(result: &TestResult) -> String {
    let standing = Standing::of(result);
    format!(
        "<details><summary>{} {} <small>{}</small></summary>{}</details>\n",
        label(standing.label(), standing.tone()),
        escape(&result.id),
        outline::seconds(result.duration_ms),
        details(&outline::details(result))
    )
}

fn details(details: &[Detail]) -> String {
    let terms = details.iter().map(|Detail { label, lines }| {
        format!("<dt>{label}</dt>{}", lines.iter().map(|line| format!("<dd>{}</dd>", escape(line))).collect::<String>())
    });
    if details.is_empty() { String::new() } else { format!("<dl>{}</dl>", terms.collect::<String>()) }
}

fn label(word: &str, tone: Tone) -> String {
    format!("<b class=\"{}\">{word}</b>", class(tone))
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Doubtful => "doubtful",
        Tone::Neutral => "neutral",
    }
}

/// Safe between tags and in an attribute within double quotes.
fn escape(text: &str) -> String {
    inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
