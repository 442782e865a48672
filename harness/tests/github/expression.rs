//! As much of GitHub's expression language as action.yml uses. Every value is a string, and the empty one is false.

use serde_json::Value;

/// Replaces each `${{ … }}`. A value that is put in is not read again.
pub(crate) fn interpolate(text: &str, contexts: &Value) -> String {
    let mut parts = text.split("${{");
    let head = parts.next().unwrap_or_default().to_owned();
    parts.fold(head, |done, part| {
        let (expression, tail) = part.split_once("}}").unwrap();
        done + &evaluate(expression, contexts) + tail
    })
}

pub(crate) fn evaluate(expression: &str, contexts: &Value) -> String {
    let value = |part: &str| evaluate(part, contexts);
    let truth = |holds: bool| if holds { "true" } else { "" }.to_owned();
    let expression = expression.trim();
    if let Some((left, right)) = expression.split_once("||") {
        return Some(value(left)).filter(|left| !left.is_empty()).unwrap_or_else(|| value(right));
    }
    if let Some((left, right)) = expression.split_once("&&") {
        return if value(left).is_empty() { String::new() } else { value(right) };
    }
    if let Some((left, right)) = expression.split_once("!=") {
        return truth(value(left) != value(right));
    }
    if let Some(literal) = expression.strip_prefix('\'') {
        return literal.strip_suffix('\'').unwrap().to_owned();
    }
    if expression == "always()" {
        return truth(true);
    }
    // GitHub reads a mistyped input or step as empty, and a test should not.
    let path: Vec<_> = expression.split('.').collect();
    assert!(contexts[path[0]].get(path[1]).is_some(), "`{expression}` names nothing");
    path.iter().fold(contexts, |value, key| &value[key]).as_str().unwrap_or_default().to_owned()
}
