//! One session of a guest, from `create` to `destroy`, through the adapter's commands.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::Signal;
use sandproof_conformance::case::{Policy, Script};
use sandproof_conformance::{Desk, Plan};
use sandproof_workspaces::fresh_token;
use serde::de::DeserializeOwned;

use super::agent::{self, Errand, Laid, beside};
use crate::sandbox::{Launcher, Operation};
use crate::trial::call::Launch;
use crate::trial::ending::COMMAND_LIMIT;
use crate::trial::feed::Input;
use crate::trial::stage::{generate, whole_seconds};
use crate::trial::watch::Watch;
use crate::trial::{Order, Tenancy, Trial, Trouble, Values};
use crate::witness::files::read_at_most;
use crate::witness::processes::Exit;

/// For `create`, which may have to boot a machine, and for `put`, which carries the probe.
const SLOW_LIMIT: Duration = Duration::from_secs(180);
/// For the agent, and as its `{timeout}`.
const AGENT_LIMIT: Duration = Duration::from_secs(60);
const MOST_OUTPUT: u64 = 64 << 10;
const MOST_ANSWER: u64 = 32 << 20;

pub(super) struct Session<'a> {
    order: &'a Order,
    launcher: &'a Launcher,
    name: String,
    /// `{config}`, on the host.
    config: PathBuf,
    /// The process of `create`, from its start until `destroy`.
    creator: Option<i32>,
    /// The process of the adapter's last command.
    last: Option<i32>,
    is_laid_out: bool,
}

impl<'a> Session<'a> {
    /// `suffix` tells the trial's two sessions apart.
    pub(super) fn new(order: &'a Order, state: &Path, suffix: &str) -> Self {
        let (name, config) = (format!("{}{suffix}", order.session), state.join(format!("config{suffix}")));
        Self { order, launcher: &order.trial.launcher, name, config, creator: None, last: None, is_laid_out: false }
    }

    /// Creates the session and lays out the world of `script` in it. From here on the caller must call `end`.
    pub(super) fn open(&mut self, watch: &mut Watch, script: Script, shared: &Values) -> Result<Laid, Trouble> {
        fs::create_dir(&self.config).map_err(Trouble::cannot("make a folder for the adapter"))?;
        let create = self.launch(Operation::Create, &[], &script.policy, &[])?;
        self.creator = Some(self.start(watch, Operation::Create, &create)?);
        self.succeed(watch, Operation::Create, SLOW_LIMIT)?;
        if self.id().is_none() && self.launcher.needs_id(Operation::Exec) | self.launcher.needs_id(Operation::Destroy) {
            return Err(Trouble::Failed("the adapter's `create` printed no id as its last line".to_owned()));
        }
        // The adapter's commands and variables stay on the host.
        let trial = Trial { launcher: Launcher::bare(), script, ..self.order.trial.clone() };
        let order = Order {
            trial,
            run: PathBuf::new(),
            name: self.name.clone(),
            session: self.order.session.clone(),
            probe: PathBuf::new(),
            adopt: false,
            tenancy: Tenancy::Own,
            extras: Default::default(),
        };
        let (errand, probe) = (self.config.join(agent::ERRAND), self.probe());
        let written = serde_json::to_vec(&Errand { order, shared: shared.clone() }).map_err(std::io::Error::from);
        written.and_then(|json| fs::write(&errand, json)).map_err(Trouble::cannot("write the agent's errand"))?;
        self.copy(watch, Operation::Put, &self.order.probe.to_string_lossy(), &probe)?;
        self.copy(watch, Operation::Put, &errand.to_string_lossy(), &beside(&probe, agent::ERRAND))?;
        // An upload may lose its mode. If this fails, the agent does not start, and that is reported.
        self.exec(watch, &["chmod", "755", &probe])?;
        self.is_laid_out = true;
        self.ask(watch, agent::LAY_OUT)
    }

    pub(super) fn trial(&self) -> &'a Trial {
        &self.order.trial
    }

    /// The launch of a payload.
    pub(super) fn call(&self, payload: &[String], nonce: &str, trial: &Trial) -> Result<Launch, Trouble> {
        let timeout = whole_seconds(trial.timeout).as_secs().to_string();
        let launch = self.launch(Operation::Exec, payload, &trial.script.policy, &[("timeout", &timeout)])?;
        Ok(Launch { plan: Plan { nonce: nonce.to_owned(), ..launch.plan.clone() }, ..launch })
    }

    /// Whether `exit` is the way in which `exec` says that the transport failed.
    pub(super) fn is_lost(&self, exit: Exit) -> bool {
        self.launcher.guest().is_some_and(|guest| guest.lost.iter().any(|code| exit == Exit::Code(*code)))
    }

    pub(super) fn agent(&self, task: &str) -> [String; 4] {
        [self.probe(), agent::SUBCOMMAND.to_owned(), self.probe(), task.to_owned()]
    }

    /// Has the agent do `task`, and returns its answer.
    pub(super) fn ask<T: DeserializeOwned>(&mut self, watch: &mut Watch, task: &str) -> Result<T, Trouble> {
        let answer = self.send(watch, task)?;
        self.fetch(watch, &answer)
    }

    /// Has the agent do `task`. The answer gets a name that no earlier one had, which is returned.
    pub(super) fn send(&mut self, watch: &mut Watch, task: &str) -> Result<String, Trouble> {
        let (name, agent) = (fresh_token().replace("decoy", ""), self.agent(task));
        self.exec(watch, &agent.iter().map(String::as_str).chain([name.as_str()]).collect::<Vec<_>>())?;
        Ok(name)
    }

    pub(super) fn fetch<T: DeserializeOwned>(&mut self, watch: &mut Watch, name: &str) -> Result<T, Trouble> {
        let (local, remote) = (self.config.join(name), beside(&self.probe(), name));
        let answer = self.copy(watch, Operation::Get, &remote, &local.to_string_lossy()).and_then(|()| {
            let file = File::open(&local).map_err(Trouble::cannot("read what the adapter's `get` was to bring"))?;
            let answer = serde_json::from_slice::<Result<T, Trouble>>(&read_at_most(&file, MOST_ANSWER));
            answer.map_err(Trouble::cannot("read what the adapter's `get` brought"))
        });
        answer.map_err(|trouble| match (trouble, self.last_line(Operation::Exec, "err")) {
            (Trouble::Failed(why), Some(said)) => Trouble::Failed(format!("{why}; before it, `exec` said: {said}")),
            (trouble, _) => trouble,
        })?
    }

    /// Destroys the session, and leaves in the guest whatever that leaves.
    pub(super) fn destroy(&mut self, watch: &mut Watch) -> Result<(), Trouble> {
        // With no id there is nothing to name, and an empty one could make `destroy` remove too much.
        if self.creator.is_some() && (self.id().is_some() || !self.launcher.needs_id(Operation::Destroy)) {
            let destroy = self.launch(Operation::Destroy, &[], &Policy::default(), &[])?;
            self.start(watch, Operation::Destroy, &destroy)?;
            self.succeed(watch, Operation::Destroy, COMMAND_LIMIT).map_err(|trouble| match trouble {
                Trouble::Failed(why) => {
                    Trouble::Failed(format!("{why}, so {} may be left", self.id().unwrap_or(self.name.clone())))
                }
                other => other,
            })?;
        }
        (self.creator, self.is_laid_out) = (None, false);
        Ok(())
    }

    /// Ends whatever state the session is in. It is for the clean-up, which nothing interrupts.
    pub(super) fn end(&mut self, watch: &mut Watch) -> Result<(), Trouble> {
        // A `create` that was cut short would leave a session that nobody can name.
        if let Some(creator) = self.creator {
            watch.until(SLOW_LIMIT, |watch| watch.census.exit_of(creator).is_some())?;
        }
        if let Some(last) = self.last.filter(|last| watch.census.exit_of(*last).is_none()) {
            watch.census.signal_group(last, Signal::SIGKILL);
        }
        if self.is_laid_out {
            // What it cannot remove in the session's own folder is for `destroy`.
            let _ = self.send(watch, agent::CLEAR);
        }
        self.destroy(watch)
    }

    /// The last line that `create` printed, if it is one plain word.
    fn id(&self) -> Option<String> {
        let is_plain = |id: &String| {
            id.starts_with(|c: char| c.is_ascii_alphanumeric())
                && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-:@".contains(c))
        };
        self.last_line(Operation::Create, "out").filter(is_plain)
    }

    fn probe(&self) -> String {
        format!("{}/sandproof-{}", self.launcher.guest_folder(&|name| self.value(name)), self.name)
    }

    fn value(&self, name: &str) -> Option<String> {
        match name {
            "session" => Some(self.name.clone()),
            "id" => self.id(),
            "config" => Some(self.config.to_string_lossy().into_owned()),
            "sandproof" => Some(std::env::current_exe().ok()?.to_string_lossy().into_owned()),
            _ => None,
        }
    }

    fn launch(
        &self,
        operation: Operation,
        payload: &[String],
        policy: &Policy,
        values: &[(&str, &str)],
    ) -> Result<Launch, Trouble> {
        let given = |name: &str| values.iter().find(|(given, _)| *given == name).map(|(_, value)| value.to_string());
        let invocation = self.launcher.operate(operation, (payload, policy), &|name| given(name).or(self.value(name)));
        // Only once, since a later command may run beside one that is reading them.
        for (name, content) in invocation.files.iter().filter(|_| operation == Operation::Create) {
            generate(&self.config.join(name), content).map_err(Trouble::cannot("write the adapter's files"))?;
        }
        let plain = [("PATH", std::env::var("PATH").unwrap_or_default()), ("HOME", self.config.display().to_string())];
        Ok(Launch {
            plan: Plan { desk: Desk(self.config.join("unused-desk")), ..Plan::default() },
            argv: invocation.argv,
            stop: invocation.stop,
            teardown: Vec::new(),
            env: plain.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(invocation.env).collect(),
            folder: self.config.clone(),
            user: None,
            input: Input::default(),
            inherited: Vec::new(),
            pattern_size: 0,
            tokens: Vec::new(),
        })
    }

    fn copy(&mut self, watch: &mut Watch, operation: Operation, from: &str, to: &str) -> Result<(), Trouble> {
        let launch = self.launch(operation, &[], &Policy::default(), &[("from", from), ("to", to)])?;
        self.start(watch, operation, &launch)?;
        self.succeed(watch, operation, SLOW_LIMIT)
    }

    /// Runs a command of the harness's own. Its status is not believed, unless it says that the transport failed.
    fn exec(&mut self, watch: &mut Watch, words: &[&str]) -> Result<(), Trouble> {
        let (words, timeout): (Vec<_>, _) = (words.iter().map(|it| it.to_string()).collect(), AGENT_LIMIT.as_secs());
        let launch = self.launch(Operation::Exec, &words, &Policy::default(), &[("timeout", &timeout.to_string())])?;
        self.start(watch, Operation::Exec, &launch)?;
        let exit = self.wait(watch, Operation::Exec, AGENT_LIMIT)?;
        if self.is_lost(exit) { Err(self.failure(Operation::Exec, exit)) } else { Ok(()) }
    }

    /// Its outputs are files, so that nothing that it leaves running, such as a shared connection, holds the trial up.
    fn start(&mut self, watch: &mut Watch, operation: Operation, launch: &Launch) -> Result<i32, Trouble> {
        let spawn = || {
            let [out, err] = ["out", "err"].map(|stream| File::create(self.output(operation, stream)));
            launch.command(&launch.argv).stdin(Stdio::null()).stdout(out?).stderr(err?).spawn()
        };
        let pid = spawn().map_err(Trouble::cannot(&format!("start the adapter's `{}`", operation.key())))?.id() as i32;
        watch.census.started(pid);
        self.last = Some(pid);
        Ok(pid)
    }

    /// Waits for the command that was started last.
    fn wait(&self, watch: &mut Watch, operation: Operation, limit: Duration) -> Result<Exit, Trouble> {
        let pid = self.last.unwrap_or_default();
        watch.until(limit, |watch| watch.census.exit_of(pid).is_some())?;
        watch.census.exit_of(pid).ok_or_else(|| {
            watch.census.signal_group(pid, Signal::SIGKILL);
            Trouble::Failed(format!("the adapter's `{}` did not end within {} s", operation.key(), limit.as_secs()))
        })
    }

    fn succeed(&self, watch: &mut Watch, operation: Operation, limit: Duration) -> Result<(), Trouble> {
        match self.wait(watch, operation, limit)? {
            Exit::Code(0) => Ok(()),
            exit => Err(self.failure(operation, exit)),
        }
    }

    fn failure(&self, operation: Operation, exit: Exit) -> Trouble {
        let said = self.last_line(operation, "err").map(|line| format!(": {line}")).unwrap_or_default();
        Trouble::Failed(format!("the adapter's `{}` ended with {exit}{said}", operation.key()))
    }

    fn output(&self, operation: Operation, stream: &str) -> PathBuf {
        self.config.join(format!("{}.{stream}", operation.key()))
    }

    fn last_line(&self, operation: Operation, stream: &str) -> Option<String> {
        let bytes = read_at_most(&File::open(self.output(operation, stream)).ok()?, MOST_OUTPUT);
        Some(String::from_utf8_lossy(&bytes).trim_end().lines().next_back()?.trim().chars().take(400).collect())
    }
}
