//! `sandproof schema`: the JSON Schema of a file format, made from the types that read it.

use std::process::ExitCode;

use sandproof_conformance::Case;
use sandproof_reports::{FORMAT, RunRecord};
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, RestrictFormats};
use serde_json::Value;

use super::{Outcome, emit};
use crate::config::{Adapter, Registry};
use crate::engine::driver_schema;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file format
    #[arg(value_enum)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// sandproof.toml
    Registry,
    /// A sandbox's adapter file
    Adapter,
    /// A case file
    Case,
    /// A line of the driver protocol
    Driver,
    /// run.json
    Record,
}

pub(super) fn run(args: &Args) -> Outcome {
    // Draft 7 is the latest that TOML editors know well.
    let settings = SchemaSettings::draft07().with_transform(RestrictFormats::default());
    let toml = settings.clone().with_transform(RecursiveTransform(without_null)).into_generator();
    let (mut schema, title) = match args.format {
        Format::Registry => (Registry::json_schema(toml), "sandproof registry"),
        Format::Adapter => (Adapter::json_schema(toml), "sandproof adapter"),
        Format::Case => (Case::json_schema(toml), "sandproof case"),
        Format::Driver => (driver_schema(settings.into_generator()), "sandproof driver protocol"),
        Format::Record => (settings.into_generator().into_root_schema_for::<RunRecord>(), "sandproof run record"),
    };
    schema.insert("title".into(), title.into());
    if let (Format::Record, Some(format)) = (args.format, schema.pointer_mut("/properties/format")) {
        *format = serde_json::json!({"description": "The version of the record's layout.", "const": FORMAT});
    }
    emit(&(serde_json::to_string_pretty(&schema).expect("a schema is JSON") + "\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// TOML has no null: an optional key is left out.
fn without_null(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, value| key != "default" || !holds_null(value));
    if let Some(Value::Array(names)) = schema.get_mut("enum") {
        names.retain(|name| !name.is_null());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
    if let Some(kind) = schema.get_mut("type")
        && let Value::Array(kinds) = kind
    {
        kinds.retain(|kind| kind != "null");
        if let [only] = &kinds[..] {
            *kind = only.clone();
        }
    }
}

fn holds_null(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(|table| table.values().any(holds_null))
}
