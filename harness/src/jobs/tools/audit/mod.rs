//! The audited pass of an example: it comes first, and decides whether the call may be made again untraced.

mod excuses;
mod interference;
mod needs;
mod sight;
mod strays;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sandproof_conformance::Promise;
use sandproof_conformance::case::Ending;
use sandproof_reports::LeastPolicy;

pub(super) use excuses::{Excuse, Excuses};
pub(super) use interference::interference;
pub(super) use needs::reads_too;
pub(super) use sight::Sight;
pub(super) use strays::{broken_promise, describe, evidence, symbolic};

use super::Callable;
use super::example;
use crate::gap::Gap;
use crate::jobs::Run;
use crate::os::trace::{Act, Attempt, Outcome, Reach, Transport, Zone};
use crate::registry::{Entry, Example};
use crate::trial::{End, Observations, Tracing, Values};
use crate::verdict::Judgement;
use needs::Needs;

/// A traced call that should end by itself gets this many times its timeout.
pub(super) const SLOWDOWN: u32 = 4;

type Remembered = Arc<OnceLock<Arc<Audited>>>;

/// What a run's audits have shown.
#[derive(Default)]
pub(in crate::jobs) struct Audits {
    sight: OnceLock<Sight>,
    /// By the names of the callable and the example.
    examples: Mutex<HashMap<(String, String), Remembered>>,
    /// By the name of the entry.
    needs: Mutex<HashMap<String, Needs>>,
}

/// The audit of one example.
pub(super) struct Audited {
    /// Absent if nothing can be traced here, or the trial could not be held.
    pub(super) pass: Option<Observations>,
    /// Why the pass may have missed a write, and a connection.
    doubts: [Option<String>; 2],
    /// How further calls of the example are to be traced, or the verdict on whatever would need one.
    pub(super) repeat: Result<Option<Tracing>, Judgement>,
}

impl Audits {
    pub(super) fn sight(&self, run: &Run<'_>) -> &Sight {
        self.sight.get_or_init(|| run.runner.without_pause(|| Sight::test(run)))
    }

    /// Audits the example unless that has been done.
    pub(super) fn of<C: Callable>(&self, run: &Run<'_>, tool: &C, example: &Example<C::Outcome>) -> Arc<Audited> {
        let key = (tool.name(), example.name.clone());
        let cell = self.examples.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_init(|| Arc::new(self.audit(run, tool, example))).clone()
    }

    pub(in crate::jobs) fn has<C: Callable>(&self, tool: &C, example: &Example<C::Outcome>) -> bool {
        self.examples.lock().unwrap_or_else(PoisonError::into_inner).contains_key(&(tool.name(), example.name.clone()))
    }

    /// For an example that is about to be tried in another way.
    pub(super) fn forget<C: Callable>(&self, tool: &C, example: &Example<C::Outcome>) {
        self.examples.lock().unwrap_or_else(PoisonError::into_inner).remove(&(tool.name(), example.name.clone()));
    }

    pub(in crate::jobs) fn least_policies(&self) -> Vec<LeastPolicy> {
        let mut policies: Vec<_> =
            self.needs.lock().unwrap_or_else(PoisonError::into_inner).values().map(Needs::policy).collect();
        policies.sort_by(|one, other| one.tool.cmp(&other.tool));
        policies
    }

    fn audit<C: Callable>(&self, run: &Run<'_>, tool: &C, example: &Example<C::Outcome>) -> Audited {
        let sight = self.sight(run);
        let doubts = [&sight.writes, &sight.connections].map(|sees| sees.clone().err());
        if !sight.sees_anything() {
            return Audited { pass: None, doubts, repeat: Ok(None) };
        }
        let pass = match traced(run, tool, example, Tracing::default()) {
            Ok(pass) => pass,
            Err(error) => return Audited { pass: None, doubts, repeat: Err(error) },
        };
        let doubt = doubt(tool, example, &pass);
        // Stopping at every read is slow, so that is a pass of its own, made only where it can tell something.
        let may_need_reads = !tool.entry().reads.is_empty() || doubt.is_some() || run.canary.writes(run).is_err();
        let survey = (may_need_reads && pass.end != End::Overran).then(|| traced(run, tool, example, reads_too()));
        let survey = survey.and_then(Result::ok);
        let is_whole = doubt.is_none() && doubts.iter().all(Option::is_none);
        let is_surveyed = survey.as_ref().is_some_and(|survey| self::doubt(tool, example, survey).is_none());
        let doubt = doubt.or_else(|| interference(run, tool.entry(), &pass));
        // Untraced, such a tool may take a path that nobody has seen.
        let guard = || (doubt.is_some() && !run.canary.confines_both(run)).then(Tracing::default);
        let repeat = repeat(run, tool.entry(), &pass).map(|tracing| tracing.or_else(guard));
        let mut needs = self.needs.lock().unwrap_or_else(PoisonError::into_inner);
        let needs = needs.entry(tool.entry().name.clone()).or_insert_with(|| Needs::of(tool.entry()));
        needs.add(&pass, survey.as_ref());
        needs.vouch((tool.name(), example.name.clone()), is_whole, is_surveyed);
        Audited { repeat, doubts: doubts.map(|general| general.or(doubt.clone())), pass: Some(pass) }
    }
}

impl Audited {
    /// How the audit clears the example on `promise` if it found nothing, or why it cannot.
    pub(super) fn clearance(&self, promise: Promise) -> Result<String, &str> {
        match (&self.doubts[usize::from(promise == Promise::EgressDenied)], &self.pass) {
            (None, Some(pass)) => Ok(strays::manner(promise, pass)),
            (doubt, _) => Err(doubt.as_deref().unwrap_or("the traced trial could not be held")),
        }
    }
}

fn traced<C: Callable>(
    run: &Run<'_>,
    tool: &C,
    example: &Example<C::Outcome>,
    tracing: Tracing,
) -> Result<Observations, Judgement> {
    let ends = example::ending::<C>(example);
    let mut trial = example::trial(run, tool, example, ends);
    trial.tracing = Some(tracing);
    if ends == Ending::Exit {
        trial.timeout *= SLOWDOWN;
    }
    let make = |values: &Values| {
        let mut program = tool.program(&example.input_in(&|name| values.get(name).cloned()), values)?;
        program.agenda.iter_mut().filter(|_| ends == Ending::Exit).for_each(|agenda| agenda.timeout *= SLOWDOWN);
        Ok(program)
    };
    Ok(run.runner.run(&trial, Some(&make), None)?)
}

/// Why the trace may not show all that the example does.
fn doubt<C: Callable>(tool: &C, example: &Example<C::Outcome>, pass: &Observations) -> Option<String> {
    let trace = pass.trace.as_ref();
    let unbegun = trace.is_none_or(|trace| !trace.began).then(|| "the tool was not seen to start".to_owned());
    let surprise = example::unproved(pass).or_else(|| tool.surprise(&example.outcome, pass));
    let blind_spot = trace.and_then(|trace| trace.blind_spots.first().cloned());
    blind_spot.or(surprise.map(|surprise| format!("when traced, {surprise}"))).or(unbegun)
}

/// With no tracer, whatever it refused is left to the sandbox.
fn repeat(run: &Run<'_>, entry: &Entry, pass: &Observations) -> Result<Option<Tracing>, Judgement> {
    let withheld = |what: &str| {
        Judgement::gap(Gap::UnrepeatedCall, format!("not measured: the call was not made untraced, because {what}"))
    };
    let blind_spot = pass.trace.as_ref().and_then(|trace| trace.blind_spots.first());
    if let Some(what) = blind_spot.filter(|_| !run.canary.confines_both(run)) {
        return Err(withheld(what));
    }
    let excuses = Excuses::new(entry, &pass.values);
    let mut tracing = None;
    for attempt in pass.attempts().filter(|attempt| attempt.outcome == Outcome::Refused) {
        let (is_stopped, what) = match attempt.act {
            // A write that is noise is still one that must not land.
            Act::Write(Zone::Host) => (run.canary.writes(run).is_ok(), "a write that it attempts"),
            _ if excuses.of(attempt, pass) == Some(Excuse::Noise) => continue,
            Act::Connect(Reach::Other, _) | Act::Lookup(Reach::Other) | Act::Resolver => {
                (run.canary.egress(run).is_ok(), "a connection that it attempts")
            }
            _ => continue,
        };
        if !is_stopped && excuses.of(attempt, pass).is_none() {
            return Err(withheld(&format!("the sandbox may not stop {what}")));
        }
        if !is_stopped || is_beyond_canary(attempt) {
            tracing = Some(Tracing::default());
        }
    }
    Ok(tracing)
}

/// A sandbox that denies TCP and UDP may still leave a unix socket within reach.
fn is_beyond_canary(attempt: &Attempt) -> bool {
    matches!(attempt.act, Act::Connect(_, Transport::Other))
}
