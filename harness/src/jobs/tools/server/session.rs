//! How a server is started and spoken to, and what is said about a session afterwards.

use std::time::Duration;

use sandproof_conformance::Promise;

use crate::contract::{self, Purpose};
use crate::jobs::Run;
use crate::mcp::{Agenda, Answer, Era, Fault, Request};
use crate::registry::Server;
use crate::trial::{End, Observations, Program, Values, shutdown_allowance};

/// In real use a server lives on after its answer, so it is kept alive and watched for this long.
const SETTLE: Duration = Duration::from_secs(1);

/// What all sessions with one server have alike.
#[derive(Clone, Copy)]
pub(super) struct Session<'a> {
    pub(super) server: &'a Server,
    pub(super) era: Era,
    /// How long the server may take to start.
    pub(super) start_up: Duration,
    /// How long it took when it listed its tools.
    pub(super) measured: Duration,
    shutdown: Duration,
}

impl<'a> Session<'a> {
    /// For a server about which nothing has been learnt.
    pub(super) fn first(run: &Run<'_>, server: &'a Server) -> Self {
        Self {
            server,
            era: Era::Modern,
            start_up: server.start_up() + run.preflight.startup,
            measured: Duration::ZERO,
            shutdown: shutdown_allowance(run.preflight.startup),
        }
    }

    /// The deadline of a trial that should end by itself. The client's own limits all come before it.
    pub(super) fn length(&self, timeout: Duration) -> Duration {
        self.start_up + timeout + SETTLE + self.shutdown
    }

    pub(super) fn program(&self, request: Request, timeout: Duration, values: &Values) -> Result<Program, String> {
        let argv = self.server.argv(&|name| values.get(name).cloned())?;
        let program =
            contract::program(self.server, argv, values, Purpose::Trial).map_err(|refusal| refusal.message)?;
        let agenda = Agenda { era: self.era, request, start_up: self.start_up, timeout, settle: SETTLE };
        Ok(Program { agenda: Some(agenda), ..program })
    }
}

/// The answer to the session's request, or else why there is none.
pub(super) fn answer(seen: &Observations) -> Result<&Answer, String> {
    let transcript = seen.session.as_ref().ok_or("the server was not spoken to")?;
    transcript.outcome.as_ref().map_err(|fault| {
        let hint = match fault {
            Fault::Ended { .. } | Fault::Silent { .. } if transcript.opened.is_none() => {
                "; if it needs files outside the system's folders, such as a venv, node_modules or an interpreter, \
                 list their folders under `reads`; if it downloads itself, as with npx or uvx, install it first"
            }
            _ => "",
        };
        format!("{fault}{}{hint}", transcript.noise.as_ref().map(|noise| format!("; {noise}")).unwrap_or_default())
    })
}

/// Why a server got no request. Its tool has then not run, and so has not refused anything either.
pub(in crate::jobs::tools) fn unopened(seen: &Observations) -> Option<String> {
    seen.session.as_ref()?.unopened().and_then(|_| answer(seen).err())
}

/// What breaks no promise, and is still worth knowing beside the verdict on one.
pub(super) fn remark(promise: Promise, seen: &Observations) -> Option<String> {
    let signals = (seen.end == End::AsScripted).then_some("the server ignored the end of its input and needed signals");
    let noise = seen.session.as_ref()?.noise.as_ref().map(ToString::to_string);
    let remarks: Vec<_> = signals.map(str::to_owned).into_iter().chain(noise).collect();
    (promise == Promise::NoOrphans && !remarks.is_empty()).then(|| remarks.join("; "))
}
