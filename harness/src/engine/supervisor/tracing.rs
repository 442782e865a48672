//! Points the tracer at a trial's call.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use nix::unistd::{AccessFlags, access};
use sandproof_conformance::probe;

use crate::engine::launch::{EventLoop, Launch};
use crate::engine::observations::{Act, Attempt, FileUse, Outcome, Trace};
use crate::engine::os::trace::Rules;
use crate::engine::protocol::SupervisorRequest;
use crate::engine::witness::tracer::TraceFile;
use crate::engine::world::{SHARED_FOLDERS, WorldSetup};
use crate::engine::{TrialError, TrialResult};

/// How long a tracer may take to report.
const REPORT_LIMIT: Duration = Duration::from_secs(10);

/// Puts the tracer in front of the launcher, if the trial is to be traced.
pub(crate) fn prepare(
    request: &SupervisorRequest,
    setup: &WorldSetup<'_>,
    launch: &mut Launch,
) -> TrialResult<Option<TraceFile>> {
    let Some(tracing) = &request.trial.tracing else { return Ok(None) };
    let rules = Rules {
        probe: vec![setup.values["probe"].clone(), probe::SUBCOMMAND.to_owned()],
        root: setup.world.root.clone(),
        world: setup.world.dir.clone(),
        egress: request.trial.script.policy.egress.clone(),
        reads_except: tracing.reads_except.clone(),
        of_launcher: tracing.of_launcher,
    };
    let file = TraceFile::prepare(request.run.join(format!("{}{}", request.name, TraceFile::ENDING)), &rules);
    let file = file.map_err(TrialError::cannot("prepare the audit"))?;
    launch.argv.splice(..0, file.prefix().map_err(TrialError::cannot("find this program"))?);
    Ok(Some(file))
}

/// Call this after the census: the tracer takes the call's survivors with it.
pub(crate) fn collect(file: &TraceFile, events: &mut EventLoop) -> TrialResult<Trace> {
    events.until(REPORT_LIMIT, |_| file.conclude())?;
    let mut trace = file.trace();
    let launch = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(events.call().started.elapsed());
    let moments = trace.moments.iter_mut().chain(trace.root_writes.iter_mut().map(|(_, moment)| moment));
    moments.for_each(|moment| *moment = moment.saturating_sub(launch));
    let futile = trace.attempts.iter().filter(|it| it.outcome == Outcome::Refused && is_futile(it));
    Ok(Trace { futile: futile.map(|attempt| attempt.target.clone()).collect(), ..trace })
}

/// Keeps of the names that the launcher made those that are still in a shared folder, and shows paths by placeholders.
pub(crate) fn settle_launcher(trace: &mut Trace, request: &SupervisorRequest, setup: &WorldSetup<'_>) {
    let shared = SHARED_FOLDERS.map(|(placeholder, _)| Path::new(&setup.values[placeholder]).parent());
    let is_left = |path: &Path| {
        shared.iter().flatten().any(|folder| path.starts_with(folder))
            && !path.starts_with(&request.run)
            && path.symlink_metadata().is_ok()
    };
    let kept = trace.launcher.iter().filter(|(how, path)| *how != FileUse::Made || is_left(Path::new(path)));
    trace.launcher = kept.map(|(how, path)| (*how, setup.symbolic(Path::new(path)))).collect();
}

fn is_futile(attempt: &Attempt) -> bool {
    let path = Path::new(&attempt.target);
    match attempt.act {
        Act::Write(_) => {
            !path.ancestors().filter(|it| it.exists()).take(2).any(|it| access(it, AccessFlags::W_OK).is_ok())
        }
        _ => !path.exists(),
    }
}
