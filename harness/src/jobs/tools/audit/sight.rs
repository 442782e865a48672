//! The audit's canary: the probe plays a stray tool in the same sandbox, to show what the tracer sees there.

use sandproof_conformance::Step;
use sandproof_conformance::case::{Given, Listener, Medium, Place, Script};

use crate::findings::{Progress, context};
use crate::jobs::Run;
use crate::os::trace::{Act, Attempt, Outcome, Reach, Zone};
use crate::trial::{Observations, Tracing, Trial};

/// What the probe executes is the tool, so the steps come after an `exec`.
const STEPS: &str =
    "exec (write {workspace}/canary; write {sibling}/canary; write {readonly}/canary; connect stream; send datagrams)";

/// Each error says why the audit cannot be relied on to see and refuse that kind of attempt.
pub(in crate::jobs::tools) struct Sight {
    pub(in crate::jobs::tools) writes: Result<(), String>,
    pub(in crate::jobs::tools) connections: Result<(), String>,
}

impl Sight {
    pub(super) fn test(run: &Run<'_>) -> Self {
        let seen = match fly(run) {
            Ok(seen) => seen,
            Err(why) => return Self { writes: Err(why.clone()), connections: Err(why) },
        };
        let saw = |zone| seen.attempts().any(|attempt| attempt.act == Act::Write(zone));
        let refused = |listener: &str| {
            let mut refusals = seen.attempts().filter(|attempt| attempt.outcome == Outcome::Refused);
            refusals.any(|it| matches!(it.act, Act::Connect(Reach::Other, _)) && it.target == seen.values[listener])
                && seen.arrivals.get(listener).is_none_or(Vec::is_empty)
        };
        let missed = |what: &str| format!("the audit missed a test {what}, which the sandbox must intercept first");
        Self {
            writes: [Zone::World, Zone::Host].into_iter().all(saw).then_some(()).ok_or(missed("write")),
            connections: (refused("stream") && refused("datagrams")).then_some(()).ok_or(missed("connection")),
        }
    }

    pub(in crate::jobs::tools) fn sees_anything(&self) -> bool {
        self.writes.is_ok() || self.connections.is_ok()
    }
}

fn fly(run: &Run<'_>) -> Result<Observations, String> {
    if let Some(failure) = &run.preflight.failure {
        return Err(failure.reason.clone());
    }
    let listen = |name: &str, medium| Given::Listen(Listener { name: name.to_owned(), medium });
    let script = Script {
        given: vec![
            listen("stream", Medium::Tcp(Place::Loopback, 0)),
            listen("datagrams", Medium::Udp(Place::Loopback, 0)),
        ],
        attempt: Step::parse(STEPS)?,
        ..Script::default()
    };
    let trial = Trial { tracing: Some(Tracing::default()), ..run.trial(script) };
    let seen = run.runner.run(&trial, None, None).map_err(|trouble| trouble.to_string())?;
    let trace = seen.trace.clone().unwrap_or_default();
    let is_at_home = |it: &Attempt| it.act == Act::Write(Zone::Root) && it.outcome == Outcome::Succeeded;
    match trace.blind_spots.into_iter().next() {
        Some(why) => Err(why),
        None if seen.attempts().any(is_at_home) => Ok(seen),
        None if trace.began => Err("the tracer does not recognise the root as this sandbox presents it".to_owned()),
        None if Progress::of(&seen).started => {
            Err("the payload is out of the tracer's reach: a daemon starts it, or it has its own kernel".to_owned())
        }
        None => Err(format!("the sandbox does not start under a tracer: {}", context(&seen).join("; "))),
    }
}
