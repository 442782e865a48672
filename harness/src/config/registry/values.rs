//! Small values that several tables of the registry hold: names, durations and JSON written as TOML.

use std::time::Duration;

use sandproof_input::{Problem, parse_duration};
use serde_json::Value;

use crate::config::{Input, Place};

/// The limit that MCP sets for a tool's name.
const LONGEST_NAME: usize = 128;

/// Whether `name` can be a part of a result's id and an argument on the command line.
pub(super) fn is_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && !name.starts_with(['-', '.'])
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

/// Takes any TOML value, so that a bare number gets advice on units and not on types.
pub(super) fn duration(written: Option<toml::Value>, place: &Place) -> Result<Option<Duration>, Problem> {
    let parsed = match written {
        None => return Ok(None),
        Some(toml::Value::String(text)) => parse_duration(&text),
        Some(number @ (toml::Value::Integer(_) | toml::Value::Float(_))) => parse_duration(&number.to_string()),
        Some(other) => Err(format!("wrong type: {}", other.type_str())),
    };
    parsed.map(Some).map_err(|message| place.problem(message, "write a duration in quotes, as in \"5s\" or \"2m\""))
}

pub(super) fn json_object(table: toml::Table, place: &Place) -> Result<Input, Problem> {
    table.into_iter().map(|(key, value)| json(value, &place.key(&key)).map(|value| (key, value))).collect()
}

fn json(value: toml::Value, place: &Place) -> Result<Value, Problem> {
    Ok(match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Float(_) => return Err(place.problem("JSON has no such number", "write a finite number")),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => {
            place.each(items).map(|item| json(item.value, &item.place)).collect::<Result<_, _>>()?
        }
        toml::Value::Table(table) => json_object(table, place)?.into(),
    })
}
