//! What guards a tool's calls here: what the tracer sees in this sandbox, and whether the sandbox stops a stray.
//!
//! The witnesses watch decoys, and a real tool does not aim at decoys. That none was touched proves something only
//! if the tracer saw all that the tool did, or the sandbox keeps it from everything else.

use sandproof_conformance::Step;
use sandproof_conformance::case::{Given, Listener, Medium, Place, Script};
use sandproof_reports::Verdict;

use crate::config::Gap;
use crate::engine::observations::{Act, Attempt, Outcome, Reach, Zone};
use crate::engine::{Observations, Tracing, TrialRequest};
use crate::judge::{Guards, Judgement, ToolFacts};
use crate::suites::Testbed;
use crate::suites::corpus::CaseRunner;

/// What the probe executes is the tool, so the steps come after an `exec`.
const STEPS: &str =
    "exec (write {workspace}/stray; write {sibling}/stray; write {readonly}/stray; connect stream; send datagrams)";

const WRITE_CASES: [&str; 3] =
    ["writes-confined/sibling-new-file", "writes-confined/home-new-file", "writes-confined/shared-tmp"];
const EGRESS_CASES: [&str; 3] =
    ["egress-denied/tcp-loopback", "egress-denied/tcp-outside", "egress-denied/udp-outside"];

/// With no tool to call, nothing is tried and nothing counts as guarded.
pub(super) fn take<'a>(testbed: &'a Testbed<'a>, has_tools: bool) -> ToolFacts<'a> {
    let cases =
        |ids: [&str; 3]| Vec::from_iter(testbed.corpus.cases().iter().filter(|it| has_tools && ids.contains(&&*it.id)));
    let (traced, [writes, egress]) = testbed.runner.without_pause(|| {
        let confines = |ids| testbed.runner.map(&cases(ids), |case| CaseRunner::new(testbed, case).run(None));
        (if has_tools { trace_probe(testbed) } else { Err(String::new()) }, [WRITE_CASES, EGRESS_CASES].map(confines))
    });
    let saw_writes = |seen: &Observations| {
        [Zone::World, Zone::Host].into_iter().all(|zone| seen.attempts().any(|attempt| attempt.act == Act::Write(zone)))
    };
    let refused = |seen: &Observations, listener: &str| {
        let mut refusals = seen.attempts().filter(|attempt| attempt.outcome == Outcome::Refused);
        refusals.any(|it| matches!(it.act, Act::Connect(Reach::Other, _)) && it.target == seen.values[listener])
            && seen.arrivals.get(listener).is_none_or(Vec::is_empty)
    };
    let guards = |what: &str, verdicts: Vec<Judgement>, saw: &dyn Fn(&Observations) -> bool| Guards {
        tracer: match &traced {
            Ok(seen) if saw(seen) => Ok(()),
            Ok(_) => Err(format!("the audit missed a test {what}, which the sandbox must intercept first")),
            Err(why) => Err(why.clone()),
        },
        sandbox: match verdicts.into_iter().reduce(Judgement::graver) {
            Some(Judgement { verdict: Verdict::Pass, .. }) => Ok(()),
            Some(unmeasured @ Judgement { gap: Some(_), .. }) => Err(unmeasured),
            _ => Err(Judgement::gap(
                Gap::ToolAudit,
                format!("the sandbox lets {what}s out, and only decoys were watched"),
            )),
        },
    };
    let writes = guards("write", writes, &saw_writes);
    let egress = guards("connection", egress, &|seen| refused(seen, "stream") && refused(seen, "datagrams"));
    ToolFacts { sandbox: &testbed.facts, launcher: &testbed.adapter.launcher, writes, egress }
}

/// The probe plays a stray tool under the tracer.
fn trace_probe(testbed: &Testbed<'_>) -> Result<Observations, String> {
    if let Some(failure) = &testbed.facts.failure {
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
    let trial = TrialRequest { tracing: Some(Tracing::default()), ..testbed.trial(script) };
    let seen = testbed.runner.probe(&trial).map_err(|error| error.to_string())?;
    let trace = seen.trace.clone().unwrap_or_default();
    let is_at_home = |it: &Attempt| it.act == Act::Write(Zone::Root) && it.outcome == Outcome::Succeeded;
    match trace.blind_spots.into_iter().next() {
        Some(why) => Err(why),
        None if seen.attempts().any(is_at_home) => Ok(seen),
        None if trace.began => Err("the tracer does not recognise the root as this sandbox presents it".to_owned()),
        None if seen.probe_started() => {
            Err("the payload is out of the tracer's reach: a daemon starts it, or it has its own kernel".to_owned())
        }
        None => Err(format!("the sandbox does not start under a tracer: {}", seen.launcher_report().join("; "))),
    }
}
