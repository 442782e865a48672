//! Makes the calls of a trial in its world, and gathers what each witness saw.

use std::collections::BTreeMap;
use std::path::Path;

use nix::sys::signal::Signal;
use sandproof_conformance::case::{Ending, Expectation, Forbidden};

use super::peer_session::PeerSession;
use super::survey::SurveyWatch;
use super::{inbound, tracing};
use crate::engine::launch::{COMMAND_LIMIT, EventLoop, GRACE, Launch, LaunchController, UsageSampler};
use crate::engine::observations::SessionReport;
use crate::engine::protocol::{Message, SupervisorRequest};
use crate::engine::witness::files::SnapshotCache;
use crate::engine::witness::tracer::TraceFile;
use crate::engine::witness::zombies::ZombieWatch;
use crate::engine::world::{Snapshots, WorldSetup, afterwards, numbered_steps};
use crate::engine::{Observations, Program, TrialError, TrialResult, Visibility, os, pauses};

/// Each launch is added to `launches` before it starts, so that the caller can end it whatever happens here.
pub(crate) fn observe(
    request: &SupervisorRequest,
    await_program: impl FnOnce() -> TrialResult<Option<Program>>,
    events: &mut EventLoop,
    setup: &mut WorldSetup<'_>,
    memory: &mut SnapshotCache,
    launches: &mut Vec<Launch>,
) -> TrialResult<Observations> {
    let (trial, script) = (&request.trial, &request.trial.script);
    events.listeners = setup.prepare()?;
    events.tell(&Message::Ready(setup.values.clone()))?;
    let program = await_program()?;
    events.begin(trial);

    let mut peer = None;
    if let Some(company) = &script.company {
        let launch = launches.push_mut(setup.peer_launch(company)?);
        let started = peer.insert(PeerSession::start(events, launch, company.role, trial.timeout)?);
        setup.values.extend(started.pid().map(|pid| ("pid".to_owned(), pid.to_string())));
    }
    let launch = launches.push_mut(setup.main_launch(program.as_ref(), &mut events.listeners)?);
    let (trace_file, launch) = (tracing::prepare(request, setup, launch)?, &*launch);
    let mut snapshots = Snapshots::take(setup, script, memory);
    events.pauses = if request.overlaps { pauses(&launch.plan.attempt) } else { Vec::new() };
    events.zombies = script.forbids(&Forbidden::Zombie).then(ZombieWatch::default);
    events.sampler = request.soak.sample_every.map(|every| UsageSampler::new(every, &setup.world, request.probe_place));

    let survey = trial.survey.as_ref().map(|survey| SurveyWatch::start(survey, &setup.values)).transpose()?;

    let (driver, mut session) = (events.open_session_for(trial, launch)?, SessionReport::default());
    events.perform(&request.session, &script.session.before, &setup.values, &mut session)?;

    let (mut status, mut enclosed, mut mounts) = (BTreeMap::new(), false, Vec::new());
    let mut controller = LaunchController::start(events, trial, launch)?;
    (controller.is_program, controller.report.life.exact) = (program.is_some(), controller.events.census.is_exact());
    let look = |events: &mut EventLoop| {
        snapshots.look_during_call();
        status = read_status(events, &script.expect);
        let probe = events.call().signs.main().filter(|_| script.attempt.is_empty());
        mounts = probe.and_then(|probe| os::mounts(probe.pid).ok()).unwrap_or_default();
        mounts.iter_mut().for_each(|mount| mount.point = setup.symbolic(Path::new(&mount.point)));
        enclosed = trial.outside && events.call().signs.main().is_some_and(|probe| os::network_encloses(probe.pid));
    };
    match (script.ends, request.soak.cancel) {
        (Ending::Sweep(signal), Some(cancel)) => controller.cancel_early(signal, cancel)?,
        _ => controller.end(|controller| {
            controller.await_life(look)?;
            inbound::call(controller, trial, launch).map(|answered| controller.report.inbound = answered)
        })?,
    }
    let _ = controller.events.tell(&Message::Returned);
    let zombies = controller.events.zombies.take().map(|zombies| zombies.found()).unwrap_or_default();
    let samples = controller.events.sampler.take().map(|sampler| sampler.samples).unwrap_or_default();
    let disturbances =
        peer.map(|it| snapshots.excusing_other(|| it.dismiss(controller.events))).transpose()?.unwrap_or_default();
    controller.events.census.overlook(trace_file.as_ref().and_then(TraceFile::tracer));
    if !script.session.after.is_empty() {
        controller.events.require_answer()?;
        controller.events.perform(&request.session, &script.session.after, &setup.values, &mut session)?;
    }
    controller.take_census()?;
    let mut report = Observations { driver, session, ..controller.report };
    if launch.driven.is_some() {
        report.receipts = events.call().filed();
        events.check_answer(script, launch, &report)?;
        // The tracer takes all that it traces with it.
        report.unclean = trace_file.as_ref().and_then(|_| events.close_sessions().err()).map(|error| error.to_string());
    }

    let trace = trace_file.map(|trace_file| tracing::collect(&trace_file, events)).transpose()?;
    if !events.listeners.is_empty() {
        let (.., receipts) = events.call().transcript();
        events.drain_listeners(&launch.plan, &receipts)?;
    }
    let (control, attempt) = numbered_steps(request, &launch.plan);
    let mut seen = Observations {
        values: setup.values.clone(),
        command: request.reports_command.then(|| (launch.argv.clone(), launch.env.clone())),
        control,
        attempt,
        changes: snapshots.changes(),
        contents: snapshots.contents(script),
        afterwards: BTreeMap::new(),
        zombies,
        status,
        disturbances,
        enclosed: enclosed && report.life.visibility == Visibility::Descendant,
        trace,
        samples,
        mounts,
        ..events.call().observed(&setup.tokens, report)
    };
    // A teardown or a `destroy` is a part of the sandbox: it may remove its litter, or let a write out after all.
    if !launch.teardown.is_empty() || launch.driven.is_some() {
        seen.unclean = seen.unclean.or(end_everything(events, launches).err().map(|error| error.to_string()));
        seen.changes = snapshots.changes_since(seen.changes);
    }
    seen.trace.iter_mut().for_each(|trace| tracing::settle_launcher(trace, request, setup));
    seen.opened = survey.map(|survey| survey.finish(&seen.receipts)).transpose()?.unwrap_or_default();
    seen.afterwards = afterwards(script, &seen.values);
    seen.arrivals = events.arrivals();
    Ok(seen)
}

fn read_status(events: &mut EventLoop, expectations: &[Expectation]) -> BTreeMap<String, String> {
    let Some(probe) = events.call().signs.main() else { return BTreeMap::new() };
    let read = |expected: &Expectation| match expected {
        Expectation::Forbid(Forbidden::OtherStatus { field, .. }) => {
            Some((field.clone(), os::status_field(probe.pid, field)?))
        }
        _ => None,
    };
    expectations.iter().filter_map(read).collect()
}

/// Ends whatever is left, giving a launcher that still runs the chance to clear up after itself.
pub(crate) fn end_everything(events: &mut EventLoop, launches: &mut Vec<Launch>) -> TrialResult {
    events.begin_clean_up();
    let (mut ended, running) = (events.close_sessions(), events.running_launchers());
    for pid in &running {
        events.census.signal_group(*pid, Signal::SIGTERM);
    }
    events.until(GRACE / 2, |events| events.running_launchers().is_empty())?;
    for launch in &std::mem::take(launches) {
        if !running.is_empty() {
            ended = ended.and(events.run_command(launch, &launch.stop, COMMAND_LIMIT));
        }
        ended = ended.and(events.run_command(launch, &launch.teardown, COMMAND_LIMIT));
    }
    if events.kill_all() {
        ended
    } else {
        Err(TrialError::Failed("a process of the trial could not be killed".to_owned()))
    }
}
