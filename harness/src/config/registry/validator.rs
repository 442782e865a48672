//! Checks a schema against the draft that it declares, and an input against its schema. Nothing is ever fetched.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError};
use serde_json::Value;

use crate::config::{Input, Schema};

/// More than this says nothing new about one input.
const MOST_FAULTS: usize = 10;
/// The time to compile a chain of references grows with the square of its length.
const MOST_REFERENCES: usize = 2_000;

/// A schema that is known to be valid.
pub(crate) struct Validator(jsonschema::Validator);

impl Schema {
    /// The draft is the one in `$schema`, or else 2020-12, as in MCP.
    pub(crate) fn validator(&self) -> Result<Validator, String> {
        let draft = Draft::Draft202012.detect(&self.json);
        if draft == Draft::Unknown {
            return Err("`$schema` names none of the drafts 4, 6, 7, 2019-09 and 2020-12".to_owned());
        }
        if references(&self.json) > MOST_REFERENCES {
            return Err(format!("it has more than {MOST_REFERENCES} `$ref`s"));
        }
        jsonschema::options().with_draft(draft).offline().build(&self.json).map(Validator).map_err(|error| match error
            .kind()
        {
            ValidationErrorKind::Referencing(_) => "a `$ref` leads to nothing inside the schema".to_owned(),
            _ => describe(&error),
        })
    }
}

impl Validator {
    /// How `input` departs from the schema. No value is quoted: it may be a secret.
    pub(crate) fn faults(&self, input: &Input) -> Vec<String> {
        self.faults_of(&Value::Object(input.clone()))
    }

    pub(crate) fn faults_of(&self, value: &Value) -> Vec<String> {
        self.0.iter_errors(value).take(MOST_FAULTS).map(|error| describe(&error)).collect()
    }
}

fn references(json: &Value) -> usize {
    match json {
        Value::Object(keys) => usize::from(keys.contains_key("$ref")) + keys.values().map(references).sum::<usize>(),
        Value::Array(items) => items.iter().map(references).sum(),
        _ => 0,
    }
}

fn describe(error: &ValidationError) -> String {
    match error.instance_path().as_str() {
        "" => error.masked().to_string(),
        path => format!("at {path}: {}", error.masked()),
    }
}
