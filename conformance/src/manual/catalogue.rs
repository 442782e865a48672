//! Every case on one Markdown page.

use crate::{Case, Corpus, Promise};

impl Corpus {
    /// The cases by promise, each with what it shows and why that matters.
    pub fn catalogue(&self) -> String {
        let of = |promise: Promise| self.cases().iter().filter(move |case| case.promise == promise);
        let promises = || Promise::ALL.iter().copied().filter(|promise| of(*promise).next().is_some());
        let mut page = format!(
            "# The corpus\n\n\
             Version {}, with {} cases. This page is generated from them.\n\
             `sandproof explain ID` shows the steps of a case, and what to do if it fails.\n\n\
             | Promise | Profile | Cases | It holds when |\n|---|---|--:|---|\n",
            Self::VERSION,
            self.cases().len(),
        );
        for promise in promises() {
            let (profile, count) = (promise.profile().id(), of(promise).count());
            page += &format!("| [{promise}](#{promise}) | {profile} | {count} | {} |\n", promise.holds_when());
        }
        for promise in promises() {
            page += &format!("\n## {promise}\n\n| Case | What must hold | Why |\n|---|---|---|\n");
            page.extend(of(promise).map(row));
        }
        page
    }
}

fn row(case: &Case) -> String {
    let name = case.id.split_once('/').map_or(case.id.as_str(), |(_, name)| name);
    let mut only = case.os.map(|os| format!(" ({} only)", os.id())).unwrap_or_default();
    only.extend(case.service.as_ref().map(|_| " (opt-in)"));
    only.extend((!case.script.session.is_empty()).then_some(" (drivers only)"));
    format!("| [{name}](cases/{}.toml){only} | {} | {} |\n", case.id, cell(&case.title), cell(&case.why))
}

fn cell(text: &str) -> String {
    text.replace('\n', " ").replace('|', "\\|").replace('<', "&lt;").replace('*', "\\*")
}
