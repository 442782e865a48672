//! An adapter as text. What is read here needs no sandbox installed, unlike the whole adapter.

use std::path::{Path, PathBuf};

use sandproof_conformance::case::Os;
use sandproof_conformance::{Profile, Promise};
use sandproof_input::{Problem, Source, suggest};

use super::{shipped, shipped_text};
use crate::config::scripts::Scripts;

pub(crate) struct AdapterText {
    pub(crate) source: Source,
    /// Absolute. A shipped adapter has none.
    pub(crate) file: Option<PathBuf>,
}

impl AdapterText {
    /// A shipped adapter by name, or else a file, relative to `folder`. `unknown` makes the problem for neither.
    pub(crate) fn find(
        name: &str,
        folder: &Path,
        unknown: impl FnOnce(String, String) -> Problem,
    ) -> Result<Self, Problem> {
        if let Some(text) = shipped_text(name) {
            return Ok(Self { source: Source::new(format!("the {name} adapter"), text), file: None });
        }
        let path = folder.join(name);
        if !path.is_file() {
            let help = suggest(name, shipped().map(|(name, _)| name));
            let message = format!("`{name}` is neither a shipped sandbox nor an adapter file");
            return Err(unknown(message, format!("{help} Or give the path of an adapter file.")));
        }
        Ok(Self { source: Source::read(&path)?, file: Some(std::path::absolute(&path).unwrap_or(path)) })
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        self.file.as_deref().and_then(Path::parent)
    }

    /// Every string in it, whatever its key.
    pub(crate) fn words(&self) -> Result<Vec<String>, Problem> {
        let (mut words, mut pending) = (Vec::new(), vec![toml::Value::Table(self.source.parse()?)]);
        while let Some(value) = pending.pop() {
            match value {
                toml::Value::String(word) => words.push(word),
                toml::Value::Array(items) => pending.extend(items),
                toml::Value::Table(table) => pending.extend(table.into_iter().map(|(_, value)| value)),
                _ => {}
            }
        }
        Ok(words)
    }

    /// A shipped adapter names none.
    pub(crate) fn scripts(&self) -> Option<Scripts> {
        Some(Scripts::new(self.folder()?).with_words(&self.words().ok()?))
    }
}

/// The promises that an adapter's text claims on `system`. What is no claim is left to the reading of the whole.
pub(crate) fn claims_in(source: &Source, system: Os) -> Vec<Promise> {
    let table: toml::Table = source.parse().unwrap_or_default();
    let own = table.get(system.id()).and_then(|own| own.get("claims"));
    let Some(names) = own.or(table.get("claims")).and_then(toml::Value::as_array) else {
        return Profile::Core.promises().collect();
    };
    names.iter().filter_map(|name| claimed_by(name.as_str()?).ok()).flatten().collect()
}

/// A claim is a promise or a whole profile. The error is the next step.
pub(super) fn claimed_by(name: &str) -> Result<Vec<Promise>, String> {
    name.parse::<Profile>().map(|profile| profile.promises().collect()).or_else(|_| Ok(vec![name.parse()?]))
}
