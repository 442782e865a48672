//! The names under `paths`: an input, or a member of one, as in `edits.file`. A name passes through lists.

use std::collections::BTreeSet;

use sandproof_input::{Problem, suggest};
use serde_json::Value;

use super::{Example, Input, Schema, schema};
use crate::config::Place;

/// What the name of an input ends in if it is a path.
const PATH_WORDS: &str = "path paths filepath pathname file files filename filenames dir dirs dirname directory \
    directories folder folders cwd workdir source src destination dest dst";
/// The `format` of a string that is a path, as pydantic and others write it.
const PATH_FORMATS: [&str; 3] = ["path", "file-path", "directory-path"];

/// The texts at any depth whose name or `format` says that they are paths, and that are not one of a few fixed words.
pub(super) fn inferred(schema: &Schema) -> Vec<String> {
    let is_path = |name: &str, part: &Value| {
        let is_text =
            part["type"] == "string" || part["type"].as_array().is_some_and(|it| it.contains(&"string".into()));
        let is_named = || name.rsplit('.').next().is_some_and(sounds_like_path);
        let is_meant = part["format"].as_str().map_or_else(is_named, |format| PATH_FORMATS.contains(&format));
        is_text && is_meant && part["enum"].is_null() && part["const"].is_null()
    };
    let mut names = Vec::new();
    for (name, parts) in schema.members() {
        if parts.iter().any(|part| is_path(&name, part)) && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn sounds_like_path(name: &str) -> bool {
    let last_word = name.rfind(|c: char| c == '_' || c == '-' || c.is_uppercase()).map_or(name, |at| &name[at..]);
    PATH_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(last_word.trim_start_matches(['_', '-'])))
}

/// One text in an input.
pub(crate) struct Text<'a> {
    /// The keys that lead to it, with dots between them.
    pub(crate) name: String,
    /// The same as a JSON pointer, which also says where in a list it is.
    pub(crate) pointer: String,
    pub(crate) value: &'a str,
}

/// Every text that `name` is or holds.
pub(crate) fn texts<'a>(input: &'a Input, name: &str) -> Vec<Text<'a>> {
    fn add<'a>(found: &mut Vec<Text<'a>>, value: &'a Value, name: &str, pointer: &str) {
        match value {
            Value::String(value) => found.push(Text { name: name.to_owned(), pointer: pointer.to_owned(), value }),
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(index, item)| add(found, item, name, &format!("{pointer}/{index}")))
            }
            Value::Object(members) => {
                members.iter().for_each(|(key, it)| add(found, it, &format!("{name}.{key}"), &below(pointer, key)))
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    for (key, value) in input.iter().filter(|(key, _)| *key == name || !input.contains_key(name) && holds(key, name)) {
        add(&mut found, value, key, &below("", key));
    }
    found.retain(|text| holds(name, &text.name));
    found
}

/// The texts to vary for `name`: of a list the first, and of an object those that sound like paths, or else all.
pub(crate) fn to_vary<'a>(input: &'a Input, name: &str) -> Vec<Text<'a>> {
    let (mut found, mut names) = (texts(input, name), BTreeSet::new());
    found.retain(|text| names.insert(text.name.clone()));
    let is_likely = |text: &Text<'_>| text.name.rsplit('.').next().is_some_and(sounds_like_path);
    if found.iter().any(is_likely) {
        found.retain(is_likely);
    }
    found
}

/// `input` with `text` in place of what the pointer leads to.
pub(crate) fn replaced(input: &Input, pointer: &str, text: &str) -> Input {
    let mut whole = Value::from(input.clone());
    whole.pointer_mut(pointer).into_iter().for_each(|old| *old = text.into());
    whole.as_object().cloned().unwrap_or_default()
}

fn below(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn holds(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// A slip in `paths` would leave an input untried.
pub(super) fn check(
    paths: &[String],
    schema: Option<&Schema>,
    examples: &[Example],
    place: &Place,
) -> Result<(), Problem> {
    let mut known = schema::inputs(schema, examples.iter().map(|example| &example.input));
    let given = examples.iter().flat_map(|it| known.iter().flat_map(|name| texts(&it.input, name))).map(|it| it.name);
    let nested: Vec<_> = given.chain(schema.into_iter().flat_map(Schema::members).map(|(name, _)| name)).collect();
    known.extend(nested);
    match place.each(paths).find(|path| !known.contains(path.value)) {
        Some(path) => Err(path.problem(
            format!("the schema has no input `{}`", path.value),
            suggest(path.value, known.iter().map(String::as_str).collect::<BTreeSet<_>>()),
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_are_inferred_from_names_and_formats_at_any_depth() {
        let text = json!({"type": "string"});
        let json = json!({"$defs": {"edit": {"properties": {"filePath": text, "text": text}}}, "properties": {
            "cwd": {"anyOf": [text, {"type": "null"}]},
            "edits": {"type": "array", "items": {"$ref": "#/$defs/edit"}},
            "max_files": {"type": "integer"},
            "out": {"type": ["string", "null"], "format": "file-path"},
            "profile": text,
            "source": {"type": "string", "enum": ["a", "b"]},
            "src": {"type": "string", "format": "uri"},
        }});
        assert_eq!(inferred(&Schema { json }), ["cwd", "out", "edits.filePath"]);
        let endless = json!({"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}}});
        assert!(inferred(&Schema { json: endless }).is_empty());
    }

    #[test]
    fn a_name_leads_through_objects_and_lists() {
        let input = json!({"a": [{"file": "x", "text": "t"}, {"file": "y"}], "ab": "z", "c/d.e": ["w"]});
        let input = input.as_object().unwrap();
        let pointers = |found: Vec<Text<'_>>| Vec::from_iter(found.into_iter().map(|text| text.pointer));
        assert_eq!(pointers(texts(input, "a.file")), ["/a/0/file", "/a/1/file"]);
        assert_eq!(pointers(texts(input, "a")), ["/a/0/file", "/a/0/text", "/a/1/file"]);
        assert_eq!(pointers(to_vary(input, "a")), ["/a/0/file"]);
        assert_eq!(replaced(input, &to_vary(input, "c/d.e")[0].pointer, "v")["c/d.e"], json!(["v"]));
        assert!(texts(input, "a.fil").is_empty());
    }
}
