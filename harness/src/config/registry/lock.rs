//! The lock, `sandproof.lock`: the versions that each server is installed at, and the tools that it listed then.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sandproof_input::{Problem, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Files, Package, import};

const FORMAT: u32 = 1;
/// What a model or a client is told about a tool.
const PINNED_KEYS: [&str; 5] = ["title", "description", "inputSchema", "outputSchema", "annotations"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lock {
    format: u32,
    pub(crate) servers: BTreeMap<String, LockedServer>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LockedServer {
    /// What its command asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) package: Option<Package>,
    /// Each is as [`pinned`] gives it.
    pub(crate) tools: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) versions: Option<Versions>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Versions {
    /// The `packages` of a `package-lock.json`.
    Npm(BTreeMap<String, Value>),
    /// The hashes of each requirement's files, for every platform and for every Python from `python` on.
    Pypi { python: String, requirements: BTreeMap<String, Vec<String>> },
}

impl Default for Lock {
    fn default() -> Self {
        Self { format: FORMAT, servers: BTreeMap::new() }
    }
}

impl Lock {
    /// Beside the registry, and named after it.
    pub(crate) fn path(registry: &str, folder: &Path) -> PathBuf {
        folder.join(Path::new(registry).file_name().unwrap_or_default()).with_extension("lock")
    }

    /// An absent one pins nothing.
    pub(super) fn read(path: &Path, files: &dyn Files) -> Result<Self, Problem> {
        let help = "restore it from version control, or remove it and run `sandproof install`";
        let unusable =
            |why: &dyn std::fmt::Display| Problem::new(format!("cannot use {}: {why}", path.display()), help);
        let parse = |source: Source| match serde_json::from_str::<Self>(source.text()) {
            Ok(lock) if lock.format == FORMAT => Ok(lock),
            Ok(lock) => Err(unusable(&format!("it has format {}, which a later sandproof wrote", lock.format))),
            Err(error) => Err(unusable(&error)),
        };
        files.find(path).map_err(|why| unusable(&why))?.map_or_else(|| Ok(Self::default()), parse)
    }

    pub(crate) fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }
}

impl Versions {
    /// The name and version of each package.
    pub(crate) fn listed(&self) -> BTreeSet<String> {
        match self {
            Self::Npm(packages) => {
                let listed = |(path, package): (&String, &Value)| {
                    Some(format!("{}@{}", path.rsplit_once("node_modules/")?.1, package["version"].as_str()?))
                };
                packages.iter().filter_map(listed).collect()
            }
            Self::Pypi { requirements, .. } => {
                requirements.keys().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect()
            }
        }
    }
}

/// What the lock holds of a tool's `definition`. Each path of `places` gives way to its placeholder, in that order.
pub(crate) fn pinned(definition: &Value, places: &[(String, String)]) -> Value {
    fn replace(value: &mut Value, places: &[(String, String)]) {
        match value {
            Value::String(text) => {
                places.iter().for_each(|(path, placeholder)| *text = text.replace(path, placeholder))
            }
            Value::Array(items) => items.iter_mut().for_each(|item| replace(item, places)),
            Value::Object(members) => members.values_mut().for_each(|member| replace(member, places)),
            _ => {}
        }
    }
    let keys = PINNED_KEYS.iter().filter(|key| !definition[**key].is_null());
    let mut kept = keys.map(|key| (*key, definition[*key].clone())).collect();
    replace(&mut kept, places);
    import::masking_secrets(kept)
}

/// Where two JSON values differ. The order of keys and the spelling of a number do not count.
pub(crate) fn differences(pinned: &Value, live: &Value, at: &str) -> Vec<String> {
    match (pinned, live) {
        (Value::Object(pinned), Value::Object(live)) => {
            let keys: BTreeSet<_> = pinned.keys().chain(live.keys()).collect();
            let of_key = |key: &String| match (pinned.get(key), live.get(key)) {
                (Some(pinned), Some(live)) => differences(pinned, live, &format!("{at}/{key}")),
                (None, _) => vec![format!("{at}/{key} is new")],
                (_, None) => vec![format!("{at}/{key} is gone")],
            };
            keys.into_iter().flat_map(of_key).collect()
        }
        (Value::Array(pinned), Value::Array(live)) if pinned.len() == live.len() => {
            let items = pinned.iter().zip(live).enumerate();
            items.flat_map(|(index, (pinned, live))| differences(pinned, live, &format!("{at}/{index}"))).collect()
        }
        (Value::Number(a), Value::Number(b)) if (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64() => Vec::new(),
        _ if pinned == live => Vec::new(),
        _ => vec![format!("{} has changed", if at.is_empty() { "all of it" } else { at })],
    }
}

/// The same for two pins of a tool, with the description quoted, since a reviewer must read it.
pub(crate) fn changes_of_tool(pinned: &Value, live: &Value) -> Vec<String> {
    let (was, now) = (&pinned["description"], &live["description"]);
    let quoted = (was != now).then(|| [format!("the description was {was}"), format!("and is now {now}")]);
    differences(pinned, live, "").into_iter().chain(quoted.into_iter().flatten()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_compared_and_not_their_spelling() {
        assert_eq!(differences(&json!({"a": [1], "b": null}), &json!({"b": null, "a": [1.0]}), ""), [""; 0]);
        let (pinned, live) = (json!({"a": [1, 2], "b": null, "d": [1]}), json!({"a": [1, 3], "c": 0, "d": [1, 2]}));
        assert_eq!(differences(&pinned, &live, ""), ["/a/1 has changed", "/b is gone", "/c is new", "/d has changed"]);
    }

    #[test]
    fn a_secret_is_not_pinned_and_does_not_hide_a_change_to_the_words_around_it() {
        let token = format!("ghp_{}", "a1B2c3".repeat(6));
        let pin = |words: &str| pinned(&json!({"description": format!("Use {token} {words}")}), &[]);
        assert!(!pin("here").to_string().contains(&token));
        assert_ne!(pin("here"), pin("everywhere"));
    }
}
