//! What every running command does around its jobs: scratch, signals, progress, reports and the exit code.

use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use sandproof_input::Problem;
use sandproof_reports::{RunRecord, terminal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::journal::Journal;
use super::progress::Progress;
use super::{Outcome, actions, complain, print};
use crate::jobs::provenance::Origin;
use crate::jobs::record::{self, Particulars};
use crate::jobs::{Event, Run};
use crate::remote::relay;
use crate::settings::Settings;
use crate::trial::{Lifeline, Runner, Scratch, secure_descriptors, secure_processes};
use crate::verdict::{HELD, UNMEASURED};

/// Runs `jobs` and reports on them.
pub(super) fn run(settings: &Settings, out: Option<&Path>, jobs: impl FnOnce(&Run<'_>) -> Particulars) -> Outcome {
    run_and_amend(settings, out, |_| {}, jobs)
}

/// As [`run`], where `amend` has the last word on the record.
pub(super) fn run_and_amend(
    settings: &Settings,
    out: Option<&Path>,
    amend: impl FnOnce(&mut RunRecord),
    jobs: impl FnOnce(&Run<'_>) -> Particulars,
) -> Outcome {
    let started = SystemTime::now();
    if let Some(code) = lacks_processes() {
        return Journal::open(out).map(|_| code);
    }
    let (runner, signal) = prepare(settings)?;
    let journal = Journal::open(out)?;
    let origin = Origin::of(settings);
    let progress = Progress::new(&settings.adapter.name);
    let relay = relay::get().inspect(|relay| relay.begin(&settings.adapter.name));
    let events = |event: Event<'_>| match event {
        Event::Logged(record) if relay.is_none() => journal.log(record),
        _ => relay.map_or_else(|| progress.show(&event), |relay| relay.show(&event)),
    };
    let run = Run::begin(settings, &runner, &events, started);
    let particulars = jobs(&run);
    progress.finish();
    let mut record = record::assemble(&run, particulars, origin.finish(), signal.get().copied());
    amend(&mut record);
    clear(runner, settings);
    Ok(relay.map_or_else(|| report(&record, out), |relay| relay.deliver(&record)))
}

/// Runs `work`, with no progress and no record. Also gives the signal that interrupted it, if one did.
pub(super) fn quietly<T>(settings: &Settings, work: impl FnOnce(&Run<'_>) -> T) -> Result<(T, Option<u8>), Problem> {
    let (runner, signal) = prepare(settings)?;
    let outcome = work(&Run::begin(settings, &runner, &|_| {}, SystemTime::now()));
    clear(runner, settings);
    Ok((outcome, signal.get().copied()))
}

/// Says so if the host cannot start the processes of a run, and gives the exit code for that.
pub(super) fn lacks_processes() -> Option<ExitCode> {
    secure_processes().err().inspect(complain).map(|_| ExitCode::from(UNMEASURED))
}

fn prepare(settings: &Settings) -> Result<(Runner, Arc<OnceLock<u8>>), Problem> {
    secure_descriptors()?;
    let (lifeline, signal) = catch_signals()?;
    let scratch = Scratch::create(&settings.scratch, settings.adapter.probe.as_deref())?;
    let mut runner = Runner::new(scratch, lifeline, settings.jobs);
    runner.watch_for_pauses().map_err(unable)?;
    Ok((runner, signal))
}

fn clear(runner: Runner, settings: &Settings) {
    if let Err(error) = runner.scratch.clear() {
        complain(&format!("cannot remove the scratch files in {}: {error}", settings.scratch.display()));
    }
}

/// Prints the summary and writes the reports. A pass whose reports are lost is no pass.
pub(super) fn report(record: &RunRecord, out: Option<&Path>) -> ExitCode {
    let written = out.map_or(Ok(()), |out| sandproof_reports::write_all(record, out));
    let is_lost = written.is_err() && record.exit_code == HELD;
    let lost = is_lost.then(|| RunRecord { exit_code: UNMEASURED, ..record.clone() });
    let record = lost.as_ref().unwrap_or(record);
    actions::publish(record);
    print(&terminal::summary(record));
    if let Err(error) = written {
        complain(&format!("cannot write the reports: {error}"));
    }
    ExitCode::from(record.exit_code)
}

/// The first signal cuts the lifeline, upon which every trial clears up and the jobs return.
pub(super) fn catch_signals() -> Result<(Lifeline, Arc<OnceLock<u8>>), Problem> {
    let (lifeline, caught) = (Lifeline::new().map_err(unable)?, Arc::new(OnceLock::new()));
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT]).map_err(unable)?;
    let (cutter, first) = (lifeline.clone(), caught.clone());
    let catch = move || {
        for signal in signals.forever() {
            first.get_or_init(|| signal as u8);
            cutter.cut();
        }
    };
    std::thread::Builder::new().spawn(catch).map_err(unable)?;
    Ok((lifeline, caught))
}

fn unable(error: std::io::Error) -> Problem {
    Problem::new(format!("cannot start: {error}"), "raise the limits on files and threads")
}
