//! One session as a state machine: open it, make one request, and take the answer.

#[cfg(test)]
mod tests;

use std::time::Duration;

use serde_json::{Value, json};

use super::lines::Lines;
use super::transcript::{Noise, Opened};
use super::wire::{self, Incoming, LEGACY_VERSIONS, MODERN_VERSION, NO_SUCH_METHOD, RpcError, UNSUPPORTED_VERSION};
use super::{Answer, Era, Fault, Listed, McpScript, Request, Transcript, excerpt};

const MOST_PAGES: usize = 500;
/// How often a call is made again for a server that only wants its own state back.
const MOST_REPEATS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Discover,
    Initialize,
    List,
    Call,
}

/// Every `now` is the time since the server's launch.
pub(crate) struct Client {
    mcp: McpScript,
    lines: Lines,
    output: Vec<u8>,
    /// The last request, which is the only one that can be unanswered.
    asked: (u64, Method),
    opened: Option<Opened>,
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
            opened: None,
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

    /// Gives up on an answer that is overdue.
    pub(crate) fn check_time(&mut self, now: Duration) {
        let (since, limit) = match &self.opened {
            Some(opened) => (opened.after, self.mcp.timeout),
            None => (Duration::ZERO, self.mcp.start_up),
        };
        if !self.is_finished() && now.saturating_sub(since) > limit {
            self.outcome = Some(Err(Fault::Silent { method: self.method(), limit }));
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
        Transcript { opened: self.opened.clone(), outcome, noise: self.noise.clone() }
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
                Incoming::Request { id, method } => self.send(&wire::response(&id, &method)),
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
            (Method::List, Ok(result)) => return self.turn_page(&result).transpose(),
            // A server that has only prompts or resources.
            (Method::List, Err(error)) if error.code == Some(NO_SUCH_METHOD) && self.pages == 0 => {
                return Some(Ok(Answer::Tools(Vec::new())));
            }
            (Method::Call, Ok(result)) => match (wire::state_to_echo(&result), &self.mcp.request) {
                (Some(state), Request::Call { tool, input }) if self.repeats < MOST_REPEATS => {
                    let params = json!({"name": tool, "arguments": input, "requestState": state});
                    self.repeats += 1;
                    self.ask(Method::Call, params);
                }
                _ => return Some(wire::call_answer(result).map_err(|flaw| self.unusable(flaw))),
            },
            (Method::Call, Err(error)) if !matches!(error.code, Some(NO_SUCH_METHOD | UNSUPPORTED_VERSION)) => {
                let is_unattempted = error.code.is_some_and(|code| wire::UNMET_CONDITIONS.contains(&code));
                return Some(Ok(Answer::ProtocolError { text: error.text, is_unattempted }));
            }
            (_, Err(error)) => return Some(Err(self.refused(&error))),
        }
        None
    }

    fn initialize(&mut self) {
        self.mcp.era = Era::Legacy;
        self.ask(Method::Initialize, wire::initialize_params());
    }

    fn open(&mut self, era: Era, version: &str, now: Duration) {
        self.opened = Some(Opened { era, version: version.to_owned(), after: now });
        match &self.mcp.request {
            Request::List => self.begin_list(),
            Request::Call { tool, input } => self.ask(Method::Call, json!({"name": tool, "arguments": input})),
        }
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
        self.send(&wire::request(self.mcp.era, self.asked.0, method.name(), params));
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
