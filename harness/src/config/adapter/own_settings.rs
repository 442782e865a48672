//! The user's own settings file in place of the one that an adapter generates, with what a trial needs added to it.

use std::path::PathBuf;

use sandproof_conformance::case::Policy;
use sandproof_input::{Problem, Source, Spanned};
use sandproof_reports::digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reader::{Reader, Words};
use super::word::{POLICY_PREFIX, uses};
use crate::config::registry::json_problem;
use crate::config::{Adapter, Launcher, schema_types};

/// The parameter that names the file.
pub(super) const PARAM: &str = "settings";
/// How settings files spell the home.
const HOME: [&str; 3] = ["~", "$HOME", "${HOME}"];
/// In the additions, it stands for each table that the user's file has at that place.
const EACH: &str = "*";

/// Gives the adapter the parameter `settings`, which names a file of the user's.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "OwnSettings")]
pub(super) struct Written {
    /// The generated file that it replaces. It is TOML if the name says so, and otherwise JSON.
    #[schemars(with = "String")]
    file: Spanned<String>,
    /// A JSON object that is merged into it. Lists are joined, and the key `*` stands for each table at its place.
    #[schemars(with = "String")]
    add: Spanned<String>,
    /// Starts one call, if that differs with such a file.
    #[schemars(with = "Option<schema_types::Command>")]
    command: Option<Words>,
}

/// What an adapter does with a file of the user's, should one be named.
#[derive(Clone, Debug)]
pub(super) struct Offer {
    settings: OwnSettings,
    command: Option<Vec<String>>,
    pub(super) path: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OwnSettings {
    pub(super) file: String,
    /// A template.
    pub(super) add: String,
    content: Value,
}

impl Written {
    pub(super) fn read(&self, reader: &Reader<'_>, launcher: &Launcher) -> Result<Offer, Problem> {
        let (file, add) = (self.file.get_ref().clone(), self.add.get_ref().clone());
        if !launcher.files.contains_key(&file) {
            return reader
                .locate(&self.file, Err(("no such file is generated".into(), "name one under [files]".into())));
        }
        reader.locate(&self.add, reader.check(&add, &[]))?;
        if let Err(error) = serde_json::from_str::<serde_json::Map<_, _>>(&symbolic(launcher, &add)) {
            return reader.locate(&self.add, Err((format!("this is no JSON object: {error}"), "correct it".into())));
        }
        let command = self.command.as_ref().map(|words| reader.launch_command(words)).transpose()?;
        Ok(Offer { settings: OwnSettings { file, add, content: Value::Null }, command, path: None })
    }
}

impl Adapter {
    /// Reads the user's file, if one is named, and notes what is added to it.
    pub(super) fn take_own_settings(&mut self) -> Result<(), Problem> {
        let Some(Offer { mut settings, command, path: Some(path) }) = self.own_settings.take() else { return Ok(()) };
        let source = Source::read(&path)?;
        settings.content = match settings.is_toml() {
            true => source.parse()?,
            false => Value::Object(serde_json::from_str(source.text()).map_err(|error| json_problem(&source, &error))?),
        };
        let launcher = &mut self.launcher;
        launcher.command = command.unwrap_or_else(|| launcher.command.clone());
        let additions = settings.merged(&symbolic(launcher, &settings.add), "{caller.home}").1;
        // A policy that has no place any more must be skipped, and not tried without it.
        launcher.policy_text.retain(|kind, _| uses(&settings.add, &format!("{POLICY_PREFIX}{kind}")));
        if launcher.command.iter().all(|word| word != "{policy}") {
            launcher.policy.clear();
        }
        launcher.own_settings = Some(settings);
        self.digest = digest([&self.digest, source.text()].concat());
        let additions = if additions.is_empty() { "nothing".to_owned() } else { additions.join("; ") };
        self.notes.push(format!("added to your settings: {additions}"));
        Ok(())
    }
}

/// The template with each placeholder standing for its own name, and no policy.
fn symbolic(launcher: &Launcher, template: &str) -> String {
    let launcher = Launcher { files: [(String::new(), template.to_owned())].into(), ..launcher.clone() };
    let mut invocation = launcher.invoke(&[], &Policy::default(), &|name| Some(format!("{{{name}}}")));
    invocation.files.remove("").unwrap_or_default()
}

impl OwnSettings {
    fn is_toml(&self) -> bool {
        self.file.ends_with(".toml")
    }

    /// The file for one call. `add` is filled in.
    pub(super) fn text(&self, add: &str, real_home: &str) -> String {
        let merged = self.merged(add, real_home).0;
        if self.is_toml() { toml::to_string(&merged).unwrap_or_default() } else { format!("{merged:#}\n") }
    }

    /// Also says what was added.
    fn merged(&self, add: &str, real_home: &str) -> (Value, Vec<String>) {
        let (mut merged, mut added) = (self.content.clone(), Vec::new());
        repeat_home(&mut merged, real_home, "", &mut added);
        merge(&mut merged, &serde_json::from_str(add).unwrap_or_default(), "", &mut added);
        (merged, added)
    }
}

fn below(place: &str, key: &str) -> String {
    if place.is_empty() { key.to_owned() } else { format!("{place}.{key}") }
}

/// The sandbox's HOME is a decoy, so what the file says about the home is said again for the real one.
fn repeat_home(value: &mut Value, real: &str, place: &str, added: &mut Vec<String>) {
    let in_real = |path: &str| {
        let rest = HOME.iter().find_map(|home| path.strip_prefix(home))?;
        (rest.is_empty() || rest.starts_with('/')).then(|| format!("{real}{rest}"))
    };
    let more = match value {
        Value::Array(items) => items.iter().filter_map(|item| in_real(item.as_str()?)).collect(),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, field)| repeat_home(field, real, &below(place, key), added));
            fields.iter().filter_map(|(key, field)| Some((in_real(key)?, field.clone()))).collect()
        }
        _ => return,
    };
    merge(value, &more, place, added);
}

fn merge(own: &mut Value, more: &Value, place: &str, added: &mut Vec<String>) {
    match (own, more) {
        (Value::Object(own), Value::Object(more)) => {
            for (key, more) in more {
                let each = own.iter().filter(|(_, field)| field.is_object()).map(|(key, _)| key.clone());
                let keys = if key == EACH { each.collect() } else { vec![key.clone()] };
                // A table that has only additions to its members is not made for their sake.
                let is_needless = more.get(EACH).is_some() && !own.contains_key(key);
                for key in keys.into_iter().filter(|_| !is_needless) {
                    let empty = match more {
                        Value::Object(_) => Value::Object(serde_json::Map::new()),
                        Value::Array(_) => Value::Array(Vec::new()),
                        _ => Value::Null,
                    };
                    merge(own.entry(&key).or_insert(empty), more, &below(place, &key), added);
                }
            }
        }
        (Value::Array(own), Value::Array(more)) => {
            let new: Vec<_> = more.iter().filter(|item| !own.contains(item)).cloned().collect();
            added.extend(new.iter().map(|item| format!("{item} in {place}")));
            own.extend(new);
        }
        // A list or table of another type is the user's mistake, and the sandbox's to refuse.
        (_, Value::Array(_) | Value::Object(_)) => {}
        (own, more) if own != more => {
            added.push(format!("{place} = {more}"));
            *own = more.clone();
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nothing_of_the_users_is_lost_and_each_addition_is_named() {
        let content = json!({"deny": ["~/.ssh", "~other"], "log": true, "profiles": {"a": {"~": "no"}, "name": "a"}});
        let settings = OwnSettings { file: "a.json".into(), add: String::new(), content };
        let add = r#"{"deny": ["~other"], "log": false, "profiles": {"*": {"/r": "read"}}, "absent": {"*": {"a": 1}}}"#;
        let (merged, mut added) = settings.merged(add, "/me");
        let profiles = json!({"a": {"~": "no", "/me": "no", "/r": "read"}, "name": "a"});
        assert_eq!(merged, json!({"deny": ["~/.ssh", "~other", "/me/.ssh"], "log": false, "profiles": profiles}));
        added.sort();
        assert_eq!(
            added,
            [r#""/me/.ssh" in deny"#, "log = false", r#"profiles.a./me = "no""#, r#"profiles.a./r = "read""#]
        );
    }
}
