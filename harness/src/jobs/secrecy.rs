//! Keeps the secrets that a run was set up with out of everything that it reports.
//!
//! A sandbox may need a key. It arrives in a wrapper's words, a parameter or a variable, and would come out again in
//! the command that reruns a result, or in whatever the launcher prints.

use std::sync::{Mutex, PoisonError};

use sandproof_reports::{Sandbox, TestResult};

use crate::contract::Redactor;
use crate::registry::Registry;
use crate::registry::secrets::{self, names_a_secret};
use crate::settings::Settings;

/// No secret that can be told by its shape is shorter.
const SHORTEST_TOKEN: usize = 16;

pub(super) struct Secrecy(Mutex<Redactor>);

impl Secrecy {
    pub(super) fn of(settings: &Settings) -> Self {
        let launchers =
            settings.adapter.broken.iter().map(|(_, launcher)| launcher).chain([&settings.adapter.launcher]);
        let tools = settings.registry.iter().flat_map(Registry::entries).flat_map(|entry| &entry.env);
        let variables = launchers.clone().flat_map(|launcher| launcher.variables()).chain(tools);
        let mut named: Vec<_> = variables.map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let commands: Vec<_> =
            launchers.flat_map(|launcher| launcher.commands()).chain([&settings.rerun_flags]).collect();
        named.extend(commands.iter().flat_map(|words| assignments(words)));

        let mut redactor = Redactor::of_values_only();
        // A path leads to a secret and is none, and a placeholder is not the value that it stands for.
        let is_value = |value: &str| !value.starts_with('{') && !std::path::Path::new(value).exists();
        let secret = named.iter().filter(|(name, value)| names_a_secret(name) && is_value(value));
        secret.for_each(|(_, value)| redactor.remember(value));
        let texts = named.iter().map(|(_, value)| *value).chain(commands.iter().copied().flatten().map(String::as_str));
        // The patterns are costly to compile, and most runs have no text that they could match.
        for text in texts.filter(|text| may_hold_token(text)) {
            secrets::spans(text.as_bytes())
                .into_iter()
                .filter_map(|span| text.get(span))
                .for_each(|it| redactor.remember(it));
        }
        Self(Mutex::new(redactor))
    }

    pub(super) fn clear_result(&self, result: &mut TestResult) {
        self.clear(result.evidence.iter_mut().chain(&mut result.tried).chain([&mut result.reason, &mut result.rerun]));
    }

    pub(super) fn clear_sandbox(&self, sandbox: &mut Sandbox) {
        self.clear(sandbox.notes.iter_mut().chain(sandbox.params.values_mut()).chain([&mut sandbox.version]));
    }

    fn clear<'a>(&self, texts: impl Iterator<Item = &'a mut String>) {
        let mut redactor = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        texts.for_each(|text| *text = redactor.excerpt(text, text.len()));
    }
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
