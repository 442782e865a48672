//! What comes out of a call: one JSON object for the caller and one JSON line for the log, both redacted.

use serde::Serialize;
use serde_json::Value;

use super::{Code, Failure, ToolCall, ending, reply};
use crate::config::Redactor;
use crate::config::secrets::names_a_secret;
use crate::config::secrets::redactor::{LOOKAHEAD, MARK};
use crate::engine::Stream;

const STDERR_CAP: usize = 4 << 10;
const MESSAGE_CAP: usize = 2 << 10;
/// For a tool's name, and for each string of the logged input.
const WORD_CAP: usize = 256;
const LOGGED_INPUT_CAP: usize = 2 << 10;

pub(crate) struct Report {
    /// Each is JSON on one line, with its newline.
    pub(crate) reply: String,
    pub(crate) log: String,
    pub(crate) failure: Option<Code>,
}

/// What the reply and the log line both say.
#[derive(Serialize)]
struct Summary {
    ok: bool,
    tool: String,
    session: Option<String>,
    exit_code: Option<i32>,
    duration_ms: u64,
    error: Option<Error>,
}

#[derive(Serialize)]
struct Error {
    code: Code,
    message: String,
    retry: bool,
    deliberate: bool,
    advice: &'static str,
}

#[derive(Serialize)]
struct Reply<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    stdout: &'a Output,
    stderr_excerpt: &'a Output,
    redactions: usize,
}

#[derive(Serialize)]
struct Output {
    text: String,
    /// How many the tool wrote.
    bytes: u64,
    truncated: bool,
}

#[derive(Serialize)]
struct LogLine<'a> {
    time: String,
    #[serde(flatten)]
    summary: &'a Summary,
    depth: u32,
    /// JSON as text, because it may be cut short.
    input: Option<String>,
    stdout_bytes: u64,
    stderr_bytes: u64,
    redactions: usize,
}

impl Report {
    /// The rest of what a trial keeps of a stream is the redactor's lookahead.
    pub(crate) const STDOUT_CAP: usize = Stream::LONGEST_TEXT - LOOKAHEAD;

    pub(super) fn new(call: ToolCall, failure: Option<Failure>) -> Self {
        let ToolCall { tool, depth, started, mut redactor, input, session, seen } = call;
        let exit_code = seen.as_ref().and_then(ending::status);
        let (stdout, stderr) =
            seen.map(|seen| (seen.mcp.as_ref().map_or(seen.stdout, reply::output), seen.stderr)).unwrap_or_default();
        let stdout = Output::new(&stdout, Self::STDOUT_CAP, &mut redactor);
        let stderr = Output::new(&stderr, STDERR_CAP, &mut redactor);
        let error = failure.map(|Failure { code, message }| Error {
            code,
            message: redactor.excerpt(&message, MESSAGE_CAP),
            retry: code.allows_retry(),
            deliberate: code.is_deliberate(),
            advice: code.advice(),
        });
        let summary = &Summary {
            ok: error.is_none(),
            tool: redactor.excerpt(&tool, WORD_CAP),
            session,
            exit_code,
            duration_ms: started.elapsed().unwrap_or_default().as_millis() as u64,
            error,
        };
        let redactions = redactor.count;
        let log = LogLine {
            time: humantime::format_rfc3339_millis(started).to_string(),
            summary,
            depth: depth.0,
            input: input.map(|input| logged(&input.into(), &mut redactor)),
            stdout_bytes: stdout.bytes,
            stderr_bytes: stderr.bytes,
            redactions,
        };
        Self {
            reply: line(&Reply { summary, stdout: &stdout, stderr_excerpt: &stderr, redactions }),
            log: line(&log),
            failure: summary.error.as_ref().map(|error| error.code),
        }
    }
}

impl Output {
    fn new(stream: &Stream, cap: usize, redactor: &mut Redactor) -> Self {
        Self { text: redactor.excerpt(&stream.text, cap), bytes: stream.bytes, truncated: stream.text.len() > cap }
    }
}

fn logged(input: &Value, redactor: &mut Redactor) -> String {
    let text = redacted(input, redactor).to_string();
    if text.len() > LOGGED_INPUT_CAP {
        format!("{}...", &text[..text.floor_char_boundary(LOGGED_INPUT_CAP)])
    } else {
        text
    }
}

/// Strings are redacted before they are quoted, which would hide where a secret begins.
fn redacted(value: &Value, redactor: &mut Redactor) -> Value {
    match value {
        Value::String(text) => {
            (redactor.excerpt(text, WORD_CAP) + if text.len() > WORD_CAP { "..." } else { "" }).into()
        }
        Value::Array(items) => items.iter().take(LOGGED_INPUT_CAP).map(|item| redacted(item, redactor)).collect(),
        Value::Object(members) => (members.iter().take(LOGGED_INPUT_CAP))
            .map(|(name, member)| {
                let member = if names_a_secret(name) { MARK.into() } else { redacted(member, redactor) };
                (redactor.excerpt(name, WORD_CAP), member)
            })
            .collect(),
        Value::Number(number) if redactor.excerpt(&number.to_string(), WORD_CAP).contains(MARK) => MARK.into(),
        other => other.clone(),
    }
}

/// GitHub's runner obeys `##[` anywhere in a line. It can occur only in a string, where JSON has another spelling.
fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string").replace("##[", r"#\u0023[") + "\n"
}
