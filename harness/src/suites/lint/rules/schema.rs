//! Each tool has a valid JSON Schema for an object, so that a call can be checked before it runs.

use crate::config::{Registry, Target};
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};

pub(super) const RULE: Rule = Rule { code: "schema", title: "Every tool has a valid JSON Schema", check };

fn check(registry: &Registry) -> Outcome {
    let tools: Vec<_> = Target::all(registry).collect();
    let unpinned = registry.servers.iter().filter(|server| server.tools.is_empty()).map(|server| {
        let fix = "Run `sandproof install`, which pins them in the lock.";
        LintFinding::in_tool(&server.name, &server.place, "none of the server's tools is registered", fix)
    });
    Outcome::new(tools.len(), "schema", tools.iter().filter_map(finding).chain(unpinned))
}

fn finding(tool: &Target) -> Option<LintFinding> {
    let (reason, fix) = match tool.schema.map(|schema| (schema, schema.validator())) {
        None => ("it has no schema".to_owned(), "Add `schema`. With no input, `{ type = \"object\" }` will do."),
        Some((_, Err(fault))) => (
            format!("its schema is not valid: {fault}"),
            "Correct it for the draft in `$schema`, or else 2020-12. A `$ref` is never fetched: use `$defs`.",
        ),
        Some((schema, Ok(_))) if !schema.is_for_object() => {
            ("its schema does not describe an object".to_owned(), "Give the schema's root the `type` \"object\".")
        }
        Some(_) => return None,
    };
    Some(LintFinding::in_tool(&tool.name, &tool.place.key("schema"), reason, fix))
}
