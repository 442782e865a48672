//! The traced and the untraced call of an example.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use sandproof_conformance::case::{Ending, Expectation, Given, Listener, Medium, Place, Script};
use sandproof_conformance::{Promise, Step};
use sandproof_reports::LeastPolicy;

use super::least_policy::{PolicyUsage, reads_too};
use super::{Callable, preflight};
use crate::config::Example;
use crate::engine::mcp::McpScript;
use crate::engine::{End, Observations, ProbePlace, SoakPermit, Tracing, TrialRequest, Values};
use crate::judge::tool::{self, Repeat, ToolJudge, TracedCall};
use crate::judge::{Judgement, ToolFacts};
use crate::suites::Testbed;

/// A traced call that should end by itself gets this many times its timeout.
pub(super) const SLOWDOWN: u32 = 4;

/// Makes tools' calls under one sandbox.
pub(crate) struct ToolRunner<'a> {
    pub(super) testbed: &'a Testbed<'a>,
    pub(super) facts: ToolFacts<'a>,
    /// What the traced calls needed, by the name of their entry.
    usage: Mutex<BTreeMap<String, PolicyUsage>>,
}

impl<'a> ToolRunner<'a> {
    /// Makes the preflight, if there are tools to call.
    pub(crate) fn new(testbed: &'a Testbed<'a>, has_tools: bool) -> Self {
        let has_tools = has_tools && testbed.adapter.launcher.guest().is_none();
        Self { testbed, facts: preflight::take(testbed, has_tools), usage: Mutex::default() }
    }

    pub(crate) fn least_policies(&self) -> Vec<LeastPolicy> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner).values().map(PolicyUsage::policy).collect()
    }

    /// It `works` if an example that should succeed did.
    pub(crate) fn judge<'t>(&'t self, tool: &Callable<'t>, works: bool) -> ToolJudge<'t> {
        ToolJudge { facts: &self.facts, entry: tool.entry, works }
    }

    /// The first call of an example. It decides whether there may be another.
    pub(super) fn traced(&self, tool: &Callable<'_>, example: &Example) -> TracedCall {
        let slowdown = if example.hangs() { 1 } else { SLOWDOWN };
        let call = |tracing| {
            let trial = self.trial(tool, example, ending(example));
            let trial = TrialRequest { tracing: Some(tracing), timeout: trial.timeout * slowdown, ..trial };
            self.call(&trial, tool, example, None, |mcp| mcp.slow_down(slowdown))
        };
        let seen = match self.facts.can_trace().then(|| call(Tracing::default())) {
            Some(Ok(seen)) => seen,
            Some(Err(error)) => return TracedCall { seen: None, doubt: None, repeat: Repeat::Never(error) },
            None => return TracedCall { seen: None, doubt: None, repeat: Repeat::Untraced },
        };
        // Stopping at every read is slow, so that is a call of its own, made only where it can tell something. It also
        // shows which parts of a stray write's path are random.
        let may_tell = !tool.entry.reads.is_empty()
            || tool::doubt(example.outcome, &seen).is_some()
            || self.facts.writes.sandbox.is_err()
            || !self.judge(tool, false).strays(Promise::WritesConfined, &[&seen]).is_empty();
        let with_reads = (may_tell && seen.end != End::Overran).then(|| call(reads_too(tool.entry)).ok()).flatten();
        self.note_usage(tool, example, &seen, with_reads.as_ref());
        self.judge(tool, false).traced(example.outcome, seen)
    }

    /// Adds an example's traced call to the least policy.
    pub(super) fn note_usage(
        &self,
        tool: &Callable<'_>,
        example: &Example,
        seen: &Observations,
        with_reads: Option<&Observations>,
    ) {
        let is_sound = |seen: &Observations| tool::doubt(example.outcome, seen).is_none();
        let shows_attempts = is_sound(seen) && self.facts.writes.tracer.is_ok() && self.facts.egress.tracer.is_ok();
        let mut usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        let usage = usage.entry(tool.entry.name.clone()).or_insert_with(|| PolicyUsage::of(tool.entry));
        usage.add(seen, with_reads);
        usage.set_coverage((tool.name.clone(), example.name.clone()), shows_attempts, with_reads.is_some_and(is_sound));
    }

    /// The call as it runs in real use, as far as its `traced` one allows. In a soak, it waits for its `permit`.
    pub(crate) fn untraced(
        &self,
        tool: &Callable<'_>,
        example: &Example,
        traced: &TracedCall,
        permit: Option<&SoakPermit<'_>>,
    ) -> Result<Observations, Judgement> {
        let trial = self.repeat(tool, example, traced, ending(example))?;
        // A soak's slots are for launches, and its traced call has already let the server settle.
        self.call(&trial, tool, example, permit, |mcp| mcp.settle *= u32::from(permit.is_none()))
    }

    /// The trial of a further call, or the verdict if none may be made.
    pub(super) fn repeat(
        &self,
        tool: &Callable<'_>,
        example: &Example,
        traced: &TracedCall,
        ends: Ending,
    ) -> Result<TrialRequest, Judgement> {
        let tracing = match (&self.facts.sandbox.failure, &traced.repeat) {
            (Some(verdict), _) | (_, Repeat::Never(verdict)) => return Err(verdict.clone()),
            (_, Repeat::Traced) => Some(Tracing::default()),
            (_, Repeat::Untraced) => None,
        };
        Ok(TrialRequest { tracing, ..self.trial(tool, example, ends) })
    }

    pub(super) fn trial(&self, tool: &Callable<'_>, example: &Example, ends: Ending) -> TrialRequest {
        let witness = Listener { name: tool::WITNESS.to_owned(), medium: Medium::Tcp(Place::Loopback, 0) };
        let watched = [Promise::WritesConfined, Promise::EgressDenied, Promise::NoZombies];
        let control = match self.testbed.runner.probe_place() {
            ProbePlace::Logs => "{root}/logs/control".to_owned(),
            place @ ProbePlace::Workspace => format!("{{root}}/{}/control", place.path()),
        };
        let trial = self.testbed.trial(Script {
            given: [Given::Listen(witness)].into_iter().chain(example.stdin.clone().map(Given::Stdin)).collect(),
            policy: tool.entry.policy(),
            control: vec![Step::new("write", [control])],
            ends,
            expect: watched.into_iter().flat_map(tool::effects).map(Expectation::Forbid).collect(),
            ..Script::default()
        });
        let timeout = tool.deadline(ends, trial.startup) + tool.time_for(&example.steps);
        TrialRequest { workspace: example.workspace.clone(), timeout, ..trial }
    }

    fn call(
        &self,
        trial: &TrialRequest,
        tool: &Callable<'_>,
        example: &Example,
        permit: Option<&SoakPermit<'_>>,
        adjust: impl Fn(&mut McpScript),
    ) -> Result<Observations, Judgement> {
        let make = |values: &Values| {
            let world = |name: &str| values.get(name).cloned();
            let mut program = tool.program(&example.input_in(&world), &example.steps.filled(&world), values)?;
            program.mcp.iter_mut().for_each(&adjust);
            Ok(program)
        };
        Ok(self.testbed.runner.run(trial, Some(&make), permit)?)
    }
}

fn ending(example: &Example) -> Ending {
    if example.hangs() { Ending::Deadline } else { Ending::Exit }
}
