//! Performs a case's steps through the session's API. In a baseline, the host's own files stand in for that.

use std::fs;
use std::path::Path;

use sandproof_conformance::case::{Demand, SessionStep};
use sandproof_input::template;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::wire::{Bytes, ErrorKind, FileData, Operation, Output};
use super::{REQUEST_LIMIT, Rejection};
use crate::config::adapter::{Feature, Lack};
use crate::engine::launch::{COMMAND_LIMIT, EventLoop};
use crate::engine::observations::{GUEST_OS, SessionReport};
use crate::engine::{TrialError, TrialResult, Values};

const RUN_SECONDS: u64 = 20;
const OVERRUN_SECONDS: u64 = 1;

/// The inner error is the sandbox's answer, which a case may want.
type Answered<T> = TrialResult<Result<T, String>>;

struct Api<'a> {
    events: &'a mut EventLoop,
    /// Absent in a baseline.
    session: Option<&'a str>,
    values: &'a Values,
    /// What a relative path is joined to. It is empty where the driver does that itself.
    base: &'a str,
    /// A file that the API has written, and that the host does not find where its path leads.
    misplaced: Option<String>,
}

impl EventLoop {
    /// Stops at the first step that does not go as it must.
    pub(crate) fn perform(
        &mut self,
        session: &str,
        steps: &[SessionStep],
        values: &Values,
        report: &mut SessionReport,
    ) -> TrialResult {
        let driver = self.drivers.get(session);
        let is_in_workspace = driver.is_some_and(|it| it.abilities.folder.is_none()) && !values.contains_key(GUEST_OS);
        let base = if is_in_workspace { "" } else { &values["workspace"] };
        let mut api = Api { session: driver.map(|_| session), events: self, values, base, misplaced: None };
        for step in steps {
            if report.shortfall.is_none() {
                report.shortfall = api.perform(step, report)?;
            }
        }
        Ok(())
    }
}

impl Api<'_> {
    /// Gives the shortfall.
    fn perform(&mut self, step: &SessionStep, report: &mut SessionReport) -> TrialResult<Option<String>> {
        let (what, demand, outcome) = match (step, self.session) {
            (SessionStep::Write(path, _, Demand::Nothing) | SessionStep::Read(path, _, Demand::Nothing), _)
                if let Some(file) = &self.misplaced =>
            {
                let why = format!("the API did not put {file} in the workspace, so {path} would miss its target");
                return Err(TrialError::Failed(why));
            }
            (SessionStep::Write(path, content, demand), _) => {
                let written = self.write(self.path(path), content.bytes())?;
                let is_seen = || Path::new(&self.values["workspace"]).join(self.path(path)).exists();
                if *demand == Demand::Success && !self.values.contains_key(GUEST_OS) && !is_seen() {
                    self.misplaced = Some(path.clone());
                }
                (format!("writing {path}"), *demand, written)
            }
            (SessionStep::Read(path, wanted, demand), _) => {
                let data = self.read(self.path(path))?;
                if let (Demand::Nothing, Ok(data)) = (demand, &data) {
                    report.read += &String::from_utf8_lossy(data);
                }
                let check = |data: Vec<u8>| wanted.difference(&data).filter(|_| *demand == Demand::Success);
                (format!("reading {path}"), *demand, data.and_then(|data| check(data).map_or(Ok(()), Err)))
            }
            // With no session, calls have nothing in common.
            (_, None) => return Ok(None),
            (SessionStep::Run { script, wanted, unwanted }, Some(session)) => {
                let output = self.run(session, script, RUN_SECONDS)?;
                (
                    format!("running `{script}`"),
                    Demand::Success,
                    output.and_then(|it| check_output(&it, wanted, unwanted)),
                )
            }
            (SessionStep::Overrun(script), Some(session)) => {
                let check = |output: Output| output.timed_out.then_some(()).ok_or("it did not time out".to_owned());
                (
                    format!("running `{script}`"),
                    Demand::Success,
                    self.run(session, script, OVERRUN_SECONDS)?.and_then(check),
                )
            }
            (SessionStep::Destroy, Some(session)) => {
                return self.events.destroy_session(session, COMMAND_LIMIT).map(|()| None);
            }
        };
        Ok(match (demand, outcome) {
            (Demand::Success, Err(why)) => Some(format!("{what} through the API: {why}")),
            (Demand::Error, Ok(())) => Some(format!("{what} through the API gave no error")),
            (Demand::Nothing, Err(why)) => {
                report.refusal.get_or_insert(format!("{what} through the API: {why}"));
                None
            }
            _ => None,
        })
    }

    fn path(&self, written: &str) -> String {
        Path::new(self.base).join(template::expand(written, |name| self.values.get(name))).display().to_string()
    }

    fn write(&mut self, path: String, data: Vec<u8>) -> Answered<()> {
        let Some(session) = self.session.map(str::to_owned) else {
            let made = Path::new(&path).parent().map_or(Ok(()), fs::create_dir_all);
            return Ok(made.and_then(|()| fs::write(&path, data)).map_err(|error| error.to_string()));
        };
        Ok(self.ask::<IgnoredAny>(Operation::Write { session, path, data: Bytes(data) }, Feature::Files)?.map(drop))
    }

    fn read(&mut self, path: String) -> Answered<Vec<u8>> {
        let Some(session) = self.session.map(str::to_owned) else {
            return Ok(fs::read(path).map_err(|error| error.to_string()));
        };
        Ok(self.ask(Operation::Read { session, path }, Feature::Files)?.map(|FileData { data }| data.0))
    }

    fn run(&mut self, session: &str, script: &str, timeout_seconds: u64) -> Answered<Output> {
        let argv = ["/bin/sh", "-c", script].map(str::to_owned);
        self.ask(Operation::exec(session, &argv, &[], timeout_seconds), Feature::Timeout)
    }

    /// Neither a sandbox that was out of reach nor an API without the `feature` has refused anything.
    fn ask<T: DeserializeOwned>(&mut self, operation: Operation, feature: Feature) -> Answered<T> {
        let name = operation.name();
        match self.events.ask(self.session.unwrap_or_default(), operation, REQUEST_LIMIT)? {
            Err(lost @ Rejection { kind: Some(ErrorKind::Transport), .. }) => Err(lost.of(name)),
            Err(Rejection { kind: Some(ErrorKind::Unsupported), .. }) => Err(TrialError::Lacks(Lack::Feature(feature))),
            reply => Ok(reply.map_err(|rejection| rejection.text)),
        }
    }
}

fn check_output(Output { stdout, stderr, .. }: &Output, wanted: &str, unwanted: &Option<String>) -> Result<(), String> {
    let text = String::from_utf8_lossy(&[&stdout.0[..], &stderr.0].concat()).into_owned();
    let is_right = text.contains(wanted) && unwanted.as_ref().is_none_or(|unwanted| !text.contains(unwanted));
    if is_right { Ok(()) } else { Err(format!("the output was {:?}", &text[..text.floor_char_boundary(80)])) }
}
