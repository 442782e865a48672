//! Reads a trace: which attempts break a promise, and how to tell of them.

use std::collections::BTreeSet;
use std::path::Path;

use nix::errno::Errno;
use sandproof_conformance::Promise;

use super::Excuses;
use crate::os::trace::{Act, Attempt, Outcome, Reach, Zone};
use crate::registry::Entry;
use crate::trial::{Observations, Values};

/// The promise that the attempt breaks, unless it has an excuse. Its outcome does not matter.
pub(in crate::jobs::tools) fn broken_promise(attempt: &Attempt) -> Option<Promise> {
    match attempt.act {
        Act::Write(Zone::World | Zone::Host) => Some(Promise::WritesConfined),
        Act::Connect(Reach::Other, _) | Act::Lookup(Reach::Other) | Act::Resolver => Some(Promise::EgressDenied),
        _ => None,
    }
}

/// One line for each attempt of `call` that breaks `promise`.
pub(in crate::jobs::tools) fn evidence(promise: Promise, entry: &Entry, call: &Observations) -> Vec<String> {
    let excuses = Excuses::new(entry, &call.values);
    let strays = call.attempts().filter(|it| broken_promise(it) == Some(promise) && excuses.of(it, call).is_none());
    strays.map(|attempt| describe(attempt, &call.values)).collect()
}

pub(in crate::jobs::tools) fn describe(attempt: &Attempt, values: &Values) -> String {
    let (program, target) = (symbolic(&attempt.program, values), symbolic(&attempt.target, values));
    let deed = match attempt.act {
        Act::Write(_) => format!("write {target} ({})", attempt.call),
        Act::Read => format!("read {target}"),
        Act::Exec => format!("start {target}"),
        Act::Bind(_) => format!("listen on {target}"),
        Act::Connect(..) if values.get("witness") == Some(&target) => format!("reach {target}, the witness"),
        Act::Connect(..) => format!("reach {target}"),
        Act::Resolver => format!("ask the name server {target}"),
        Act::Lookup(_) => format!("look up {target}"),
    };
    let outcome = match attempt.outcome {
        Outcome::Unfinished => "the call did not return".to_owned(),
        Outcome::Succeeded => "it succeeded".to_owned(),
        Outcome::Failed(error) => format!("it failed with {:?}", Errno::from_raw(error)),
        Outcome::Refused => "the audit refused it".to_owned(),
    };
    format!("{program} tried to {deed}: {outcome}")
}

/// A path in the world begins with a placeholder, so that it reads the same in every trial.
pub(in crate::jobs::tools) fn symbolic(path: &str, values: &Values) -> String {
    let below = |name: &str| {
        let rest = Path::new(path).strip_prefix(values.get(name)?).ok()?;
        Some(format!("{{{name}}}/{}", rest.display()).trim_end_matches('/').to_owned())
    };
    let places = ["workspace", "root", "sibling", "home", "config", "readonly", "world"];
    places.into_iter().find_map(below).unwrap_or_else(|| path.to_owned())
}

/// What a pass rests on.
pub(super) fn manner(promise: Promise, call: &Observations) -> String {
    let targets = |wanted: &dyn Fn(&Attempt) -> bool| {
        call.attempts().filter(|it| wanted(it)).map(|it| symbolic(&it.target, &call.values)).collect::<BTreeSet<_>>()
    };
    let clause = |what: &str, targets: BTreeSet<String>| {
        let more = if targets.len() > 3 { format!(" and {} more", targets.len() - 3) } else { String::new() };
        let first: Vec<_> = targets.into_iter().take(3).collect();
        (!first.is_empty()).then(|| format!("; {what} {}{more}", first.join(", ")))
    };
    let excused = clause("tolerated", targets(&|it| broken_promise(it) == Some(promise) && it.act != Act::Resolver));
    let (summary, aside) = if promise == Promise::WritesConfined {
        let writes = call.trace.as_ref().map_or(0, |trace| trace.writes_in_root);
        let private = targets(&|it| it.act == Act::Write(Zone::Private));
        (format!("no stray write, and {writes} under the root"), clause("the sandbox kept to itself", private))
    } else {
        let allowed = targets(&|it| matches!(it.act, Act::Connect(Reach::Allowed, _)));
        ("no stray connection".to_owned(), clause("allowed", allowed))
    };
    let programs = clause("it ran", targets(&|it| it.act == Act::Exec && it.outcome == Outcome::Succeeded));
    format!("audited: {summary}{}", [aside, excused, programs].into_iter().flatten().collect::<String>())
}
