//! What every running command does around its suites: scratch, signals, progress, reports and the exit code.

use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use sandproof_input::Problem;
use sandproof_reports::{RunRecord, terminal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::flags::Shared;
use super::output_dir::OutputDir;
use super::progress::Progress;
use super::{Outcome, actions, complain, kept, launches, print};
use crate::config::Settings;
use crate::engine::{CancelPipe, Runner, Scratch, secure_descriptors, secure_processes};
use crate::judge::{HELD, UNMEASURED};
use crate::record::{Event, RecordRedactor, Recorder, RunMeta};
use crate::remote::relay;
use crate::suites::{Context, Testbed};

/// Runs the `suites` of `command` and reports on them.
pub(super) fn run<'a>(
    settings: &Settings,
    command: &str,
    flags: &Shared,
    suites: impl FnOnce(Context<'_>) -> RunMeta<'a>,
) -> Outcome {
    let out = flags.out.as_deref();
    if let Some(code) = lacks_processes() {
        return OutputDir::open(out).map(|_| code);
    }
    let (mut runner, signal) = prepare(settings)?;
    let output_dir = OutputDir::open(out)?;
    let progress = Arc::new(Progress::new(&settings.adapter.name, flags.verbose));
    let relay = relay::get().inspect(|relay| relay.begin(&settings.adapter.name));
    let shown = progress.clone();
    let show = move |event: Event<'_>| relay.map_or_else(|| shown.show(&event), |relay| relay.show(&event));
    runner.debugging.worlds = flags.keep.then(Default::default);
    if flags.verbose {
        let (show, redactor) = (show.clone(), RecordRedactor::of(settings));
        runner.debugging.watcher = Some(Box::new(move |it| show(Event::Launched(launches::describe(&it, &redactor)))));
    }
    let events = |event: Event<'_>| match event {
        Event::Logged(record) if relay.is_none() => output_dir.log(record),
        _ => show(event),
    };
    let recorder = Recorder::new(settings, command, &events);
    let (mut testbed, sandbox) = Testbed::start(&runner, settings);
    testbed.real_services = flags.real_services;
    recorder.set_sandbox(sandbox);
    let meta = suites(Context { testbed: &testbed, recorder: &recorder });
    progress.finish();
    let record = recorder.finish(meta, signal.get().copied());
    match flags.keep.then(|| kept::keep_failed_worlds(&runner, &record)) {
        Some(Ok(lines)) => print(&lines),
        Some(Err(error)) => complain(&format!("cannot keep the worlds in {}: {error}", settings.scratch.display())),
        None => {}
    }
    clear(runner, settings);
    Ok(relay.map_or_else(|| report(&record, out, flags.verbose), |relay| relay.deliver(&record)))
}

/// Runs `work`, with no progress and no record. Also gives the signal that interrupted it, if one did.
pub(super) fn quietly<T>(
    settings: &Settings,
    work: impl FnOnce(&Testbed<'_>) -> T,
) -> Result<(T, Option<u8>), Problem> {
    let (runner, signal) = prepare(settings)?;
    let outcome = work(&Testbed::start(&runner, settings).0);
    clear(runner, settings);
    Ok((outcome, signal.get().copied()))
}

/// Says so if the host cannot start the processes of a run, and gives the exit code for that.
pub(super) fn lacks_processes() -> Option<ExitCode> {
    secure_processes().err().inspect(complain).map(|_| ExitCode::from(UNMEASURED))
}

fn prepare(settings: &Settings) -> Result<(Runner, Arc<OnceLock<u8>>), Problem> {
    secure_descriptors()?;
    let (cancel_pipe, signal) = catch_signals()?;
    let scratch = Scratch::create(&settings.scratch, settings.adapter.probe.as_deref())?;
    let mut runner = Runner::new(scratch, cancel_pipe, settings.jobs);
    runner.watch_for_pauses().map_err(unable)?;
    Ok((runner, signal))
}

fn clear(runner: Runner, settings: &Settings) {
    if let Err(error) = runner.scratch.clear() {
        complain(&format!("cannot remove the scratch files in {}: {error}", settings.scratch.display()));
    }
}

/// Prints the summary and writes the reports. A pass whose reports are lost is no pass.
pub(super) fn report(record: &RunRecord, out: Option<&Path>, is_whole: bool) -> ExitCode {
    let written = out.map_or(Ok(()), |out| sandproof_reports::write_all(record, out));
    let is_lost = written.is_err() && record.exit_code == HELD;
    let lost = is_lost.then(|| RunRecord { exit_code: UNMEASURED, ..record.clone() });
    let record = lost.as_ref().unwrap_or(record);
    actions::publish(record);
    print(&if is_whole { terminal::summary(record) } else { terminal::brief(record) });
    if let Err(error) = written {
        complain(&format!("cannot write the reports: {error}"));
    }
    ExitCode::from(record.exit_code)
}

/// The first signal closes the cancel pipe, upon which every trial clears up and the suites return.
pub(super) fn catch_signals() -> Result<(CancelPipe, Arc<OnceLock<u8>>), Problem> {
    let (cancel_pipe, caught) = (CancelPipe::new().map_err(unable)?, Arc::new(OnceLock::new()));
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT]).map_err(unable)?;
    let (pipe, first) = (cancel_pipe.clone(), caught.clone());
    let catch = move || {
        for signal in signals.forever() {
            first.get_or_init(|| signal as u8);
            pipe.cancel();
        }
    };
    std::thread::Builder::new().spawn(catch).map_err(unable)?;
    Ok((cancel_pipe, caught))
}

fn unable(error: std::io::Error) -> Problem {
    Problem::new(format!("cannot start: {error}"), "raise the limits on files and threads")
}
