//! A [`Session`] over a driver that shares no files with the host.

use std::fs;
use std::path::{Path, PathBuf};

use sandproof_conformance::SYSTEM_PATH;
use sandproof_conformance::case::Policy;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::Session;
use super::commands::{on_host, write_files};
use crate::config::adapter::Invocation;
use crate::engine::launch::driver::wire::{Bytes, Create, FileData, Operation, Output};
use crate::engine::launch::driver::{DrivenCall, REQUEST_LIMIT};
use crate::engine::launch::{EventLoop, Launch};
use crate::engine::{Exit, TrialError, TrialRequest, TrialResult};

pub(super) struct DriverSession<'a> {
    trial: &'a TrialRequest,
    /// `{config}`, on the host.
    config: PathBuf,
    /// Its folders are empty ones in `config`, for a sandbox that copies or mounts what it is given.
    create: Create,
    folder: String,
}

impl<'a> DriverSession<'a> {
    pub(super) fn new(trial: &'a TrialRequest, session: String, config: PathBuf) -> Self {
        let [root, workspace, readonly] =
            ["root", "root/workspace", "readonly"].map(|name| config.join(name).display().to_string());
        let env = [("PATH", SYSTEM_PATH), ("SESSION_ID", &session)].map(|(name, value)| (name.into(), value.into()));
        let create = Create { session, root, workspace, readonly, env: env.into(), policy: Default::default() };
        Self { trial, config, folder: create.workspace.clone(), create }
    }

    fn invoke(&self, policy: &Policy) -> Invocation {
        self.trial.launcher.invoke(&[], policy, &|name| match name {
            "session" => Some(self.create.session.clone()),
            "config" => Some(self.config.display().to_string()),
            "sandproof" => Some(std::env::current_exe().ok()?.display().to_string()),
            _ => None,
        })
    }

    fn ask<T: DeserializeOwned>(&self, events: &mut EventLoop, name: &str, operation: Operation) -> TrialResult<T> {
        events.ask(&self.create.session, operation, 2 * REQUEST_LIMIT)?.map_err(|rejection| rejection.of(name))
    }
}

impl Session for DriverSession<'_> {
    fn create(&mut self, events: &mut EventLoop, policy: &Policy) -> TrialResult {
        let made = [&self.create.workspace, &self.create.readonly].into_iter().try_for_each(fs::create_dir_all);
        made.map_err(TrialError::cannot("make a folder for the adapter"))?;
        write_files(&self.invoke(policy), &self.config)?;
        self.create.policy = self.trial.launcher.policy_by_kind(policy);
        let abilities = events.open_session_for(self.trial, &self.launch(&[], policy, 0)?)?;
        if let Some(folder) = abilities.and_then(|abilities| abilities.folder) {
            self.folder = folder;
        }
        Ok(())
    }

    fn folder(&self) -> String {
        self.folder.clone()
    }

    fn exec(&mut self, events: &mut EventLoop, argv: &[String]) -> TrialResult<Option<String>> {
        let exec = Operation::exec(&self.create.session, argv, &[], REQUEST_LIMIT.as_secs());
        let Output { stdout, stderr, .. } = self.ask(events, "exec", exec)?;
        let said = String::from_utf8_lossy(&[stdout.0, stderr.0].concat()).into_owned();
        Ok(said.trim_end().lines().next_back().map(|line| line.chars().take(400).collect()))
    }

    fn launch(&self, argv: &[String], policy: &Policy, timeout_seconds: u64) -> TrialResult<Launch> {
        let driven = Some(DrivenCall { create: self.create.clone(), payload: argv.to_vec(), timeout_seconds });
        Ok(Launch { driven, ..on_host(self.invoke(policy), &self.config) })
    }

    fn is_lost(&self, _: Exit) -> bool {
        false
    }

    fn write(&mut self, events: &mut EventLoop, from: &Path, to: &str) -> TrialResult {
        let data = Bytes(fs::read(from).map_err(TrialError::cannot("read a file for the guest"))?);
        let write = Operation::Write { session: self.create.session.clone(), path: to.to_owned(), data };
        self.ask::<IgnoredAny>(events, "write", write).map(drop)
    }

    fn read(&mut self, events: &mut EventLoop, from: &str, to: &Path) -> TrialResult {
        let read = Operation::Read { session: self.create.session.clone(), path: from.to_owned() };
        let FileData { data } = self.ask(events, "read", read)?;
        fs::write(to, data.0).map_err(TrialError::cannot("keep a file from the guest"))
    }

    fn abort(&mut self, _: &mut EventLoop) -> TrialResult {
        Ok(())
    }

    fn destroy(&mut self, events: &mut EventLoop) -> TrialResult {
        events.close_session(&self.create.session)
    }
}
