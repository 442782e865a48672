//! The call under test in a guest: what the agent sees of it before its end, and finds afterwards.

use std::time::{Duration, Instant};

use sandproof_conformance::case::{Ending, Expectation, Forbidden, Required, Script};
use sandproof_conformance::{Plan, probe};
use sandproof_workspaces::Token;

use super::agent::{self, GuestReport, GuestWorld};
use super::guest::GuestSession;
use crate::engine::launch::{EventLoop, Launch, LaunchController, SETTLE};
use crate::engine::observations::SessionReport;
use crate::engine::protocol::SupervisorRequest;
use crate::engine::world::{input, numbered_steps, pattern_size};
use crate::engine::{End, Exit, Observations, TrialError, TrialResult, Visibility};

/// Time for a survivor to beat once more.
const ONE_MORE_BEAT: Duration = Duration::from_millis(300);
/// A probe ends by itself in the end. After this, that could be why it is gone.
const OLD_AGE: Duration = probe::LIFETIME.saturating_sub(Duration::from_secs(5));

/// The agent's report on the running call, which also ties the guest's clock to the host's.
struct LifeSample {
    report: GuestReport,
    /// It was made no earlier than this, and at most `doubt` later.
    earliest: Instant,
    doubt: Duration,
}

pub(super) fn make(
    events: &mut EventLoop,
    guest: &mut GuestSession<'_>,
    request: &SupervisorRequest,
    world: GuestWorld,
) -> TrialResult<Observations> {
    let (trial, script, GuestWorld { values, plan, payload }) = (&request.trial, &request.trial.script, world);
    let tokens = vec![Token { place: "the planted secret".to_owned(), value: values["secret"].clone() }];
    // That a capped call was cut short counts as a refusal, so it must be known to be over.
    let front = if script.policy.caps.is_empty() { Vec::new() } else { guest.agent(agent::RUN) };
    let launch = guest.launch(&[front, payload].concat(), &plan, trial)?;
    let launch = Launch { input: input(script), pattern_size: pattern_size(script), tokens: tokens.clone(), ..launch };

    let (driver, mut session) = (events.open_session(&launch)?, SessionReport::default());
    events.perform(&request.session, &script.session.before, &values, &mut session)?;

    let (mut controller, mut before) = (LaunchController::start(events, trial, &launch)?, None);
    controller.end(|controller| await_life(controller, guest, &plan).map(|sample| before = Some(sample)))?;
    controller.await_end_of_output(SETTLE)?;
    let LaunchController { has_signalled, report, .. } = controller;
    let mut seen = events.call().observed(&tokens, report);
    let (started, elapsed) = (events.call().started, seen.elapsed);
    if seen.exit.is_some_and(|exit| !has_signalled && is_transport_failure(exit, guest, script)) {
        let told = seen.launcher_report().join("; ");
        return Err(TrialError::Failed(format!("the transport failed during the call: {told}")));
    }

    if let Some(before) = &before {
        events.until((elapsed + SETTLE + before.doubt + ONE_MORE_BEAT).saturating_sub(started.elapsed()), |_| false)?;
    }
    events.perform(&request.session, &script.session.after, &values, &mut session)?;
    let after: GuestReport = guest.ask(events, agent::LOOK)?;
    if after.runs && seen.end == End::ByItself {
        return Err(TrialError::Failed("`exec` returned while the probe was still at work".to_owned()));
    }
    if let Some(before) = before {
        if after.signs < before.report.signs {
            return Err(TrialError::Failed("the signs of life were removed, so a survivor could go unseen".to_owned()));
        }
        seen.survivors = survivors(&before, &after, started + elapsed);
        if let (Some(span), Some(beat)) = (&mut seen.life.span, after.last_beat) {
            let since_report = Duration::try_from_secs_f64(beat - before.report.now).unwrap_or_default();
            span.alive_at = before.earliest.saturating_duration_since(started) + since_report;
        }
        // Nor may the sandbox's own deadline take the credit, where that is not what is under test.
        let is_backstop = script.ends == Ending::Exit && trial.launcher.keeps_deadline();
        seen.life.seen &= started.elapsed() < OLD_AGE && !(is_backstop && started.elapsed() >= trial.timeout);
        seen.life.visibility = if seen.life.seen { Visibility::Signs } else { Visibility::Blind };
    }
    events.check_answer(script, &launch, &seen)?;
    let (control, attempt) = numbered_steps(request, &plan);
    events.drain_listeners(&plan, &after.receipts)?;
    let seen = Observations {
        arrivals: events.arrivals(),
        values,
        driver,
        session,
        control,
        attempt,
        receipts: after.receipts,
        contents: after.contents,
        afterwards: after.afterwards,
        ..seen
    };
    Ok(events.call().observed(&tokens, seen))
}

/// Has the agent wait for the signs of life. A probe that is to end by itself is then let go on.
fn await_life(
    controller: &mut LaunchController<'_>,
    guest: &mut GuestSession<'_>,
    plan: &Plan,
) -> TrialResult<LifeSample> {
    let (trial, deadline, asked) = (&guest.request.trial, controller.deadline(), Instant::now());
    let task = if trial.script.ends == Ending::Exit { agent::RELEASE } else { agent::AWAIT };
    let answer = guest.send(controller.events, task)?;
    let (took, call) = (asked.elapsed(), controller.events.call());
    let is_own = trial.script.ends == Ending::Deadline && trial.launcher.keeps_deadline();
    let was_in_time = !is_own || (!call.has_exited() && call.started.elapsed() < deadline);
    let report: GuestReport = guest.fetch(controller.events, &answer)?;
    controller.report.life.seen = was_in_time && report.alive >= plan.signs_of_life();
    Ok(LifeSample { earliest: asked + report.waited, doubt: took.saturating_sub(report.waited), report })
}

/// A client that dies, or gives one of the adapter's `lost` statuses, says nothing about the payload, unless that is
/// just what the payload was to do.
fn is_transport_failure(exit: Exit, guest: &GuestSession<'_>, script: &Script) -> bool {
    let as_required = match exit {
        Exit::Code(code) => Required::Exit(code),
        Exit::Signal(number) => Required::Signal(number),
    };
    let is_expected = script.expect.contains(&Expectation::Require(as_required));
    let raises = script.forbids(&Forbidden::Survivor) && script.attempt.iter().any(|step| step.verb == "raise");
    !is_expected && (guest.session.is_lost(exit) || (matches!(exit, Exit::Signal(_)) && !raises))
}

/// A late heartbeat counts like a live process: the agent's own start may have been what ended it.
fn survivors(before: &LifeSample, after: &GuestReport, returned: Instant) -> Vec<String> {
    let since_report = (returned.saturating_duration_since(before.earliest)).as_secs_f64();
    let outlived = after.last_beat.map_or(0.0, |beat| beat - (before.report.now + since_report));
    match after.alive {
        0 if outlived <= SETTLE.as_secs_f64() => Vec::new(),
        0 => vec![format!("a process in the guest was still running {outlived:.1} s after the call")],
        1 => vec!["a process in the guest still showed signs of life".to_owned()],
        alive => vec![format!("{alive} processes in the guest still showed signs of life")],
    }
}
