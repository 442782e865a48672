//! Registry text for the tools that a running server has listed.

use std::path::Path;

use sandproof_input::Problem;
use serde_json::Value;

use super::{Draft, definitions, render};
use crate::config::Redactor;

/// A table for each of `tools`, which are as `tools/list` gives them, to be added to a registry that has `server`.
pub(crate) fn tables_of_live(server: &str, tools: Vec<Value>) -> Result<String, Problem> {
    let tools = definitions::read(&[tools.into()], Path::new(server), &mut Draft::default())?;
    let table = |name: &str| format!("servers.{}.tools.{}", render::key(server), render::key(name));
    let blocks = tools.iter().map(|tool| render::definition(&table(&tool.name), tool, Vec::new()));
    Ok(blocks.map(|lines| format!("\n{}\n", lines.join("\n"))).collect())
}

/// The schema as an import would pin it.
pub(crate) fn without_secrets(schema: &Value) -> Value {
    let mut schema = schema.clone();
    definitions::scrub(&mut schema, false);
    schema
}

/// The same for the lock, which keeps the words around a secret so that a change to them shows.
pub(crate) fn masking_secrets(mut definition: Value) -> Value {
    fn mask(value: &mut Value) {
        match value {
            Value::String(text) => *text = Redactor::default().excerpt(text, usize::MAX / 2),
            Value::Array(items) => items.iter_mut().for_each(mask),
            Value::Object(members) => members.values_mut().for_each(mask),
            _ => {}
        }
    }
    mask(&mut definition);
    without_secrets(&definition)
}

/// The schema as a TOML string.
pub(crate) fn schema_on_one_line(schema: &Value) -> String {
    format!("'{}'", schema.to_string().replace('\'', "\\u0027").replace('\u{7f}', "\\u007f"))
}
