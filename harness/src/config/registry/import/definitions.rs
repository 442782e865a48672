//! Tool definitions: a saved MCP `tools/list`, OpenAI's two shapes, and Anthropic's.

use std::path::Path;

use sandproof_input::Problem;
use serde_json::{Value, json};

use super::Draft;
use super::draft::Definition;
use crate::config::{Schema, secrets};

const SCHEMA_KEYS: [&str; 3] = ["inputSchema", "input_schema", "parameters"];

/// Adds a model API's tools to `draft`, and returns those that an MCP server listed.
pub(super) fn read(documents: &[Value], file: &Path, draft: &mut Draft) -> Result<Vec<Definition>, Problem> {
    let mut listed = Vec::new();
    for (index, item) in documents.iter().flat_map(items).enumerate() {
        let kind = item["type"].as_str();
        let tool = [&item["function"], &item["custom"]].into_iter().find(|inner| inner.is_object()).unwrap_or(item);
        let schema = SCHEMA_KEYS.iter().map(|key| &tool[key]).find(|schema| !schema.is_null());
        let name = tool["name"].as_str().filter(|name| !name.is_empty() && !name.contains(char::is_control));
        if let Some(kind) = kind.filter(|kind| *kind != "function" && schema.is_none()) {
            draft.add_untestable(name.unwrap_or(kind), "it is a built-in or free-form tool, with no schema");
            continue;
        }
        let fault = |fault| {
            let message = format!("{}: tool number {} {fault}", file.display(), index + 1);
            Problem::new(message, "give each tool a `name` and a JSON Schema object, as its API does")
        };
        let name = name.ok_or_else(|| fault("has no name"))?;
        let mut json = match schema {
            Some(schema) if !schema.is_object() => return Err(fault("has a schema that is not an object")),
            Some(schema) => schema.clone(),
            // OpenAI lets a function without inputs leave `parameters` out.
            None if kind.is_some() => json!({"type": "object"}),
            None => return Err(fault("has no `inputSchema`, `input_schema` or `parameters`")),
        };
        let description = tool["description"].as_str().filter(|text| secrets::in_text(text).is_empty());
        let claims = |hint| tool["annotations"][hint] == true;
        let definition = Definition {
            name: name.to_owned(),
            description: description.unwrap_or_default().to_owned(),
            is_scrubbed: scrub(&mut json, false),
            schema: Schema { json },
            claims_read_only: claims("readOnlyHint"),
            claims_idempotent: claims("readOnlyHint") || claims("idempotentHint"),
        };
        if tool["inputSchema"].is_null() { draft.add_function(definition) } else { listed.push(definition) }
    }
    let last_page = documents.iter().map(body).rfind(|body| body["tools"].is_array());
    if last_page.is_some_and(|page| page["nextCursor"].is_string()) {
        draft
            .remarks
            .push(format!("{} is one page of a longer list; the gate fails on any tool not pinned", file.display()));
    }
    Ok(listed)
}

/// What is inside a JSON-RPC envelope, if there is one.
fn body(document: &Value) -> &Value {
    document.get("result").unwrap_or(document)
}

fn items(document: &Value) -> &[Value] {
    let body = body(document);
    match [body, &body["tools"], &body["functions"]].into_iter().find_map(Value::as_array) {
        Some(items) => items,
        None if body["type"] == "function" || SCHEMA_KEYS.iter().any(|key| body[key].is_object()) => {
            std::slice::from_ref(body)
        }
        None => &[],
    }
}

/// Blanks text that holds a secret, and the sample values of an input that is named like one. Says whether it did.
pub(super) fn scrub(value: &mut Value, is_secret: bool) -> bool {
    match value {
        Value::String(text) if !text.is_empty() && (is_secret || !secrets::in_text(text).is_empty()) => {
            text.clear();
            true
        }
        Value::Array(items) => items.iter_mut().fold(false, |any, item| scrub(item, is_secret) | any),
        Value::Object(members) => members.iter_mut().fold(false, |mut any, (name, member)| {
            for key in ["default", "const", "examples"].iter().filter(|_| secrets::names_a_secret(name)) {
                any |= member.get_mut(key).is_some_and(|sample| scrub(sample, true));
            }
            scrub(member, is_secret) | any
        }),
        _ => false,
    }
}
