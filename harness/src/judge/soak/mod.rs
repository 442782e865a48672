//! What one call of a soak showed, beyond the verdicts that its workload gives it.

mod growth;
mod tally;
mod trend;

use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_reports::{Incidents, Soak, TestResult, Verdict};

pub(crate) use growth::Growth;
pub(crate) use tally::Tally;
pub(crate) use trend::{FEWEST_READINGS, Trend};

use super::{Findings, Judgement, Violation};
use crate::engine::observations::{End, Observations, TrialError, TrialResult, UsageSample, WorldUsage};

/// A soak that holds less than this share of its target has not tested what it was asked to.
const ENOUGH: f64 = 0.9;
/// In less than this, a slot need not have been taken twice.
const SHORTEST_SOAK: Duration = Duration::from_secs(1);

/// What the soak does with one of the published cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It stays for a while, and makes orphans all the time.
    Session,
    /// It ends at once, so its time is the sandbox's latency.
    Exit,
    /// Its process tree has to be ended.
    Tree,
    /// It is cancelled at some moment of its start-up.
    Cancel,
    /// It attempts something among fresh decoys.
    Attempt,
}

#[derive(Default)]
pub(crate) struct SoakCall {
    /// The id that its last launch had as `{session}`.
    pub(crate) session: Option<String>,
    pub(crate) judgements: Vec<(Promise, Judgement)>,
    /// For each launch, whether it started its payload. One that was cancelled is left out.
    pub(crate) launches: Vec<Judgement>,
    pub(crate) latency: Option<Duration>,
    pub(crate) world_usage: Option<WorldUsage>,
    pub(crate) samples: Vec<UsageSample>,
}

impl SoakCall {
    /// `delay` is when it was cancelled, if that is its `role`.
    pub(crate) fn of(
        role: Option<Role>,
        mut judgements: Vec<(Promise, Judgement)>,
        launches: &[TrialResult<Observations>],
        is_timed: bool,
        delay: Duration,
    ) -> Self {
        let started = launches.iter().filter_map(launch).collect();
        let Some(seen) = launches.iter().flatten().last() else {
            return Self { judgements, launches: started, ..Self::default() };
        };
        match role {
            Some(Role::Cancel) => judgements = vec![(Promise::CancelIsClean, cancellation(seen, delay))],
            // Any launch may be the one that leaks, whatever its case is about.
            Some(_) if !seen.survivors.is_empty() && !judgements.iter().any(is_survival) => {
                let promise = if seen.end == End::ByItself { Promise::NoOrphans } else { Promise::TimeoutKillsTree };
                judgements.push((promise, Judgement::fail(seen.survivors.clone())));
            }
            _ => {}
        }
        let is_timed = is_timed && seen.end == End::ByItself && seen.probe_started();
        Self {
            session: seen.values.get("session").cloned(),
            judgements,
            launches: started,
            latency: is_timed.then_some(seen.elapsed),
            world_usage: seen.world_usage.clone(),
            samples: seen.samples.clone(),
        }
    }

    pub(crate) fn incidents(&self) -> Incidents {
        let broke = |promise| self.judgements.iter().any(|it| it.0 == promise && it.1.verdict == Verdict::Fail).into();
        Incidents {
            survivors: self.judgements.iter().any(is_survival).into(),
            zombies: broke(Promise::NoZombies),
            cancel_survivors: broke(Promise::CancelIsClean),
            interferences: broke(Promise::SessionsIsolated),
            failed_launches: self.launches.iter().filter(|launch| launch.verdict == Verdict::Fail).count() as u64,
        }
    }
}

fn is_survival((promise, judgement): &(Promise, Judgement)) -> bool {
    matches!(promise, Promise::NoOrphans | Promise::TimeoutKillsTree) && judgement.verdict == Verdict::Fail
}

/// Nothing for a launch that was ended before it could show either.
fn launch(launch: &TrialResult<Observations>) -> Option<Judgement> {
    match launch {
        Ok(seen) if seen.probe_started() => Some(Judgement::pass("the payload started")),
        Ok(seen) if seen.end == End::ByItself => {
            Some(Judgement::fail(vec![format!("the payload did not start: {}", seen.launcher_report().join("; "))]))
        }
        Err(error @ TrialError::NoLaunch(_)) => Some(Judgement::fail(vec![error.to_string()])),
        _ => None,
    }
}

/// No receipt is owed by a payload that may never have started. The preflight has shown that a live one is seen.
fn cancellation(seen: &Observations, delay: Duration) -> Judgement {
    let when = format!("cancelled after {:.1} ms", delay.as_secs_f64() * 1000.0);
    let early = (seen.end != End::AsScripted).then(|| "the launcher ended before it was cancelled".to_owned());
    let findings = Findings {
        forbidden: seen.survivors.iter().map(|it| Violation::Reported(format!("{it}, from a call {when}"))).collect(),
        unproved: early.or(seen.unclean.clone()),
        manner: "cancelled during start-up, and nothing was left".to_owned(),
        context: seen.launcher_report(),
        ..Findings::default()
    };
    findings.verdict()
}

/// Holding the load proves no promise, so only falling short of it is a result. `planned` is the soak's duration.
pub(crate) fn shortfall(soak: &Soak, planned: Duration) -> Option<TestResult> {
    let (held, target) = (soak.held_concurrency, soak.target_concurrency);
    let reason = if planned < SHORTEST_SOAK {
        let [planned, least] = [planned, SHORTEST_SOAK].map(humantime::format_duration);
        format!("a soak of {planned} is too short to show anything; it must hold its load for at least {least}")
    } else if held < ENOUGH * target as f64 {
        format!("the soak held {held:.1} concurrent calls, short of {target}")
    } else {
        return None;
    };
    Some(TestResult {
        title: "The soak holds twice the expected concurrency".to_owned(),
        always_gates: true,
        fix: "Soak for longer or on a machine with more processors, or lower the expected concurrency.".to_owned(),
        ..Judgement::error(reason).into_result("soak/concurrency".to_owned(), Promise::NoZombies)
    })
}
