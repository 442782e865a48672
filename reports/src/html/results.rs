//! The last part of `report.html`: every result, each opening to its evidence, under filters made of CSS alone.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use crate::markup::html::{anchor, details, label};
use crate::outline::{self, Standing};
use crate::{RunRecord, TestResult, inert};

pub(super) struct Listing<'a> {
    record: &'a RunRecord,
    /// In the record's order. The style sheet knows promises and tools by their place, never by their name.
    promises: Vec<(&'a str, Vec<&'a TestResult>)>,
    tools: Vec<&'a str>,
}

impl<'a> Listing<'a> {
    pub(super) fn of(record: &'a RunRecord) -> Self {
        let mut by_promise: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for result in &record.results {
            by_promise.entry(&result.promise).or_default().push(result);
        }
        let mut promises: Vec<_> = by_promise.into_iter().collect();
        promises.sort_by_cached_key(|(id, _)| record.promises.iter().position(|promise| promise.id == *id));
        let tools: BTreeSet<_> = record.results.iter().filter_map(|result| result.tool.as_deref()).collect();
        Self { record, promises, tools: tools.into_iter().collect() }
    }

    /// The rules behind the two menus.
    pub(super) fn style(&self) -> String {
        let hide = |option: String, what: String| {
            format!("#results:has(#{option}:checked) {what} {{ display: none !important; }}\n")
        };
        let promises = (0..self.promises.len()).map(|n| hide(format!("p{n}"), format!(".promise:not(.p{n})")));
        let tools = (0..self.tools.len())
            .map(|n| hide(format!("t{n}"), format!(":is(.result:not(.t{n}), .promise:not(:has(.t{n})))")));
        promises.chain(tools).collect()
    }

    pub(super) fn html(&self) -> Markup {
        html! {
            div #results { "\n"
                h2 { "Every result" } "\n"
                div.filters role="group" aria-label="Filters" { "\n" (self.filters()) } "\n"
                p.filtered.doubtful { "A filter is on, so some results may be hidden." } "\n"
                @for (place, (id, results)) in self.promises.iter().enumerate() {
                    @let is_unclaimed = !outline::is_claimed(self.record, id);
                    section.promise.{ "p" (place) }.unclaimed[is_unclaimed] id={ "promise." (anchor(id)) } {
                        h3 { (inert(id)) " " small { @if is_unclaimed { "not claimed; " } (outline::tally(results)) } } "\n"
                        @for result in results { (self.result(result)) }
                    } "\n"
                }
            } "\n"
        }
    }

    fn filters(&self) -> Markup {
        html! {
            @for standing in Standing::ALL {
                @let (word, count) = (standing.label(), standing.count(&self.record.results));
                @if count > 0 {
                    label { input type="checkbox" id={ "show-" (word) } checked; " " (label(word, standing.tone())) " " (count) } "\n"
                }
            }
            @if self.record.promises.iter().any(|promise| !promise.claimed) {
                label { input type="checkbox" id="claimed-only"; " claimed promises only" } "\n"
            }
            (menu("promise", 'p', &Vec::from_iter(self.promises.iter().map(|(id, _)| *id))))
            (menu("tool", 't', &self.tools))
            label { input type="checkbox" id="open-all"; " open all" } "\n"
        }
    }

    fn result(&self, result: &TestResult) -> Markup {
        let standing = Standing::of(result);
        let tool = result.tool.as_deref().and_then(|tool| self.tools.binary_search(&tool).ok());
        html! {
            details class={ "result " (standing.label()) @if let Some(place) = tool { " t" (place) } } {
                summary {
                    (label(standing.label(), standing.tone())) " " span { (inert(&result.id)) } " "
                    small { (outline::duration(result.duration_ms)) }
                }
                (details(&outline::details(result)))
            } "\n"
        }
    }
}

fn menu(noun: &str, prefix: char, names: &[&str]) -> Markup {
    html! {
        @if !names.is_empty() {
            label { (noun) " " select id={ "pick-" (noun) } {
                option { "all" }
                @for (place, name) in names.iter().enumerate() { option id={ (prefix) (place) } { (inert(name)) } }
            } } "\n"
        }
    }
}
