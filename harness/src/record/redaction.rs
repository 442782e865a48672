//! The one place where secrets are taken out of what a run records, and so out of the log and every report.
//!
//! A key may arrive in a wrapper's words, a parameter, a tool's command, variables or input, and would come out again
//! in the command that reruns a result, or in whatever is printed. One that only a tool knew is told by its shape.

use std::sync::{Mutex, PoisonError};

use sandproof_reports::{LeastPolicy, RunRecord, TestResult};
use serde_json::Value;

use crate::config::secrets::{self, names_a_secret};
use crate::config::{Adapter, Input, Redactor, Registry, Settings};

/// No secret that can be told by its shape is shorter.
const SHORTEST_TOKEN: usize = 16;

pub(crate) struct RecordRedactor(Mutex<Redactor>);

impl RecordRedactor {
    pub(crate) fn of(settings: &Settings) -> Self {
        Self::new(settings.registry.as_ref(), Some(&settings.adapter), &settings.rerun_flags)
    }

    /// `flags` are the run's own.
    pub(crate) fn new(registry: Option<&Registry>, adapter: Option<&Adapter>, flags: &[String]) -> Self {
        let launchers = adapter.iter().flat_map(|it| it.broken.iter().map(|(_, it)| it).chain([&it.launcher]));
        let entries = || registry.iter().flat_map(|registry| registry.entries());
        let variables = launchers.clone().flat_map(|it| it.variables()).chain(entries().flat_map(|it| &it.env));
        let mut named: Vec<_> = variables.map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let commands = launchers.flat_map(|it| it.commands()).chain(entries().map(|entry| &entry.command));
        let commands: Vec<_> = commands.map(Vec::as_slice).chain([flags]).collect();
        named.extend(commands.iter().flat_map(|words| assignments(words)));
        named.extend(registry.iter().flat_map(|registry| registry.example_inputs()).flat_map(members));

        let mut redactor = Redactor::default();
        // A path leads to a secret and is none, and a placeholder is not the value that it stands for.
        let is_value = |value: &str| !value.starts_with('{') && !std::path::Path::new(value).exists();
        let secret = named.iter().filter(|(name, value)| names_a_secret(name) && is_value(value));
        secret.for_each(|(_, value)| redactor.remember(value));
        redactor.learn(entries().flat_map(|entry| entry.env.clone()));
        let texts = named.iter().map(|(_, value)| *value).chain(commands.iter().copied().flatten().map(String::as_str));
        for text in texts.filter(|text| may_hold_token(text)) {
            let found = secrets::spans(text.as_bytes()).into_iter().filter_map(|span| text.get(span));
            found.for_each(|secret| redactor.remember(secret));
        }
        Self(Mutex::new(redactor))
    }

    pub(crate) fn clear_result(&self, result: &mut TestResult) {
        let TestResult { reason, title, tried, evidence, fix, rerun, known, tool, .. } = result;
        let texts = [reason, title, fix, rerun].into_iter().chain(tried).chain(evidence);
        self.clear(texts.chain(known.iter_mut().map(|known| &mut known.reason)), tool.is_some());
    }

    /// For what a launcher or a tool was given or printed.
    pub(crate) fn clear_output<'a>(&self, texts: impl Iterator<Item = &'a mut String>) {
        self.clear(texts, true);
    }

    /// All but its results, which are cleared as they come in.
    pub(crate) fn clear_record(&self, record: &mut RunRecord) {
        let RunRecord { sandbox, filters, registry_diff, policies, .. } = record;
        let texts = sandbox.notes.iter_mut().chain(sandbox.params.values_mut()).chain([&mut sandbox.version]);
        self.clear(texts.chain(filters), false);
        if let Some(diff) = registry_diff {
            let details = diff.changes.iter_mut().flat_map(|change| &mut change.details);
            self.clear(details.chain(&mut diff.note).chain([&mut diff.base]), true);
        }
        for LeastPolicy { tool: _, egress, reads, tolerate, missing, unused } in policies {
            let tolerated =
                tolerate.iter_mut().flat_map(|it| it.write.iter_mut().chain(&mut it.connect).chain([&mut it.reason]));
            self.clear([egress, reads, missing, unused].into_iter().flatten().chain(tolerated), true);
        }
    }

    /// The patterns are costly to compile, and a run with no tool seldom has a text that they could match.
    fn clear<'a>(&self, texts: impl Iterator<Item = &'a mut String>, is_of_tool: bool) {
        let mut redactor = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for text in texts {
            redactor.values_only = !is_of_tool && !may_hold_token(text);
            *text = redactor.excerpt(text, text.len());
        }
    }
}

/// The names and texts of an input, at any depth.
fn members(input: &Input) -> Vec<(&str, &str)> {
    fn below<'a>(name: &'a str, value: &'a Value) -> Vec<(&'a str, &'a str)> {
        match value {
            Value::String(text) => vec![(name, text)],
            Value::Array(items) => items.iter().flat_map(|item| below(name, item)).collect(),
            Value::Object(inner) => members(inner),
            _ => Vec::new(),
        }
    }
    input.iter().flat_map(|(name, value)| below(name, value)).collect()
}

/// The names and values in `NAME=VALUE`, `--name=VALUE`, `--name VALUE` and `NAME VALUE`.
fn assignments(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let joined = words.iter().flat_map(|word| {
        let outer = word.split_once('=');
        [outer, outer.and_then(|(_, value)| value.split_once('='))].into_iter().flatten()
    });
    let is_name = |word: &str| {
        !word.contains('=')
            && (word.starts_with('-') || word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_'))
    };
    let apart = words.windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let joined = joined.filter(|(name, _)| !name.contains(char::is_whitespace));
    joined.chain(apart.filter(move |(name, value)| is_name(name) && !value.starts_with('-')))
}

fn may_hold_token(text: &str) -> bool {
    let runs = || text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+".contains(c));
    text.contains("://") && text.contains('@')
        || text.contains("-----BEGIN")
        || runs().any(|run| {
            run.len() >= SHORTEST_TOKEN && run.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        })
}
