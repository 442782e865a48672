//! One session as a state machine: open it, make its requests in turn, and take their answers.

#[cfg(test)]
mod tests;

use std::time::Duration;

use serde_json::{Value, json};

use super::lines::Lines;
use super::transcript::{Noise, Opened};
use super::wire::{self, Incoming, LEGACY_VERSIONS, MODERN_VERSION, NO_SUCH_METHOD, RpcError, UNSUPPORTED_VERSION};
use super::{Answer, Call, Era, Fault, Listed, McpScript, Request, Transcript, excerpt};

const MOST_PAGES: usize = 500;
/// How often a call is made again for a server that only wants its own state back.
const MOST_REPEATS: usize = 16;
/// A server takes in the roots that it asked for at its own pace, and never says when it has. An agent is slower still.
const ROOTS_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Discover,
    Initialize,
    /// By its answer a server has had the time to ask for roots.
    Ping,
    List,
    Call,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// For the answer to a request that was made at this time.
    Waiting(Duration),
    /// Until this time, before the first request of the script.
    Pausing(Duration),
    /// In a conversation, between two calls.
    Idle,
}

/// Every `now` is the time since the server's launch.
pub(crate) struct Client {
    mcp: McpScript,
    lines: Lines,
    output: Vec<u8>,
    /// The last request, which is the only one that can be unanswered.
    asked: (u64, Method),
    state: State,
    opened: Option<Opened>,
    has_given_roots: bool,
    /// The last call, and the answer to the last that was no step.
    call: Option<Call>,
    answer: Option<Answer>,
    calls: Vec<(String, Duration)>,
    tools: Vec<Listed>,
    pages: usize,
    repeats: usize,
    /// Whether the server has said that its list changed since the first page was asked for.
    is_stale: bool,
    noise: Option<Noise>,
    outcome: Option<Result<Answer, Fault>>,
}

impl Method {
    fn name(self) -> &'static str {
        match self {
            Self::Discover => "server/discover",
            Self::Initialize => "initialize",
            Self::Ping => "ping",
            Self::List => "tools/list",
            Self::Call => "tools/call",
        }
    }
}

impl Client {
    pub(crate) fn new(mcp: McpScript) -> Self {
        let mut client = Self {
            mcp,
            lines: Lines::default(),
            output: Vec::new(),
            asked: (0, Method::Discover),
            state: State::Waiting(Duration::ZERO),
            opened: None,
            has_given_roots: false,
            call: None,
            answer: None,
            calls: Vec::new(),
            tools: Vec::new(),
            pages: 0,
            repeats: 0,
            is_stale: false,
            noise: None,
            outcome: None,
        };
        match client.mcp.era {
            Era::Modern => client.ask(Method::Discover, json!({})),
            Era::Legacy => client.initialize(),
        }
        client
    }

    /// What is to be written to the server's standard input.
    pub(crate) fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.output)
    }

    /// Takes a piece of the server's standard output. Whatever follows the outcome is passed over.
    pub(crate) fn hear(&mut self, mut bytes: &[u8], now: Duration) {
        while !bytes.is_empty() && !self.is_finished() {
            match self.lines.next(&mut bytes) {
                Ok(Some(line)) => self.hear_line(&line, now),
                Ok(None) => {}
                Err(flood) => self.outcome = Some(Err(flood)),
            }
        }
    }

    /// The server's standard output has ended.
    pub(crate) fn hear_end(&mut self, now: Duration) {
        if !self.is_finished() {
            let line = self.lines.take_partial();
            self.hear_line(&line, now);
            self.outcome = Some(self.outcome.take().unwrap_or_else(|| Err(self.ended())));
        }
    }

    /// Gives up on an answer that is overdue, or ends a pause.
    pub(crate) fn check_time(&mut self, now: Duration) {
        let limit = match (&self.opened, &self.call) {
            (None, _) => self.mcp.start_up,
            (_, call) => call.as_ref().map_or(self.mcp.timeout, |call| call.timeout),
        };
        match self.state {
            _ if self.is_finished() => {}
            State::Waiting(since) if now.saturating_sub(since) > limit => {
                self.outcome = Some(Err(Fault::Silent { method: self.method(), limit }));
            }
            State::Pausing(until) if now >= until => self.begin(now),
            _ => {}
        }
    }

    /// Whether a conversation is open, and every call of it answered.
    pub(crate) fn is_idle(&self) -> bool {
        self.state == State::Idle && !self.is_finished()
    }

    pub(crate) fn make_call(&mut self, call: Call, now: Duration) {
        self.lines.renew_bounds();
        self.ask(Method::Call, json!({"name": call.tool, "arguments": call.input}));
        (self.call, self.repeats, self.state) = (Some(call), 0, State::Waiting(now));
    }

    /// The answer to a conversation's last call.
    pub(crate) fn take_answer(&mut self) -> Option<Answer> {
        self.answer.take()
    }

    pub(crate) fn end_conversation(&mut self) {
        if self.is_idle() {
            self.outcome = Some(Ok(Answer::Tools(Vec::new())));
        }
    }

    /// Tells the server that an overdue answer is no longer wanted.
    pub(crate) fn cancel(&mut self) {
        if self.opened.is_some() && matches!(self.outcome, Some(Err(Fault::Silent { .. }))) {
            self.send(&wire::notification("notifications/cancelled", json!({"requestId": self.asked.0})));
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.outcome.is_some()
    }

    pub(crate) fn is_opening(&self) -> bool {
        self.opened.is_none() && !self.is_finished()
    }

    pub(crate) fn transcript(&self) -> Transcript {
        let outcome = self.outcome.clone().unwrap_or_else(|| Err(self.ended()));
        let outcome = outcome.map_err(|fault| match &self.call {
            Some(call) if call.should_fail.is_some() && !matches!(fault, Fault::Step { .. }) => {
                self.step_fault(call, &fault)
            }
            _ => fault,
        });
        Transcript { opened: self.opened.clone(), outcome, noise: self.noise.clone(), calls: self.calls.clone() }
    }

    fn hear_line(&mut self, line: &[u8], now: Duration) {
        if line.trim_ascii().is_empty() {
            return;
        }
        let Some(messages) = wire::read(line) else {
            let first = || Noise { lines: 0, first: excerpt(&String::from_utf8_lossy(line)) };
            return self.noise.get_or_insert_with(first).lines += 1;
        };
        for message in messages {
            match message {
                _ if self.is_finished() => {}
                Incoming::Request { id, method } => {
                    self.has_given_roots |= method == wire::LIST_ROOTS;
                    self.send(&wire::response(&id, &method, self.mcp.root.as_deref()));
                }
                Incoming::Response { .. } if !matches!(self.state, State::Waiting(_)) => {}
                Incoming::Notification { method } => self.is_stale |= method == "notifications/tools/list_changed",
                Incoming::Response { id, outcome } if id == self.asked.0 => self.outcome = self.advance(outcome, now),
                // No tool has seen a request that the server could not read, so this is never a tool's own error.
                Incoming::Response { id: Value::Null, outcome: Err(error) } => {
                    self.outcome = match self.asked.1 {
                        Method::Discover => self.advance(Err(error), now),
                        _ => Some(Err(self.refused(&error))),
                    }
                }
                Incoming::Response { .. } => {}
            }
        }
    }

    /// Takes the answer to the last request, and either makes the next or gives the outcome.
    fn advance(&mut self, answer: Result<Value, RpcError>, now: Duration) -> Option<Result<Answer, Fault>> {
        let offers = |versions: &Value| Some(Err(Fault::Version(excerpt(&versions.to_string()))));
        match (self.asked.1, answer) {
            (Method::Discover, Err(error)) if error.code == Some(UNSUPPORTED_VERSION) => {
                return offers(&error.data["supported"]);
            }
            (Method::Discover, Ok(result)) => match result["supportedVersions"].as_array() {
                Some(all) if all.contains(&MODERN_VERSION.into()) => self.open(Era::Modern, MODERN_VERSION, now),
                Some(all) if LEGACY_VERSIONS.iter().all(|known| !all.contains(&(*known).into())) => {
                    return offers(&result["supportedVersions"]);
                }
                _ => self.initialize(),
            },
            (Method::Discover, Err(_)) => self.initialize(),
            (Method::Initialize, Ok(result)) => {
                let Some(version) = LEGACY_VERSIONS.iter().find(|known| result["protocolVersion"] == **known) else {
                    return offers(&result["protocolVersion"]);
                };
                self.send(&wire::notification("notifications/initialized", json!({})));
                self.open(Era::Legacy, version, now);
            }
            (Method::Ping, _) if self.has_given_roots => self.state = State::Pausing(now + ROOTS_PAUSE),
            (Method::Ping, _) => self.begin(now),
            (Method::List, Ok(result)) => return self.turn_page(&result).transpose(),
            // A server that has only prompts or resources.
            (Method::List, Err(error)) if error.code == Some(NO_SUCH_METHOD) && self.pages == 0 => {
                return Some(Ok(Answer::Tools(Vec::new())));
            }
            (Method::Call, Ok(result)) => {
                let call = self.call.as_ref()?;
                match wire::params_to_repeat(&result, self.mcp.root.as_deref()).filter(|_| self.repeats < MOST_REPEATS)
                {
                    Some(mut params) => {
                        (params["name"], params["arguments"]) = (call.tool.clone().into(), call.input.clone().into());
                        self.repeats += 1;
                        self.ask(Method::Call, params);
                    }
                    None => match wire::call_answer(result, call.output_schema.as_ref()) {
                        Ok(answer) => return self.answered(answer, now),
                        Err(flaw) => return Some(Err(self.unusable(flaw))),
                    },
                }
            }
            (Method::Call, Err(error)) if !matches!(error.code, Some(NO_SUCH_METHOD | UNSUPPORTED_VERSION)) => {
                let is_unattempted = error.code.is_some_and(|code| wire::UNMET_CONDITIONS.contains(&code));
                return self.answered(Answer::ProtocolError { text: error.text, is_unattempted }, now);
            }
            (_, Err(error)) => return Some(Err(self.refused(&error))),
        }
        None
    }

    fn initialize(&mut self) {
        self.mcp.era = Era::Legacy;
        self.ask(Method::Initialize, wire::initialize_params(&self.mcp));
    }

    fn open(&mut self, era: Era, version: &str, now: Duration) {
        self.opened = Some(Opened { era, version: version.to_owned(), after: now });
        self.state = State::Waiting(now);
        if era == Era::Legacy && self.mcp.root.is_some() { self.ask(Method::Ping, json!({})) } else { self.begin(now) }
    }

    fn begin(&mut self, now: Duration) {
        self.state = State::Waiting(now);
        match self.mcp.request {
            Request::List => self.begin_list(),
            Request::Calls(_) => {
                self.next_call(now);
            }
            Request::Conversation => self.state = State::Idle,
        }
    }

    /// Makes the script's next call, and says whether there was one.
    fn next_call(&mut self, now: Duration) -> bool {
        let Request::Calls(calls) = &self.mcp.request else { return false };
        let Some(call) = calls.get(self.calls.len()).cloned() else { return false };
        self.calls.push((call.tool.clone(), now));
        self.make_call(call, now);
        true
    }

    /// Gives the outcome, if this answer to the last call ends the session.
    fn answered(&mut self, answer: Answer, now: Duration) -> Option<Result<Answer, Fault>> {
        let call = self.call.as_ref()?;
        let surprise = match (call.should_fail, answer) {
            (None, answer) => {
                self.answer = Some(answer);
                None
            }
            (Some(true), Answer::Error(_) | Answer::ProtocolError { is_unattempted: false, .. }) => None,
            (Some(_), Answer::Error(text) | Answer::ProtocolError { text, .. }) => {
                Some(format!("the server answered with an error: {}", excerpt(&text)))
            }
            (Some(should_fail), _) => should_fail.then(|| "it should fail, but it succeeded".to_owned()),
        };
        if let Some(how) = surprise {
            return Some(Err(self.step_fault(call, &how)));
        }
        if matches!(self.mcp.request, Request::Conversation) {
            self.state = State::Idle;
            return None;
        }
        if self.next_call(now) { None } else { self.answer.take().map(Ok) }
    }

    fn step_fault(&self, call: &Call, how: &dyn std::fmt::Display) -> Fault {
        Fault::Step { number: self.calls.len(), tool: call.tool.clone(), how: how.to_string() }
    }

    fn begin_list(&mut self) {
        self.is_stale = false;
        self.tools.clear();
        self.ask(Method::List, json!({}));
    }

    fn turn_page(&mut self, result: &Value) -> Result<Option<Answer>, Fault> {
        let (tools, cursor) = wire::page(result).map_err(|flaw| self.unusable(flaw))?;
        self.tools.extend(tools);
        self.pages += 1;
        match cursor {
            None if !self.is_stale => return Ok(Some(Answer::Tools(std::mem::take(&mut self.tools)))),
            _ if self.pages == MOST_PAGES => return Err(self.unusable(format!("goes on beyond {MOST_PAGES} pages"))),
            None => self.begin_list(),
            Some(cursor) => self.ask(Method::List, json!({"cursor": cursor})),
        }
        Ok(None)
    }

    fn ask(&mut self, method: Method, params: Value) {
        self.asked = (self.asked.0 + 1, method);
        self.send(&wire::request(&self.mcp, self.asked.0, method.name(), params));
    }

    fn send(&mut self, message: &Value) {
        self.output.extend(format!("{message}\n").bytes());
    }

    fn method(&self) -> String {
        self.asked.1.name().to_owned()
    }

    fn ended(&self) -> Fault {
        Fault::Ended { method: self.method() }
    }

    fn refused(&self, error: &RpcError) -> Fault {
        Fault::Refused { method: self.method(), error: excerpt(&error.text) }
    }

    fn unusable(&self, flaw: String) -> Fault {
        Fault::Unusable { method: self.method(), flaw }
    }
}
