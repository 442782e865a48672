//! A [`Session`] over the commands of an adapter's `[guest]` table.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::Signal;
use sandproof_conformance::case::Policy;
use sandproof_conformance::{Plan, ProbeDir};

use super::Session;
use crate::config::Launcher;
use crate::config::adapter::{Invocation, Operation};
use crate::engine::launch::{COMMAND_LIMIT, EventLoop, Launch};
use crate::engine::witness::files::read_at_most;
use crate::engine::world::generate;
use crate::engine::{Exit, TrialError, TrialResult};

/// For `create`, which may have to boot a machine, and for `put`, which carries the probe.
const SLOW_LIMIT: Duration = Duration::from_secs(180);
/// For the agent, and as its `{timeout}`.
const AGENT_LIMIT: Duration = Duration::from_secs(60);
const MOST_OUTPUT: u64 = 64 << 10;

pub(super) struct CommandSession<'a> {
    launcher: &'a Launcher,
    name: String,
    /// `{config}`, on the host.
    config: PathBuf,
    /// The process of `create`, from its start until `destroy`.
    creator: Option<i32>,
    /// The process of the adapter's last command.
    last: Option<i32>,
}

impl Session for CommandSession<'_> {
    fn create(&mut self, events: &mut EventLoop, policy: &Policy) -> TrialResult {
        let create = self.command(Operation::Create, &[], policy, &[])?;
        self.creator = Some(self.start(events, Operation::Create, &create)?);
        self.succeed(events, Operation::Create, SLOW_LIMIT)?;
        if self.id().is_none() && self.launcher.needs_id(Operation::Exec) | self.launcher.needs_id(Operation::Destroy) {
            return Err(TrialError::Failed("the adapter's `create` printed no id as its last line".to_owned()));
        }
        Ok(())
    }

    fn folder(&self) -> String {
        self.launcher.guest_folder(&|name| self.value(name))
    }

    fn exec(&mut self, events: &mut EventLoop, argv: &[String]) -> TrialResult<Option<String>> {
        let launch = self.launch(argv, &Policy::default(), AGENT_LIMIT.as_secs())?;
        self.start(events, Operation::Exec, &launch)?;
        let exit = self.wait(events, Operation::Exec, AGENT_LIMIT)?;
        if self.is_lost(exit) {
            Err(self.failure(Operation::Exec, exit))
        } else {
            Ok(self.last_line(Operation::Exec, "err"))
        }
    }

    fn launch(&self, argv: &[String], policy: &Policy, timeout_seconds: u64) -> TrialResult<Launch> {
        self.command(Operation::Exec, argv, policy, &[("timeout", &timeout_seconds.to_string())])
    }

    fn is_lost(&self, exit: Exit) -> bool {
        self.launcher.guest().is_some_and(|guest| guest.lost.iter().any(|code| exit == Exit::Code(*code)))
    }

    fn write(&mut self, events: &mut EventLoop, from: &Path, to: &str) -> TrialResult {
        self.copy(events, Operation::Put, &from.to_string_lossy(), to)
    }

    fn read(&mut self, events: &mut EventLoop, from: &str, to: &Path) -> TrialResult {
        self.copy(events, Operation::Get, from, &to.to_string_lossy())
    }

    fn abort(&mut self, events: &mut EventLoop) -> TrialResult {
        // A `create` that was cut short would leave a session that nobody can name.
        if let Some(creator) = self.creator {
            events.until(SLOW_LIMIT, |events| events.census.exit_of(creator).is_some())?;
        }
        if let Some(last) = self.last.filter(|last| events.census.exit_of(*last).is_none()) {
            events.census.signal_group(last, Signal::SIGKILL);
        }
        Ok(())
    }

    fn destroy(&mut self, events: &mut EventLoop) -> TrialResult {
        // With no id there is nothing to name, and an empty one could make `destroy` remove too much.
        if self.creator.is_some() && (self.id().is_some() || !self.launcher.needs_id(Operation::Destroy)) {
            let destroy = self.command(Operation::Destroy, &[], &Policy::default(), &[])?;
            self.start(events, Operation::Destroy, &destroy)?;
            let left = format!(", so {} may be left", self.id().unwrap_or(self.name.clone()));
            self.succeed(events, Operation::Destroy, COMMAND_LIMIT).map_err(|error| error.adding(&left))?;
        }
        self.creator = None;
        Ok(())
    }
}

impl<'a> CommandSession<'a> {
    pub(super) fn new(launcher: &'a Launcher, name: String, config: PathBuf) -> Self {
        Self { launcher, name, config, creator: None, last: None }
    }

    /// The last line that `create` printed, if it is one plain word.
    fn id(&self) -> Option<String> {
        let is_plain = |id: &String| {
            id.starts_with(|c: char| c.is_ascii_alphanumeric())
                && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-:@".contains(c))
        };
        self.last_line(Operation::Create, "out").filter(is_plain)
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

    fn command(
        &self,
        operation: Operation,
        payload: &[String],
        policy: &Policy,
        values: &[(&str, &str)],
    ) -> TrialResult<Launch> {
        let given = |name: &str| values.iter().find(|(given, _)| *given == name).map(|(_, value)| value.to_string());
        let invocation = self.launcher.operate(operation, (payload, policy), &|name| given(name).or(self.value(name)));
        // Only once, since a later command may run beside one that is reading them.
        if operation == Operation::Create {
            write_files(&invocation, &self.config)?;
        }
        Ok(on_host(invocation, &self.config))
    }

    fn copy(&mut self, events: &mut EventLoop, operation: Operation, from: &str, to: &str) -> TrialResult {
        let launch = self.command(operation, &[], &Policy::default(), &[("from", from), ("to", to)])?;
        self.start(events, operation, &launch)?;
        self.succeed(events, operation, SLOW_LIMIT)
    }

    /// Its outputs are files, so that nothing that it leaves running, such as a shared connection, holds the trial up.
    fn start(&mut self, events: &mut EventLoop, operation: Operation, launch: &Launch) -> TrialResult<i32> {
        let spawn = || {
            let [out, err] = ["out", "err"].map(|stream| File::create(self.output(operation, stream)));
            launch.command(&launch.argv).stdin(Stdio::null()).stdout(out?).stderr(err?).spawn()
        };
        let pid =
            spawn().map_err(TrialError::cannot(&format!("start the adapter's `{}`", operation.key())))?.id() as i32;
        events.census.started(pid);
        self.last = Some(pid);
        Ok(pid)
    }

    /// Waits for the command that was started last.
    fn wait(&self, events: &mut EventLoop, operation: Operation, limit: Duration) -> TrialResult<Exit> {
        let pid = self.last.unwrap_or_default();
        events.until(limit, |events| events.census.exit_of(pid).is_some())?;
        events.census.exit_of(pid).ok_or_else(|| {
            events.census.signal_group(pid, Signal::SIGKILL);
            TrialError::Failed(format!("the adapter's `{}` did not end within {} s", operation.key(), limit.as_secs()))
        })
    }

    fn succeed(&self, events: &mut EventLoop, operation: Operation, limit: Duration) -> TrialResult {
        match self.wait(events, operation, limit)? {
            Exit::Code(0) => Ok(()),
            exit => Err(self.failure(operation, exit)),
        }
    }

    fn failure(&self, operation: Operation, exit: Exit) -> TrialError {
        let said = self.last_line(operation, "err").map(|line| format!(": {line}")).unwrap_or_default();
        TrialError::Failed(format!("the adapter's `{}` ended with {exit}{said}", operation.key()))
    }

    fn output(&self, operation: Operation, stream: &str) -> PathBuf {
        self.config.join(format!("{}.{stream}", operation.key()))
    }

    fn last_line(&self, operation: Operation, stream: &str) -> Option<String> {
        let bytes = read_at_most(&File::open(self.output(operation, stream)).ok()?, MOST_OUTPUT);
        Some(String::from_utf8_lossy(&bytes).trim_end().lines().next_back()?.trim().chars().take(400).collect())
    }
}

pub(super) fn write_files(invocation: &Invocation, config: &Path) -> TrialResult {
    let written = invocation.files.iter().try_for_each(|(name, content)| generate(&config.join(name), content));
    written.map_err(TrialError::cannot("write the adapter's files"))
}

/// The launch of a command that speaks for a guest.
pub(super) fn on_host(invocation: Invocation, config: &Path) -> Launch {
    let plain = [("PATH", std::env::var("PATH").unwrap_or_default()), ("HOME", config.display().to_string())];
    Launch {
        plan: Plan { desk: ProbeDir(config.join("unused-probe-dir")), ..Plan::default() },
        argv: invocation.argv,
        stop: invocation.stop,
        env: plain.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(invocation.env).collect(),
        folder: config.to_owned(),
        ..Launch::default()
    }
}
