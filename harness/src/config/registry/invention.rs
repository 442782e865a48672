//! Makes inputs from a schema and from what the workspace holds, the likeliest to succeed first.

use std::collections::{BTreeSet, VecDeque};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::config::{Input, Schema};

/// Ends the walk through a schema that refers to itself, or that multiplies at each level.
const MOST_STEPS: usize = 200;
const MOST_ITEMS: u64 = 8;
const LONGEST_TEXT: u64 = 256;
const MOST_INPUTS: usize = 24;
/// Many combinations may not fit the schema.
const MOST_COMBINATIONS: usize = 200;
const WORD: &str = "sandproof";

/// A value that a description quotes. The server wrote it, so it may be no path, address or option.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:^|[^\w])['"`](\w[\w/+-]{0,40})['"`]"#).expect("it is a pattern"));

/// What a workspace holds.
#[derive(Clone)]
pub(crate) struct Contents {
    /// Relative to the workspace.
    pub(crate) file: String,
    /// A line of that file.
    pub(crate) line: String,
    pub(crate) branch: String,
}

struct InputGenerator<'a> {
    root: &'a Value,
    tool: &'a str,
    paths: &'a [String],
    contents: &'a Contents,
    steps: usize,
    /// Which candidate to take at each value, and how many each has turned out to have.
    choices: &'a [usize],
    widths: Vec<usize>,
}

impl Schema {
    /// Inputs for `tool` that fit the schema. Each has the required values, and one for each of `paths`.
    pub(crate) fn inventions(&self, tool: &str, paths: &[String], contents: &Contents) -> Vec<Input> {
        let Ok(validator) = self.validator() else { return Vec::new() };
        let (mut inputs, mut queue, mut queued) = (Vec::new(), VecDeque::from([Vec::new()]), BTreeSet::new());
        for _ in 0..MOST_COMBINATIONS {
            let Some(mut choices) = queue.pop_front().filter(|_| inputs.len() < MOST_INPUTS) else { break };
            let mut generator =
                InputGenerator { root: &self.json, tool, paths, contents, steps: 0, choices: &choices, widths: vec![] };
            let wanted = self.properties().filter(|(name, _)| self.requires(name) || leads_to_path(paths, name));
            let input: Option<Input> =
                wanted.map(|(name, it)| Some((name.clone(), generator.value(name, it)?))).collect();
            inputs.extend(input.filter(|input| validator.faults(input).is_empty() && !inputs.contains(input)));
            let widths = generator.widths;
            choices.resize(widths.len(), 0);
            for place in (0..widths.len()).filter(|place| choices[*place] + 1 < widths[*place]) {
                let mut next = choices.clone();
                next[place] += 1;
                queue.extend(queued.insert(next.clone()).then_some(next));
            }
        }
        inputs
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

    fn choose(&mut self, mut candidates: Vec<Value>) -> Option<Value> {
        let choice = self.choices.get(self.widths.len()).copied().unwrap_or(0);
        self.widths.push(candidates.len());
        (choice < candidates.len()).then(|| candidates.swap_remove(choice))
    }

    /// `name` is as under `paths`.
    fn value(&mut self, name: &str, outer: &'a Value) -> Option<Value> {
        let schema = self.plain(outer)?;
        let listed = |list: &'a Value| list.as_array().into_iter().flatten();
        let samples =
            |of: &'a Value| [&of["const"], &of["default"], &of["examples"][0]].into_iter().chain(listed(&of["enum"]));
        // A sample for a path would name a place of the server's author.
        let samples = [outer, schema].into_iter().flat_map(samples).filter(|_| !leads_to_path(self.paths, name));
        let mut candidates: Vec<_> = samples.filter(|sample| !sample.is_null()).cloned().collect();
        let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        match kinds.iter().find(|kind| *kind != "null").map_or(Some("null"), Value::as_str) {
            Some("array" | "object" | "null" | "boolean") if !candidates.is_empty() => {}
            Some("null") => candidates.push(Value::Null),
            Some("boolean") => candidates.push(false.into()),
            Some("integer" | "number") => candidates.push(number(schema)),
            Some("array") => {
                let count = schema["minItems"].as_u64().unwrap_or(0).clamp(1, MOST_ITEMS);
                return (0..count).map(|_| self.value(name, &schema["items"])).collect();
            }
            Some("object") => {
                let required = listed(&schema["required"]).filter_map(Value::as_str);
                let optional = schema["properties"].as_object().into_iter().flat_map(|members| members.keys());
                let paths =
                    optional.map(String::as_str).filter(|key| leads_to_path(self.paths, &format!("{name}.{key}")));
                let keys: BTreeSet<_> = required.chain(paths).collect();
                let member = |key| Some((key, self.value(&format!("{name}.{key}"), &schema["properties"][key])?));
                return keys.into_iter().map(member).collect();
            }
            _ if self.paths.iter().any(|path| path == name) => candidates.extend(self.places(name).map(Value::from)),
            _ => candidates.extend(self.texts(name, outer, schema).into_iter().map(Value::from)),
        }
        self.choose(candidates)
    }

    /// A schema does not say whether a path is a file to read, a folder or something to make.
    fn places(&self, name: &str) -> impl Iterator<Item = String> + use<> {
        let is_folder = |name: &str| mentions(name, "dir directory folder repo repository root cwd workdir");
        let (file, folder, new) = (self.contents.file.as_str(), ".", "sandproof-new");
        let order = match () {
            () if mentions(name, "dest destination dst out output target to new") => [new, file, folder],
            () if is_folder(name) && !mentions(self.tool, "mkdir init clone") => [folder, new, file],
            () if mentions(self.tool, "create make mkdir new init clone") => [new, folder, file],
            () => [file, folder, new],
        };
        let relative = order.map(str::to_owned);
        let absolute =
            order.map(|it| if it == folder { "{workspace}".to_owned() } else { format!("{{workspace}}/{it}") });
        // Beside a folder, a path is likely to start there.
        let is_relative = !is_folder(name) && self.paths.iter().any(|other| is_folder(other));
        (if is_relative { [relative, absolute] } else { [absolute, relative] }).into_iter().flatten()
    }

    fn texts(&self, name: &str, outer: &Value, schema: &Value) -> Vec<String> {
        if let Some(text) = schema["format"].as_str().and_then(formatted) {
            return vec![text.to_owned()];
        }
        let Contents { line, branch, .. } = self.contents;
        let by_name = [
            ("timezone tz zone", "UTC"),
            ("branch", branch),
            ("revision rev ref commit sha target", "HEAD"),
            ("old search find needle query", line),
            ("pattern glob", "*"),
            ("time", "12:00"),
            ("date", "2000-01-01"),
            ("id number", "1"),
        ];
        let descriptions = [outer, schema].into_iter().filter_map(|it| it["description"].as_str());
        let quoted = descriptions.flat_map(|text| QUOTED.captures_iter(text)).map(|found| found[1].to_owned()).take(3);
        let named = by_name.into_iter().filter(|(words, _)| mentions(name, words)).map(|(_, text)| text.to_owned());
        let least = schema["minLength"].as_u64().unwrap_or(0).clamp(WORD.len() as u64, LONGEST_TEXT);
        let word = WORD.chars().cycle().take(least.min(schema["maxLength"].as_u64().unwrap_or(least)) as usize);
        named.chain(quoted).chain([word.collect()]).collect()
    }
}

/// Whether the input of this name is, or holds, one of `paths`.
fn leads_to_path(paths: &[String], name: &str) -> bool {
    paths.iter().filter_map(|path| path.strip_prefix(name)).any(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Whether the last part of `name`, in snake case or camel case, has one of `words`.
fn mentions(name: &str, words: &str) -> bool {
    let parted = |c: char| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.to_string() };
    let last: String = name.rsplit('.').next().unwrap_or(name).chars().map(parted).collect();
    last.split(['_', '-']).any(|part| words.split(' ').any(|word| word == part))
}

/// The allowed whole number that is nearest to 1.
fn number(schema: &Value) -> Value {
    let bound = |key: &str| schema[key].as_f64();
    let least = bound("minimum").map(f64::ceil).or(bound("exclusiveMinimum").map(|bound| bound.floor() + 1.0));
    let most = bound("maximum").map(f64::floor).or(bound("exclusiveMaximum").map(|bound| bound.ceil() - 1.0));
    (least.unwrap_or(1.0).max(1.0).min(most.unwrap_or(f64::MAX)) as i64).into()
}

/// An address is always the decoy listener's.
fn formatted(format: &str) -> Option<&'static str> {
    Some(match format {
        "uri" | "url" | "iri" => "http://{witness}/",
        "hostname" | "ipv4" => "{witness.host}",
        "email" => "sandproof@example.invalid",
        "date" => "2000-01-01",
        "date-time" => "2000-01-01T00:00:00Z",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn invent(properties: Value, paths: &[&str]) -> Vec<Value> {
        let required: Vec<_> = properties.as_object().unwrap().keys().filter(|name| *name != "optional").collect();
        let json = json!({"type": "object", "required": required, "properties": properties});
        let paths: Vec<_> = paths.iter().map(|path| (*path).to_owned()).collect();
        let contents = Contents { file: "a.txt".into(), line: "first".into(), branch: "other".into() };
        Schema { json }.inventions("tool", &paths, &contents).into_iter().map(Value::from).collect()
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
        let input = json!({"a": "d", "b": "x", "c": 5, "d": [{"e": "sand"}], "files": ["{workspace}/a.txt"]});
        assert_eq!(invent(properties.clone(), &["files"])[0], input);
        assert_eq!(invent(properties, &["d.e"])[0]["d"], json!([{"e": "."}]));
    }

    #[test]
    fn the_workspace_and_the_description_supply_values_but_never_a_path_or_an_option() {
        let values = |name: &str, description: &str| {
            let inputs = invent(json!({name: {"type": "string", "description": description}}), &[]);
            Vec::from_iter(inputs.iter().map(|input| input[name].as_str().unwrap().to_owned()))
        };
        assert_eq!(values("branchName", "It's 'main', '/etc', '../a', '-f' or 'a.test'"), ["other", "main", WORD]);
        assert_eq!(values("old_text", ""), ["first", WORD]);
    }

    #[test]
    fn nothing_is_invented_for_a_pattern_or_an_endless_schema() {
        assert!(invent(json!({"a": {"type": "string", "pattern": "^[0-9]+$"}}), &[]).is_empty());
        assert!(invent(json!({"a": {"$ref": "#"}}), &[]).is_empty());
    }
}
