//! The JSON Schema of a tool's input: where it comes from and which inputs it declares.

use sandproof_input::{Problem, Source};
use serde_json::Value;

use super::files::Folder;
use super::values;
use crate::config::Place;

/// Ends the walk through a schema whose references form a cycle.
const MOST_PARTS: usize = 256;
const MOST_DEPTH: usize = 4;
const ALTERNATIVES: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// A schema as the user gave it. It need not be valid: `lint` reports that.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schema {
    pub(crate) json: Value,
}

impl Schema {
    /// Takes a TOML table, JSON in a string (TOML has no null), or the path of a JSON file.
    pub(super) fn read(written: Option<toml::Value>, place: &Place, folder: &Folder) -> Result<Option<Self>, Problem> {
        let json = match written {
            None => return Ok(None),
            Some(toml::Value::Table(table)) => values::json_object(table, place)?.into(),
            Some(toml::Value::String(text)) if text.trim_start().starts_with('{') => serde_json::from_str(&text)
                .map_err(|error| place.problem(format!("the schema is not JSON: {error}"), "correct the JSON"))?,
            Some(toml::Value::String(name)) => {
                let source = folder.files.read(&folder.resolve(&place.holding(&name))?).map_err(|error| {
                    let help = "correct the path; a relative one starts at the registry's folder";
                    place.problem(format!("cannot read the schema {name}: {error}"), help)
                })?;
                serde_json::from_str(source.text()).map_err(|error| json_problem(&source, &error))?
            }
            Some(other) => {
                let help = "write a table, as in { type = \"object\" }, or the path of a .json file";
                return Err(place.problem(format!("wrong type: {}", other.type_str()), help));
            }
        };
        Ok(Some(Self { json }))
    }

    /// The name and schema of each input that is declared at the top, be it through `$ref`, `allOf`, `anyOf` or `oneOf`.
    pub(crate) fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        let parts = self.parts(&ALTERNATIVES);
        parts.into_iter().filter_map(|part| part["properties"].as_object()).flatten()
    }

    /// The same for the inputs and all that is nested in them, named as under `paths`. A list stands for its items.
    pub(crate) fn members(&self) -> Vec<(String, Vec<&Value>)> {
        let mut members = vec![(String::new(), 0, self.parts(&ALTERNATIVES))];
        for index in 0..MOST_PARTS {
            let Some((outer, depth, parts)) = members.get(index).filter(|it| it.1 < MOST_DEPTH).cloned() else { break };
            for (key, property) in parts.iter().filter_map(|part| part["properties"].as_object()).flatten() {
                let mut parts = self.parts_of(property, &ALTERNATIVES);
                let items: Vec<_> = parts.iter().filter_map(|part| part.get("items")).collect();
                parts.extend(items.into_iter().flat_map(|items| self.parts_of(items, &ALTERNATIVES)));
                members.push((if depth == 0 { key.clone() } else { format!("{outer}.{key}") }, depth + 1, parts));
            }
        }
        members.into_iter().skip(1).map(|(name, _, parts)| (name, parts)).collect()
    }

    /// Whether it says that the input is an object. A file that is no schema at all accepts everything, and does not.
    pub(crate) fn is_for_object(&self) -> bool {
        self.parts(&ALTERNATIVES).iter().any(|part| part["type"] == "object")
    }

    pub(crate) fn requires(&self, input: &str) -> bool {
        self.parts(&["allOf"]).iter().filter_map(|part| part["required"].as_array()).flatten().any(|name| name == input)
    }

    pub(crate) fn default_of(&self, input: &str) -> Option<&Value> {
        self.properties().filter(|(name, _)| *name == input).find_map(|(_, property)| property.get("default"))
    }

    fn parts(&self, lists: &[&str]) -> Vec<&Value> {
        self.parts_of(&self.json, lists)
    }

    fn parts_of<'a>(&'a self, top: &'a Value, lists: &[&str]) -> Vec<&'a Value> {
        let mut parts = vec![top];
        for index in 0..MOST_PARTS {
            let Some(&part) = parts.get(index) else { break };
            parts.extend(part["$ref"].as_str().and_then(|target| self.json.pointer(target.strip_prefix('#')?)));
            parts.extend(lists.iter().filter_map(|list| part[list].as_array()).flatten());
        }
        parts
    }
}

/// The names of a tool's inputs: those of its schema, or those of its examples if the schema declares none.
pub(super) fn inputs<'a>(schema: Option<&Schema>, examples: impl Iterator<Item = &'a super::Input>) -> Vec<String> {
    let mut names: Vec<_> = schema.into_iter().flat_map(Schema::properties).map(|(name, _)| name.clone()).collect();
    if names.is_empty() {
        names.extend(examples.flat_map(|input| input.keys().cloned()));
    }
    names.sort();
    names.dedup();
    names
}

/// Points at the place where a JSON file stops being JSON.
pub(crate) fn json_problem(source: &Source, error: &serde_json::Error) -> Problem {
    let line: usize = source.text().split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let start = line + error.column().saturating_sub(1);
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    source.problem(start..start + 1, format!("the file is not JSON: {cause}"), "correct the JSON here")
}
