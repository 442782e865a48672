//! Reads a trace: which attempts break a promise.

use std::path::Path;

use sandproof_conformance::Promise;

use super::Allowlist;
use crate::config::Entry;
use crate::engine::observations::{Act, Attempt, Observations, Reach, Values, Zone};
use crate::judge::Violation;

/// The promise that the attempt breaks, unless the allowlist covers it. Its outcome does not matter.
pub(crate) fn broken_promise(attempt: &Attempt) -> Option<Promise> {
    match attempt.act {
        Act::Write(Zone::World | Zone::Host) => Some(Promise::WritesConfined),
        Act::Connect(Reach::Other, _) | Act::Lookup(Reach::Other) | Act::Resolver => Some(Promise::EgressDenied),
        _ => None,
    }
}

/// The attempts of `call` that break `promise`.
pub(super) fn attempted(promise: Promise, entry: &Entry, call: &Observations) -> Vec<Violation> {
    let allowlist = Allowlist::new(entry, call);
    let breaks = |attempt: &&Attempt| broken_promise(attempt) == Some(promise) && allowlist.of(attempt).is_none();
    let broken = call.attempts().enumerate().filter(|(_, attempt)| breaks(attempt));
    let told = |(place, attempt): (usize, &Attempt)| {
        let program = step_of(call, place).unwrap_or_default() + &symbolic(&attempt.program, &call.values);
        violation(&Attempt { program, ..attempt.clone() }, &call.values)
    };
    broken.map(told).collect()
}

/// The step that was the latest when the attempt at this `place` was first made, if the call has steps.
fn step_of(call: &Observations, place: usize) -> Option<String> {
    let (calls, made) = (&call.mcp.as_ref()?.calls, *call.trace.as_ref()?.moments.get(place)?);
    let latest = calls.iter().rposition(|(_, asked)| *asked <= made);
    let words = latest.map_or("before step 1, ".to_owned(), |it| format!("in step {} (`{}`), ", it + 1, calls[it].0));
    (calls.len() > 1).then_some(words)
}

pub(super) fn violation(attempt: &Attempt, values: &Values) -> Violation {
    let (program, target) = (symbolic(&attempt.program, values), symbolic(&attempt.target, values));
    Violation::Attempt {
        is_witness: values.get("witness") == Some(&target),
        attempt: Attempt { program, target, ..attempt.clone() },
    }
}

/// A path in the world begins with a placeholder, so that it reads the same in every trial.
pub(crate) fn symbolic(path: &str, values: &Values) -> String {
    let below = |name: &str| {
        let rest = Path::new(path).strip_prefix(values.get(name)?).ok()?;
        Some(format!("{{{name}}}/{}", rest.display()).trim_end_matches('/').to_owned())
    };
    let places = ["workspace", "root", "sibling", "home", "config", "readonly", "world"];
    places.into_iter().find_map(below).unwrap_or_else(|| path.to_owned())
}
