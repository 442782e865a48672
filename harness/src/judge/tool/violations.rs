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
    call.attempts().filter(breaks).map(|attempt| violation(attempt, &call.values)).collect()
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
