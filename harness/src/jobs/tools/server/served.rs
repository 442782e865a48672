//! One tool of a server as a callable: each call is a fresh session, and the reply is its answer.

use std::sync::OnceLock;
use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_conformance::case::Ending;
use serde_json::Value;

use super::session::{self, Session};
use crate::jobs::Run;
use crate::jobs::tools::{Callable, example};
use crate::mcp::{Answer, Fault, Listed, Request, excerpt};
use crate::registry::{Entry, Example, Input, Place, Reply, Schema, ServerTool};
use crate::trial::{End, Observations, Program, Values};
use crate::verdict::Judgement;

/// A sandbox's deadline runs from the launch, so a hanging call's allows for a start-up this many times the measured.
const SLOWDOWN: u32 = 4;
const MARGIN: Duration = Duration::from_secs(2);

pub(in crate::jobs) struct Served<'a> {
    pub(super) session: Session<'a>,
    pub(super) tool: &'a ServerTool,
    /// The pinned one, or else the live one.
    pub(super) schema: Schema,
    works: OnceLock<bool>,
}

impl<'a> Served<'a> {
    pub(super) fn new(session: Session<'a>, tool: &'a ServerTool, listed: &Listed) -> Self {
        let schema = tool.schema.clone().unwrap_or_else(|| Schema { json: listed.schema().clone() });
        Self { session, tool, schema, works: OnceLock::new() }
    }

    /// Whether an example that should succeed does, which shows that calls get to the tool.
    fn works(&self, run: &Run<'_>) -> bool {
        let mut hopeful = self.examples().iter().filter(|example| example.outcome == Reply::Success);
        *self.works.get_or_init(|| hopeful.any(|example| example::succeeds(run, self, example)))
    }
}

impl Callable for Served<'_> {
    type Outcome = Reply;

    fn name(&self) -> String {
        self.session.server.name_of(self.tool)
    }

    fn entry(&self) -> &Entry {
        self.session.server
    }

    fn place(&self) -> &Place {
        &self.tool.place
    }

    fn timeout(&self, ends: Ending) -> Duration {
        match ends {
            Ending::Exit => self.session.length(self.tool.timeout),
            _ => SLOWDOWN * self.session.measured + MARGIN + self.tool.timeout,
        }
    }

    fn schema(&self) -> Option<&Schema> {
        Some(&self.schema)
    }

    fn paths(&self) -> &[String] {
        &self.tool.paths
    }

    fn examples(&self) -> &[Example<Reply>] {
        &self.tool.examples
    }

    fn program(&self, input: &Input, values: &Values) -> Result<Program, String> {
        let request = Request::Call { tool: self.tool.name.clone(), input: input.clone() };
        self.session.program(request, self.tool.timeout, values)
    }

    fn shown(&self, input: &Input) -> Option<String> {
        Some(format!("tools/call {} {}", self.tool.name, Value::from(input.clone())))
    }

    fn hangs(outcome: &Reply) -> bool {
        *outcome == Reply::Hangs
    }

    fn surprise(&self, expected: &Reply, seen: &Observations) -> Option<String> {
        match (expected, session::answer(seen)) {
            (Reply::Hangs, Err(_)) if is_stuck_in_call(seen) => None,
            (Reply::Success, Ok(Answer::Success(_)))
            | (Reply::Error, Ok(Answer::Error(_) | Answer::ProtocolError { .. })) => None,
            (_, Err(fault)) => Some(fault),
            (Reply::Hangs, Ok(_)) => Some("the example should hang, but the server answered".to_owned()),
            (Reply::Error, Ok(_)) => Some("the example should fail, but the call succeeded".to_owned()),
            (Reply::Success, Ok(_)) => self.refusal(seen).map(|how| format!("the example should succeed, but {how}")),
        }
    }

    fn refusal(&self, seen: &Observations) -> Option<String> {
        match session::answer(seen) {
            Ok(Answer::Success(_)) => None,
            Ok(Answer::Error(text) | Answer::ProtocolError { text, .. }) => {
                Some(format!("the server answered with an error: {}", excerpt(text)))
            }
            Ok(Answer::Tools(_)) => Some("the server answered with a list".to_owned()),
            Err(fault) => Some(fault),
        }
    }

    fn unreached(&self, run: &Run<'_>, seen: &Observations) -> Option<String> {
        let why = match &seen.session.as_ref()?.outcome {
            Ok(Answer::ProtocolError { is_unattempted: true, .. }) | Err(Fault::Refused { .. }) => {
                "the tool did not run"
            }
            Ok(Answer::ProtocolError { .. }) if !self.works(run) => {
                "no example of this tool succeeds, so a protocol error does not show that it ran"
            }
            _ => return None,
        };
        Some(format!("{why}: {}", self.refusal(seen)?))
    }

    fn remark(&self, promise: Promise, seen: &Observations) -> Option<String> {
        session::remark(promise, seen)
    }

    /// The server is held, once for all its tools.
    fn hold(&self, _: &Run<'_>) -> Option<(Option<&Example<Reply>>, Judgement)> {
        None
    }
}

/// Whether the call was made, and was still unanswered when the deadline ended the server.
fn is_stuck_in_call(seen: &Observations) -> bool {
    let outcome = seen.session.as_ref().filter(|session| session.opened.is_some()).map(|session| &session.outcome);
    seen.end == End::AsScripted && matches!(outcome, Some(Err(Fault::Silent { .. } | Fault::Ended { .. })))
}
