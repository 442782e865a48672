//! The last part of `report.html`: every result, each opening to its evidence, under filters made of CSS alone.

use std::collections::{BTreeMap, BTreeSet};

use crate::markup::html::{anchor, details, escape, label};
use crate::outline::{self, Standing};
use crate::{RunRecord, TestResult};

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

    pub(super) fn html(&self) -> String {
        let promises = self.promises.iter().enumerate().map(|(place, (id, results))| {
            let (class, claim) =
                if outline::is_claimed(self.record, id) { ("", "") } else { (" unclaimed", "not claimed; ") };
            format!(
                "<section class=\"promise p{place}{class}\" id=\"promise.{}\">\
                 <h3>{} <small>{claim}{}</small></h3>\n{}</section>\n",
                anchor(id),
                escape(id),
                outline::tally(results),
                results.iter().map(|result| self.result(result)).collect::<String>()
            )
        });
        format!(
            "<div id=\"results\">\n<h2>Every result</h2>\n{}\
             <p class=\"filtered doubtful\">A filter is on, so some results may be hidden.</p>\n{}</div>\n",
            self.filters(),
            promises.collect::<String>()
        )
    }

    fn filters(&self) -> String {
        let mut controls = Vec::new();
        for standing in Standing::ALL {
            let (word, count) = (standing.label(), standing.count(&self.record.results));
            if count > 0 {
                let label = label(word, standing.tone());
                controls.push(format!("<input type=\"checkbox\" id=\"show-{word}\" checked> {label} {count}"));
            }
        }
        if self.record.promises.iter().any(|promise| !promise.claimed) {
            controls.push("<input type=\"checkbox\" id=\"claimed-only\"> claimed promises only".into());
        }
        controls.extend(menu("promise", 'p', &self.promises.iter().map(|(id, _)| *id).collect::<Vec<_>>()));
        controls.extend(menu("tool", 't', &self.tools));
        controls.push("<input type=\"checkbox\" id=\"open-all\"> open all".into());
        let labels: String = controls.iter().map(|control| format!("<label>{control}</label>\n")).collect();
        format!("<div class=\"filters\" role=\"group\" aria-label=\"Filters\">\n{labels}</div>\n")
    }

    fn result(&self, result: &TestResult) -> String {
        let standing = Standing::of(result);
        let tool = result.tool.as_deref().and_then(|tool| self.tools.binary_search(&tool).ok());
        format!(
            "<details class=\"result {}{}\"><summary>{} <span>{}</span> <small>{}</small></summary>{}</details>\n",
            standing.label(),
            tool.map(|place| format!(" t{place}")).unwrap_or_default(),
            label(standing.label(), standing.tone()),
            escape(&result.id),
            outline::seconds(result.duration_ms),
            details(&outline::details(result))
        )
    }
}

fn menu(noun: &str, prefix: char, names: &[&str]) -> Option<String> {
    let option = |(place, name): (usize, &&str)| format!("<option id=\"{prefix}{place}\">{}</option>", escape(name));
    let options: String = names.iter().enumerate().map(option).collect();
    (!names.is_empty()).then(|| format!("{noun} <select id=\"pick-{noun}\"><option>all</option>{options}</select>"))
}
