//! What a cell opens to: the cases of its promise in every run, each with its source and evidence.
//!
//! A case stands once for all runs, and runs with the same evidence share it, which keeps the page small.

use maud::{Markup, html};

use crate::compare::Comparison;
use crate::compare::row::{Case, Row};
use crate::markup::html::{anchor, class, details, label};
use crate::outline::{self, Detail, Standing};
use crate::{TestResult, Verdict, inert};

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

pub(super) fn panel(comparison: &Comparison<'_>, row: &Row<'_>) -> Markup {
    let (columns, id) = (&comparison.columns, format!("promise.{}", anchor(row.promise)));
    let meaning = comparison.reference.promises.iter().find(|(promise, _)| *promise == row.promise);
    html! {
        section.promise.agreed[!row.differs()] id=(id) {
            @for place in 0..columns.len() { a class={ "at at" (place) } id={ (id) "." (place) } {} } "\n"
            h2 { (inert(row.promise)) " " a href="#matrix" { "back to the matrix" } } "\n"
            @if let Some((_, when)) = meaning { p { "It holds when " (inert(when)) "." } "\n" }
            @for (place, (column, cell)) in columns.iter().zip(&row.cells).enumerate() {
                p class={ "account of" (place) } {
                    strong { (inert(&column.label)) } " " (label(&cell.words(), cell.tone())) " "
                    span { (inert(&cell.account())) }
                } "\n"
            }
            div.cases {
                div.names { span { "case" } @for column in columns { i { (inert(&column.label)) } } } "\n"
                @for each in &row.cases { (case(comparison, row.promise, each)) }
            }
        } "\n"
    }
}

fn case(comparison: &Comparison<'_>, promise: &str, case: &Case<'_>) -> Markup {
    let orders = case.results.iter().enumerate().filter_map(|(place, result)| match (*result)? {
        TestResult { verdict: Verdict::Fail, .. } => Some(format!(" f{place}")),
        result => (result.verdict == Verdict::Error || result.gap.is_some()).then(|| format!(" u{place}")),
    });
    let mark = |result: &Option<&TestResult>| match result.map(Standing::of) {
        None => html! { i { "not run" } },
        Some(it @ Standing::Fail) => html! { i class=(class(it.tone())) { (it.label()) } },
        Some(it) => html! { i class=(class(it.tone())) { (it.label().to_lowercase()) } },
    };
    let name = case.id.strip_prefix(promise).and_then(|rest| rest.strip_prefix('/')).unwrap_or(case.id);
    html! {
        details class={ "case" @if !case.differs() { " same" } @for order in orders { (order) } } {
            summary { span { (inert(name)) } @for result in &case.results { (mark(result)) } }
            div { (evidence(comparison, case)) (source(comparison, case)) }
        } "\n"
    }
}

/// Runs in which a case went the same way.
struct Group<'a> {
    standing: Standing,
    facts: Vec<Detail>,
    names: Vec<&'a str>,
    reruns: Vec<String>,
}

fn evidence(comparison: &Comparison<'_>, case: &Case<'_>) -> Markup {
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
    html! {
        @for Group { standing, facts, names, reruns } in groups {
            p { (label(standing.label(), standing.tone())) " " (inert(&names.join(", "))) }
            (details(&Vec::from_iter(facts.into_iter().chain(Detail::list([("rerun", reruns)])))))
        }
    }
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
fn source(comparison: &Comparison<'_>, case: &Case<'_>) -> Markup {
    let Some(text) = comparison.reference.sources.get(case.id) else {
        return html! { p { small { "No source: the sandproof that made this page has no case of this id." } } };
    };
    let ran = comparison.columns.iter().zip(&case.results).filter(|(_, result)| result.is_some());
    let foreign = ran.filter(|(column, _)| column.record.corpus.digest != comparison.reference.digest);
    let names: Vec<_> = foreign.map(|(column, _)| column.label.as_str()).collect();
    html! {
        @if names.is_empty() { p { small { "Source, as it was run" } } } @else {
            p {
                b.doubtful { "This source may not be what was run:" }
                " the corpus was another for " (inert(&names.join(", "))) "."
            }
        }
        pre { (Vec::from_iter(text.lines().map(inert)).join("\n")) }
    }
}
