//! Sessions behind a driver: a program that is started as a launcher is, and then takes requests.
//!
//! Each session has a driver of its own. A call is an `exec` request, and has ended when that is answered.

mod call;
mod connection;
mod own_processes;
mod steps;
pub(crate) mod wire;

use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};

pub(crate) use connection::Rejection;

use super::{COMMAND_LIMIT, EventLoop, GRACE, Launch, RunningCall};
use crate::engine::observations::Abilities;
use crate::engine::witness::processes::kill_process;
use crate::engine::{Exit, TrialError, TrialResult};
use connection::Connection;
use own_processes::OwnProcesses;
use wire::{Bytes, Create, Created, ErrorKind, Greeting, Operation, Output, PROTOCOL};

/// For a driver to load its SDK, and for a request with no timeout of its own.
pub(crate) const REQUEST_LIMIT: Duration = Duration::from_secs(60);
/// For `create`, which may have to boot a machine.
const CREATE_LIMIT: Duration = Duration::from_secs(180);
/// For a driver to end once its input has.
const EXIT_LIMIT: Duration = Duration::from_secs(10);
/// What a shell gives for a command that it may not start.
const REFUSED: i32 = 126;

/// The call that a [`Launch`] makes, if its command starts a driver.
pub(crate) struct DrivenCall {
    pub(crate) create: Create,
    pub(crate) payload: Vec<String>,
    pub(crate) timeout_seconds: u64,
}

pub(crate) struct Driver {
    pub(super) connection: Connection,
    pub(crate) abilities: Abilities,
    pub(super) own: OwnProcesses,
    needs_destroy: bool,
}

/// The `exec` request of a [`RunningCall`], and what its answer said beside the status and the output.
#[derive(Default)]
pub(crate) struct Exec {
    pub(crate) session: String,
    id: u64,
    pub(crate) timed_out: bool,
    pub(crate) truncated: bool,
    pub(super) has_status: bool,
}

impl Driver {
    pub(super) fn is_starting(&self) -> bool {
        self.connection.open.values().any(|name| ["hello", "create"].contains(name))
    }

    /// Ends `call` if its answer has come.
    pub(super) fn deliver(&mut self, call: &mut RunningCall) {
        let Some(exec) = &mut call.exec else { return };
        let output = match self.connection.take(exec.id) {
            None => return,
            Some(Ok(output)) => output,
            Some(Err(Rejection { text, kind: Some(ErrorKind::Refused) })) => {
                Output { exit: Some(REFUSED), stderr: Bytes(text.into_bytes()), ..Output::default() }
            }
            Some(Err(Rejection { text, .. })) => return self.connection.blame(format!("failed at `exec`: {text}")),
        };
        let Output { exit, stdout, stderr, timed_out, truncated } = output;
        (exec.timed_out, exec.truncated, exec.has_status) = (timed_out, truncated, exit.is_some() && !timed_out);
        call.stdout.keep(&stdout.0);
        call.stderr.keep(&stderr.0);
        let status = exit.unwrap_or_default();
        let exit = if status < 0 { Exit::Signal(status.saturating_neg()) } else { Exit::Code(status) };
        call.ended = Some((exit, call.started.elapsed()));
    }
}

impl EventLoop {
    fn driver(&mut self, session: &str) -> &mut Driver {
        self.drivers.get_mut(session).expect("a session is opened before it is used")
    }

    /// Starts the driver of `launch` and creates its session, unless that is done. Nothing if it has no driver.
    pub(crate) fn open_session(&mut self, launch: &Launch) -> TrialResult<Option<Abilities>> {
        let Some(DrivenCall { create, .. }) = &launch.driven else { return Ok(None) };
        let session = &create.session;
        if !self.drivers.contains_key(session) {
            let (pid, pipes) = launch.spawn_with_pipes(&mut self.census)?;
            let (connection, abilities, own) = (Connection::new(pid, pipes), Abilities::default(), Default::default());
            self.drivers.insert(session.clone(), Driver { connection, abilities, own, needs_destroy: false });
            self.greet(session)?;
            self.create(create)?;
        }
        Ok(Some(self.driver(session).abilities.clone()))
    }

    fn greet(&mut self, session: &str) -> TrialResult {
        let greeting = self.ask(session, Operation::Hello { protocol: PROTOCOL }, REQUEST_LIMIT)?;
        let Greeting { protocol, features, output_limit } = greeting.map_err(|it| it.of("hello"))?;
        if protocol != PROTOCOL {
            return Err(TrialError::Failed(format!("the driver speaks protocol {protocol}, and not {PROTOCOL}")));
        }
        let (members, driver) = (self.census.members(), self.driver(session));
        (driver.abilities, driver.own) =
            (Abilities { features, output_limit, folder: None }, OwnProcesses::new(&members));
        Ok(())
    }

    fn create(&mut self, create: &Create) -> TrialResult {
        self.driver(&create.session).needs_destroy = true;
        let created = self.ask(&create.session, Operation::Create(create.clone()), CREATE_LIMIT)?;
        let driver = self.driver(&create.session);
        driver.needs_destroy = created.is_ok();
        match created {
            Ok(Created { folder }) => driver.abilities.folder = folder.filter(|folder| *folder != create.workspace),
            Err(Rejection { text, kind: Some(ErrorKind::Refused) }) => return Err(TrialError::NoLaunch(text)),
            Err(rejection) => return Err(rejection.of("create")),
        }
        Ok(())
    }

    pub(super) fn start_exec(&mut self, launch: &Launch, driven: &DrivenCall) -> TrialResult<RunningCall> {
        let DrivenCall { create: Create { session, .. }, payload, timeout_seconds } = driven;
        self.open_session(launch)?;
        let (members, driver) = (self.census.members(), self.driver(session));
        driver.own.before_call(&members, &launch.plan);
        let call = launch.running(launch.make_probe_dir()?, driver.connection.pid, None);
        let id = driver.connection.send(Operation::exec(session, payload, &launch.input.bytes, *timeout_seconds));
        Ok(RunningCall { exec: Some(Exec { session: session.clone(), id, ..Exec::default() }), ..call })
    }

    /// Makes one request, and waits for its reply.
    pub(crate) fn ask<T: DeserializeOwned>(
        &mut self,
        session: &str,
        operation: Operation,
        limit: Duration,
    ) -> TrialResult<Result<T, Rejection>> {
        let (name, mut reply) = (operation.name(), None);
        let id = self.driver(session).connection.send(operation);
        self.until(limit, |events| {
            let connection = &mut events.driver(session).connection;
            reply = connection.take(id);
            reply.is_some() || connection.fault().is_some()
        })?;
        reply.ok_or_else(|| self.unanswered(session, name, limit))
    }

    fn unanswered(&mut self, session: &str, operation: &str, waited: Duration) -> TrialError {
        let connection = &mut self.driver(session).connection;
        connection.blame(format!("hung: it did not answer `{operation}` within {} s", waited.as_secs()));
        connection.fault().unwrap_or(TrialError::Interrupted)
    }

    /// The error for a last call that went through a driver, and has not been answered.
    pub(crate) fn require_answer(&mut self) -> TrialResult {
        let call = self.call();
        let (session, waited) = (call.exec.as_ref().map(|exec| exec.session.clone()), call.started.elapsed());
        session.filter(|_| !call.has_exited()).map_or(Ok(()), |it| Err(self.unanswered(&it, "exec", waited)))
    }

    fn destroy_session(&mut self, session: &str, limit: Duration) -> TrialResult {
        if !std::mem::take(&mut self.driver(session).needs_destroy) {
            return Ok(());
        }
        let destroyed = self.ask::<IgnoredAny>(session, Operation::Destroy { session: session.to_owned() }, limit)?;
        self.driver(session).own.after_destroy();
        destroyed.map(drop).map_err(|rejection| rejection.of("destroy"))
    }

    /// Destroys the session, if there is one, and lets its driver end. What is left after that is the caller's to kill.
    pub(crate) fn close_session(&mut self, session: &str) -> TrialResult {
        if !self.drivers.contains_key(session) {
            return Ok(());
        }
        // A `create` that was cut short would leave a session that nobody can name.
        self.until(CREATE_LIMIT, |events| {
            let driver = events.driver(session);
            !driver.is_starting() || !driver.needs_destroy || driver.connection.fault().is_some()
        })?;
        // An SDK that waits for its payload would never get to `destroy`.
        for call in self.calls.iter_mut().filter(|call| call.session() == Some(session) && !call.has_exited()) {
            call.signs.look();
            call.signs.holders().for_each(|holder| kill_process(&holder));
        }
        let is_idle = |driver: &mut Driver| driver.connection.open.is_empty();
        let limit = if is_idle(self.driver(session)) { COMMAND_LIMIT } else { EXIT_LIMIT };
        let destroyed = self.destroy_session(session, limit);

        let limit = if is_idle(self.driver(session)) { EXIT_LIMIT } else { GRACE };
        let connection = &mut self.driver(session).connection;
        connection.stdin.hang_up();
        let pid = connection.pid;
        self.until(limit, |events| events.census.exit_of(pid).is_some())?;
        let (exit, connection) = (self.census.exit_of(pid), &mut self.driver(session).connection);
        match exit {
            Some(Exit::Code(0)) => {}
            Some(exit) => connection.blame(format!("ended with {exit}")),
            None => connection.blame(format!("hung: it did not end within {} s of its input's end", limit.as_secs())),
        }
        let fault = connection.fault();
        self.drivers.remove(session);
        destroyed.and(fault.map_or(Ok(()), Err))
    }

    /// The same for the session of the call with this index, if it has one.
    pub(crate) fn close_session_of(&mut self, call: usize) -> TrialResult {
        self.calls[call].session().map(str::to_owned).map_or(Ok(()), |session| self.close_session(&session))
    }

    pub(crate) fn close_sessions(&mut self) -> TrialResult {
        let sessions: Vec<_> = self.drivers.keys().cloned().collect();
        sessions.iter().map(|session| self.close_session(session)).fold(Ok(()), Result::and)
    }
}
