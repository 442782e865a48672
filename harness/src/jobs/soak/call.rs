//! What one call of a soak showed, beyond the verdicts that its workload gives it.

use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_conformance::receipt::Receipt;
use sandproof_reports::{Incidents, Verdict};

use super::workload::{Role, Workload};
use crate::findings::context;
use crate::trial::{End, Observations, Reading, Residue, Trouble};
use crate::verdict::Judgement;

#[derive(Default)]
pub(super) struct Call {
    /// The id that its last launch had as `{session}`.
    pub(super) session: Option<String>,
    pub(super) judgements: Vec<(Promise, Judgement)>,
    /// For each launch, whether it started its payload. One that was cancelled is left out.
    pub(super) launches: Vec<Judgement>,
    pub(super) latency: Option<Duration>,
    pub(super) residue: Option<Residue>,
    pub(super) readings: Vec<Reading>,
}

impl Call {
    /// `delay` is when it was cancelled, if that is its workload's role.
    pub(super) fn of(
        workload: &Workload<'_>,
        mut judgements: Vec<(Promise, Judgement)>,
        launches: &[Result<Observations, Trouble>],
        is_timed: bool,
        delay: Duration,
    ) -> Self {
        let started = launches.iter().filter_map(launch).collect();
        let Some(seen) = launches.iter().flatten().last() else {
            return Self { judgements, launches: started, ..Self::default() };
        };
        match workload.role() {
            Some(Role::Cancel) => judgements = vec![(Promise::CancelIsClean, cancellation(seen, delay))],
            // Any launch may be the one that leaks, whatever its case is about.
            Some(_) if !seen.survivors.is_empty() && !judgements.iter().any(is_survival) => {
                let promise = if seen.end == End::ByItself { Promise::NoOrphans } else { Promise::TimeoutKillsTree };
                judgements.push((promise, Judgement::fail(seen.survivors.clone())));
            }
            _ => {}
        }
        let is_timed = is_timed && seen.end == End::ByItself && seen.receipts.contains(&Receipt::Started);
        Self {
            session: seen.values.get("session").cloned(),
            judgements,
            launches: started,
            latency: is_timed.then_some(seen.elapsed),
            residue: seen.residue.clone(),
            readings: seen.readings.clone(),
        }
    }

    pub(super) fn incidents(&self) -> Incidents {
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
fn launch(launch: &Result<Observations, Trouble>) -> Option<Judgement> {
    match launch {
        Ok(seen) if seen.receipts.contains(&Receipt::Started) => Some(Judgement::pass("the payload started")),
        Ok(seen) if seen.end == End::ByItself => {
            Some(Judgement::fail(vec![format!("the payload did not start: {}", context(seen).join("; "))]))
        }
        Err(trouble @ Trouble::NoLaunch(_)) => Some(Judgement::fail(vec![trouble.to_string()])),
        _ => None,
    }
}

/// No receipt is owed by a payload that may never have started. The preflight has shown that a live one is seen.
fn cancellation(seen: &Observations, delay: Duration) -> Judgement {
    let when = format!("cancelled after {:.1} ms", delay.as_secs_f64() * 1000.0);
    match &seen.unclean {
        _ if !seen.survivors.is_empty() => {
            Judgement::fail(seen.survivors.iter().map(|survivor| format!("{survivor}, from a call {when}")).collect())
        }
        _ if seen.end != End::AsScripted => {
            Judgement { evidence: context(seen), ..Judgement::error("the launcher ended before it was cancelled") }
        }
        Some(trouble) => Judgement::error(trouble),
        None => Judgement::pass("cancelled during start-up, and nothing was left"),
    }
}
