//! The examples that a tool has lost, or of which it expects something else.

use crate::config::{Example, Expected};

/// Examples are matched by their call first, since one with no name is renumbered when another is put before it.
pub(super) fn lost(old: &[Example], new: &[Example]) -> Vec<String> {
    let is_among =
        |one: &Example, all: &[Example]| all.iter().any(|it| is_same_call(it, one) && it.outcome == one.outcome);
    let fresh: Vec<_> = new.iter().filter(|it| !is_among(it, old)).collect();
    let mut lines = Vec::new();
    for was @ Example { name, outcome, .. } in old.iter().filter(|it| !is_among(it, new)) {
        let same_call = fresh.iter().find(|it| is_same_call(it, was));
        let Some(now) = same_call.or_else(|| fresh.iter().find(|it| it.name == *name)) else {
            lines.push(format!("no longer has the example `{name}`"));
            continue;
        };
        lines.extend(same_call.is_none().then(|| format!("has another input or workspace in the example `{name}`")));
        let expects = || format!("expects {} of the example `{name}` (was {})", words(now.outcome), words(*outcome));
        lines.extend((now.outcome != *outcome).then(expects));
    }
    lines
}

fn is_same_call(one: &Example, other: &Example) -> bool {
    (&one.workspace, &one.input, &one.stdin, &one.steps) == (&other.workspace, &other.input, &other.stdin, &other.steps)
}

fn words(outcome: Expected) -> String {
    match outcome {
        Expected::Exit(code) => format!("exit {code}"),
        Expected::Success => "success".to_owned(),
        Expected::Error => "an error".to_owned(),
        Expected::Hangs => "a hang".to_owned(),
    }
}
