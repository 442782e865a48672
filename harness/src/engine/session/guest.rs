//! The host's side of the agent: puts it into a session, gives it tasks and reads its answers.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sandproof_conformance::Plan;
use sandproof_conformance::case::Script;
use sandproof_workspaces::fresh_token;
use serde::de::DeserializeOwned;

use super::Session;
use super::agent::{self, AgentRequest, GuestWorld, beside};
use super::commands::CommandSession;
use super::driver::DriverSession;
use crate::config::Launcher;
use crate::engine::launch::{EventLoop, Launch};
use crate::engine::protocol::SupervisorRequest;
use crate::engine::witness::files::read_at_most;
use crate::engine::{TrialError, TrialRequest, TrialResult, Values};

const MOST_ANSWER: u64 = 32 << 20;

pub(super) struct GuestSession<'a> {
    pub(super) request: &'a SupervisorRequest,
    pub(super) session: Box<dyn Session + 'a>,
    name: String,
    /// `{config}`, on the host.
    config: PathBuf,
    /// What the agent's last start printed last on stderr.
    complaint: Option<String>,
    is_laid_out: bool,
}

impl<'a> GuestSession<'a> {
    /// `suffix` tells the trial's two sessions apart.
    pub(super) fn new(request: &'a SupervisorRequest, state: &Path, suffix: &str) -> Self {
        let (name, config) = (format!("{}{suffix}", request.session), state.join(format!("config{suffix}")));
        let session: Box<dyn Session> = match request.trial.launcher.is_driver() {
            true => Box::new(DriverSession::new(&request.trial, name.clone(), config.clone())),
            false => Box::new(CommandSession::new(&request.trial.launcher, name.clone(), config.clone())),
        };
        Self { request, session, name, config, complaint: None, is_laid_out: false }
    }

    /// Creates the session and lays out the world of `script` in it. From here on the caller must call `end`.
    pub(super) fn open(&mut self, events: &mut EventLoop, script: Script, shared: &Values) -> TrialResult<GuestWorld> {
        fs::create_dir(&self.config).map_err(TrialError::cannot("make a folder for the adapter"))?;
        self.session.create(events, &script.policy)?;
        // The adapter's commands and variables stay on the host.
        let trial = TrialRequest { launcher: Launcher::bare(), script, ..self.request.trial.clone() };
        let (name, session) = (self.name.clone(), self.request.session.clone());
        let (run, probe, ownership, probe_place, soak) = Default::default();
        let request = SupervisorRequest {
            trial,
            run,
            name,
            session,
            probe,
            adopt: false,
            ownership,
            probe_place,
            soak,
            keeps_world: false,
            overlaps: false,
            reports_command: false,
        };
        let (file, probe) = (self.config.join(agent::REQUEST), self.probe());
        let listeners = events.listeners.iter().map(|it| (it.name.clone(), it.endpoint.clone())).collect();
        let written = agent::write(&file, &AgentRequest { request, shared: shared.clone(), listeners });
        written.map_err(TrialError::cannot("write the agent's request"))?;
        self.session.write(events, &self.request.probe, &probe)?;
        self.session.write(events, &file, &beside(&probe, agent::REQUEST))?;
        // An upload may lose its mode. If this fails, the agent does not start, and that is reported.
        self.session.exec(events, &["chmod", "755", &probe].map(str::to_owned))?;
        self.is_laid_out = true;
        self.ask(events, agent::LAY_OUT)
    }

    /// The launch of a payload that performs `plan`, whose own folder is out of the host's reach.
    pub(super) fn launch(&self, payload: &[String], plan: &Plan, trial: &TrialRequest) -> TrialResult<Launch> {
        let launch = self.session.launch(payload, &trial.script.policy, trial.timeout_seconds())?;
        Ok(Launch { plan: Plan { desk: launch.plan.desk.clone(), ..plan.clone() }, ..launch })
    }

    pub(super) fn agent(&self, task: &str) -> Vec<String> {
        vec![self.probe(), agent::SUBCOMMAND.to_owned(), self.probe(), task.to_owned()]
    }

    /// Has the agent do `task`, and returns its answer.
    pub(super) fn ask<T: DeserializeOwned>(&mut self, events: &mut EventLoop, task: &str) -> TrialResult<T> {
        self.send(events, task).and_then(|answer| self.fetch(events, &answer))
    }

    /// Has the agent do `task`. The answer gets a name that no earlier one had, which is returned.
    pub(super) fn send(&mut self, events: &mut EventLoop, task: &str) -> TrialResult<String> {
        let name = fresh_token().replace("decoy", "");
        self.complaint = self.session.exec(events, &[self.agent(task), vec![name.clone()]].concat())?;
        Ok(name)
    }

    pub(super) fn fetch<T: DeserializeOwned>(&mut self, events: &mut EventLoop, name: &str) -> TrialResult<T> {
        let (local, remote) = (self.config.join(name), beside(&self.probe(), name));
        let answer = self.session.read(events, &remote, &local).and_then(|()| {
            let file = File::open(&local).map_err(TrialError::cannot("read what the adapter's `get` was to bring"))?;
            let answer = serde_json::from_slice::<TrialResult<T>>(&read_at_most(&file, MOST_ANSWER));
            answer.map_err(TrialError::cannot("read what the adapter's `get` brought"))
        });
        let said = self.complaint.as_ref().map(|said| format!("; before it, `exec` said: {said}"));
        answer.map_err(|error| error.adding(&said.unwrap_or_default()))?
    }

    /// Destroys the session, and leaves in the guest whatever that leaves.
    pub(super) fn destroy(&mut self, events: &mut EventLoop) -> TrialResult {
        self.session.destroy(events).inspect(|()| self.is_laid_out = false)
    }

    /// Ends whatever state the session is in. It is for the clean-up, which nothing interrupts.
    pub(super) fn end(&mut self, events: &mut EventLoop) -> TrialResult {
        self.session.abort(events)?;
        if self.is_laid_out {
            // What it cannot remove in the session's own folder is for `destroy`.
            let _ = self.send(events, agent::CLEAR);
        }
        self.destroy(events)
    }

    fn probe(&self) -> String {
        format!("{}/sandproof-{}", self.session.folder(), self.name)
    }
}
