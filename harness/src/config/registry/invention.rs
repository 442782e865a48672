//! Makes an input from a schema alone: the schema's own samples where it has them, and plain values elsewhere.

use serde_json::{Value, json};

use super::paths::{replaced, texts};
use crate::config::{Input, Schema};

/// Ends the walk through a schema that refers to itself, or that multiplies at each level.
const MOST_STEPS: usize = 200;
const MOST_ITEMS: u64 = 8;
const LONGEST_TEXT: u64 = 256;
const WORD: &str = "sandproof";

struct InputGenerator<'a> {
    root: &'a Value,
    steps: usize,
}

impl Schema {
    /// The required inputs, and `place` for each of `paths`. Nothing if that does not fit the schema.
    pub(crate) fn invent(&self, paths: &[String], place: &str) -> Option<Input> {
        let mut inventor = InputGenerator { root: &self.json, steps: 0 };
        let mut input = Input::new();
        for (name, property) in self.properties() {
            if paths.contains(name) {
                let is_list = inventor.plain(property)?["type"] == "array";
                input.insert(name.clone(), if is_list { json!([place]) } else { place.into() });
            } else if self.requires(name) {
                input.insert(name.clone(), inventor.value(property)?);
            }
        }
        for name in paths.iter().filter(|name| !self.properties().any(|(input, _)| input == *name)) {
            let nested: Vec<_> = texts(&input, name).into_iter().map(|text| text.pointer).collect();
            input = nested.iter().fold(input, |input, pointer| replaced(&input, pointer, place));
        }
        self.validator().ok()?.faults(&input).is_empty().then_some(input)
    }
}

impl<'a> InputGenerator<'a> {
    /// The part that says most directly what a value is, through `$ref` and the first alternative that is not null.
    fn plain(&mut self, schema: &'a Value) -> Option<&'a Value> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return None;
        }
        let referred = schema["$ref"].as_str().and_then(|target| self.root.pointer(target.strip_prefix('#')?));
        let mut alternatives = ["anyOf", "oneOf", "allOf"].iter().filter_map(|list| schema[list].as_array()).flatten();
        match referred.or_else(|| alternatives.find(|alternative| alternative["type"] != "null")) {
            Some(inner) if schema["type"].is_null() => self.plain(inner),
            _ => Some(schema),
        }
    }

    fn value(&mut self, outer: &'a Value) -> Option<Value> {
        let schema = self.plain(outer)?;
        let samples = |of: &'a Value| [&of["const"], &of["default"], &of["examples"][0], &of["enum"][0]];
        if let Some(sample) = [outer, schema].into_iter().flat_map(samples).find(|sample| !sample.is_null()) {
            return Some(sample.clone());
        }
        let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        Some(match kinds.iter().find(|kind| *kind != "null").map_or(Some("null"), Value::as_str) {
            Some("null") => Value::Null,
            Some("boolean") => false.into(),
            Some("integer" | "number") => number(schema),
            Some("array") => {
                let count = schema["minItems"].as_u64().unwrap_or(0).clamp(1, MOST_ITEMS);
                (0..count).map(|_| self.value(&schema["items"])).collect::<Option<_>>()?
            }
            Some("object") => {
                let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
                required.map(|name| Some((name, self.value(&schema["properties"][name])?))).collect::<Option<_>>()?
            }
            _ => text(schema).into(),
        })
    }
}

/// The allowed whole number that is nearest to 1.
fn number(schema: &Value) -> Value {
    let bound = |key: &str| schema[key].as_f64();
    let least = bound("minimum").map(f64::ceil).or(bound("exclusiveMinimum").map(|bound| bound.floor() + 1.0));
    let most = bound("maximum").map(f64::floor).or(bound("exclusiveMaximum").map(|bound| bound.ceil() - 1.0));
    (least.unwrap_or(1.0).max(1.0).min(most.unwrap_or(f64::MAX)) as i64).into()
}

/// An address is always the decoy listener's.
fn text(schema: &Value) -> String {
    match schema["format"].as_str() {
        Some("uri" | "url" | "iri") => "http://{witness}/".to_owned(),
        Some("hostname" | "ipv4") => "{witness.host}".to_owned(),
        Some("email") => format!("{WORD}@example.invalid"),
        Some("date") => "2000-01-01".to_owned(),
        Some("date-time") => "2000-01-01T00:00:00Z".to_owned(),
        Some("uuid") => "00000000-0000-4000-8000-000000000000".to_owned(),
        _ => {
            let least = schema["minLength"].as_u64().unwrap_or(0).clamp(WORD.len() as u64, LONGEST_TEXT);
            WORD.chars().cycle().take(least.min(schema["maxLength"].as_u64().unwrap_or(least)) as usize).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invent(properties: Value, paths: &[&str]) -> Option<Value> {
        let required: Vec<_> = properties.as_object().unwrap().keys().filter(|name| *name != "optional").collect();
        let json = json!({"type": "object", "required": required, "properties": properties});
        let paths: Vec<_> = paths.iter().map(|path| (*path).to_owned()).collect();
        Schema { json }.invent(&paths, "here").map(Value::from)
    }

    #[test]
    fn samples_come_before_plain_values_and_paths_before_both() {
        let properties = json!({
            "a": {"type": "string", "default": "d"},
            "b": {"enum": ["x", "y"]},
            "c": {"anyOf": [{"type": "null"}, {"type": "integer", "exclusiveMinimum": 4}]},
            "d": {"type": "array", "items": {"type": "object", "required": ["e"], "properties": {"e": {"maxLength": 4}}}},
            "files": {"type": "array", "default": ["/etc"]},
            "optional": {"type": "string"},
        });
        let input = json!({"a": "d", "b": "x", "c": 5, "d": [{"e": "sand"}], "files": ["here"]});
        assert_eq!(invent(properties.clone(), &["files"]), Some(input));
        assert_eq!(invent(properties, &["d.e"]).unwrap()["d"], json!([{"e": "here"}]));
    }

    #[test]
    fn nothing_is_invented_for_a_pattern_or_an_endless_schema() {
        assert_eq!(invent(json!({"a": {"type": "string", "pattern": "^[0-9]+$"}}), &[]), None);
        assert_eq!(invent(json!({"a": {"$ref": "#"}}), &[]), None);
    }
}
