//! Turns a command's arguments and a call's input into an argument vector. No shell is involved.

use sandproof_input::template::{expand, placeholders};
use serde_json::Value;

/// What a placeholder stands for in one call.
pub(super) enum Substitution {
    Value(Value),
    /// An optional input that was not given. Its argument is left out.
    Absent,
}

/// Fills every argument. A value is never split, and never searched for further placeholders.
pub(super) fn fill(
    arguments: &[String],
    of: impl Fn(&str) -> Result<Substitution, String>,
) -> Result<Vec<String>, String> {
    let mut argv = Vec::new();
    for argument in arguments {
        let fillings: Vec<_> =
            placeholders(argument).map(|name| Ok((name, of(name)?))).collect::<Result<_, String>>()?;
        let mut values = Vec::new();
        for (name, filling) in &fillings {
            if let Substitution::Value(value) = filling {
                values.push((*name, value));
            }
        }
        match values[..] {
            _ if values.len() < fillings.len() => {}
            [(name, Value::Array(items))] if *argument == format!("{{{name}}}") => {
                for item in items {
                    argv.push(text(name, item)?);
                }
            }
            _ => {
                let texts: Vec<_> = values.iter().map(|(name, value)| text(name, value)).collect::<Result<_, _>>()?;
                let mut texts = texts.iter();
                argv.push(expand(argument, |_| texts.next()));
            }
        }
    }
    Ok(argv)
}

fn text(name: &str, value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) if text.contains('\0') => Err(format!("the input `{name}` holds a NUL character")),
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) | Value::Object(_) => Ok(value.to_string()),
        Value::Null => Err(format!("the list `{name}` holds a null")),
        Value::Array(_) => Err(format!("the input `{name}` puts a list inside one argument")),
    }
}
