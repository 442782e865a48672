//! What a cell opens to: the cases of its promise in every run, each with its source and evidence.
//!
//! A case stands once for all runs, and runs with the same evidence share it, which keeps the page small.

use crate::compare::Comparison;
use crate::compare::row::{Case, Row};
use crate::markup::html::{anchor, class, details, escape, label};
use crate::outline::{self, Detail, Standing};
use crate::{TestResult, Verdict};

/// For each column, what happens when one of its cells is the target: its cases that did not pass come first.
pub(super) fn style(columns: usize) -> String {
    let rules = (0..columns).map(|n| {
        let (open, mark) =
            (format!(".promise:has(.at{n}:target)"), format!(":is(summary, .names) > :nth-child({})", n + 2));
        format!(
            "{open} .of{n} {{ display: flex; }}\n{open} .f{n} {{ order: -2; }}\n{open} .u{n} {{ order: -1; }}\n\
             {open} {mark} {{ display: block; background: var(--chosen); font-weight: bold; }}\n"
        )
    });
    rules.collect()
}

pub(super) fn panel(comparison: &Comparison<'_>, row: &Row<'_>) -> String {
    let (columns, id) = (&comparison.columns, format!("promise.{}", anchor(row.promise)));
    let targets = (0..columns.len()).map(|place| format!("<a class=\"at at{place}\" id=\"{id}.{place}\"></a>"));
    let meaning = comparison.reference.promises.iter().find(|(promise, _)| *promise == row.promise);
    let accounts = columns.iter().zip(&row.cells).enumerate().map(|(place, (column, cell))| {
        let (name, words) = (escape(&column.label), label(&cell.words(), cell.tone()));
        format!(
            "<p class=\"account of{place}\"><strong>{name}</strong> {words} <span>{}</span></p>\n",
            escape(&cell.account())
        )
    });
    format!(
        "<section class=\"promise{}\" id=\"{id}\">{}\n<h2>{} <a href=\"#matrix\">back to the matrix</a></h2>\n{}{}\
         <div class=\"cases\"><div class=\"names\"><span>case</span>{}</div>\n{}</div></section>\n",
        if row.differs() { "" } else { " agreed" },
        targets.collect::<String>(),
        escape(row.promise),
        meaning.map(|(_, when)| format!("<p>It holds when {}.</p>\n", escape(when))).unwrap_or_default(),
        accounts.collect::<String>(),
        columns.iter().map(|column| format!("<i>{}</i>", escape(&column.label))).collect::<String>(),
        row.cases.iter().map(|each| case(comparison, row.promise, each)).collect::<String>(),
    )
}

fn case(comparison: &Comparison<'_>, promise: &str, case: &Case<'_>) -> String {
    let mut classes = if case.differs() { "case" } else { "case same" }.to_owned();
    let mut marks = String::new();
    for (place, result) in case.results.iter().enumerate() {
        let Some(result) = result else {
            marks += "<i>not run</i>";
            continue;
        };
        let standing = Standing::of(result);
        let word = if standing == Standing::Fail { standing.label().into() } else { standing.label().to_lowercase() };
        marks += &format!("<i class=\"{}\">{word}</i>", class(standing.tone()));
        if result.verdict == Verdict::Fail {
            classes += &format!(" f{place}");
        } else if result.verdict == Verdict::Error || result.gap.is_some() {
            classes += &format!(" u{place}");
        }
    }
    let name = case.id.strip_prefix(promise).and_then(|rest| rest.strip_prefix('/')).unwrap_or(case.id);
    format!(
        "<details class=\"{classes}\"><summary><span>{}</span>{marks}</summary><div>{}{}</div></details>\n",
        escape(name),
        evidence(comparison, case),
        source(comparison, case)
    )
}

/// Runs in which a case went the same way.
struct Group<'a> {
    standing: Standing,
    facts: Vec<Detail>,
    names: Vec<&'a str>,
    reruns: Vec<String>,
}

fn evidence(comparison: &Comparison<'_>, case: &Case<'_>) -> String {
    let mut groups: Vec<Group<'_>> = Vec::new();
    for (column, result) in comparison.columns.iter().zip(&case.results) {
        let Some(result) = result else { continue };
        let has_source = column.record.corpus.digest == comparison.reference.digest
            && comparison.reference.sources.contains_key(case.id);
        let (standing, facts) = (Standing::of(result), facts(result, has_source));
        let place = groups.iter().position(|group| group.standing == standing && group.facts == facts);
        let place = place.unwrap_or_else(|| {
            groups.push(Group { standing, facts, names: Vec::new(), reruns: Vec::new() });
            groups.len() - 1
        });
        groups[place].names.push(&column.label);
        if result.verdict == Verdict::Fail && !groups[place].reruns.contains(&result.rerun) {
            groups[place].reruns.push(result.rerun.clone());
        }
    }
    groups.sort_by_key(|group| group.standing == Standing::Pass);
    let groups = groups.into_iter().map(|Group { standing, mut facts, names, reruns }| {
        facts.extend(Detail::list([("rerun", reruns)]));
        format!("<p>{} {}</p>{}", label(standing.label(), standing.tone()), escape(&names.join(", ")), details(&facts))
    });
    groups.collect()
}

/// What the record holds about a result, less what the case's source, or the result's one line of evidence, says too.
fn facts(result: &TestResult, has_source: bool) -> Vec<Detail> {
    let is_repeat = |detail: &Detail| match detail.label {
        "checks" | "tried" | "fix" => has_source,
        "reason" => detail.lines.first() == result.evidence.first(),
        "rerun" => true,
        _ => false,
    };
    outline::details(result).into_iter().filter(|detail| !is_repeat(detail)).collect()
}

/// The text is this program's. A run is known to have used the same only if the digests of their corpora agree.
fn source(comparison: &Comparison<'_>, case: &Case<'_>) -> String {
    let Some(text) = comparison.reference.sources.get(case.id) else {
        return "<p><small>No source: the sandproof that made this page has no case of this id.</small></p>".into();
    };
    let ran = comparison.columns.iter().zip(&case.results).filter(|(_, result)| result.is_some());
    let foreign = ran.filter(|(column, _)| column.record.corpus.digest != comparison.reference.digest);
    let names: Vec<_> = foreign.map(|(column, _)| column.label.as_str()).collect();
    let caveat = if names.is_empty() {
        "<small>Source, as it was run</small>".to_owned()
    } else {
        let names = escape(&names.join(", "));
        format!("<b class=\"doubtful\">This source may not be what was run:</b> the corpus was another for {names}.")
    };
    format!("<p>{caveat}</p><pre>{}</pre>", text.lines().map(escape).collect::<Vec<_>>().join("\n"))
}
