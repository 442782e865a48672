//! One call of a tool: admit it, run it as a trial, and report on it however far it got.

use std::cell::OnceCell;
use std::time::{Duration, SystemTime};

use sandproof_conformance::case::{Given, Listener, Medium, Place, Script};
use sandproof_workspaces::Workspace;

use super::{Code, Depth, Failure, Purpose, Report, ending, paths, program};
use crate::config::registry::Kind;
use crate::config::{Input, Launcher, Redactor, Target};
use crate::engine::mcp::{Call, McpScript, Request, in_either_era};
use crate::engine::{Observations, Program, Runner, TrialRequest, Values, shutdown_allowance};

/// Of an input as JSON.
pub(crate) const LONGEST_INPUT: usize = 1 << 20;

/// What is known of a call so far.
pub(crate) struct ToolCall {
    pub(super) tool: String,
    pub(super) depth: Depth,
    pub(super) started: SystemTime,
    pub(super) redactor: Redactor,
    pub(super) input: Option<Input>,
    pub(super) session: Option<String>,
    /// Not redacted.
    pub(crate) seen: Option<Observations>,
}

/// A call that has passed the checks that need no session.
pub(crate) struct Admitted<'a> {
    tool: Target<'a>,
    input: Input,
}

impl ToolCall {
    /// `variables` are the caller's. They tell what is secret, and never reach the tool.
    pub(crate) fn new(tool: &str, depth: Depth, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut redactor = Redactor::default();
        redactor.learn(variables);
        let (tool, started) = (tool.to_owned(), SystemTime::now());
        Self { tool, depth, started, redactor, input: None, session: None, seen: None }
    }

    pub(crate) fn admit<'a>(&mut self, tool: impl Into<Target<'a>>, json: &[u8]) -> Result<Admitted<'a>, Failure> {
        let tool = tool.into();
        self.redactor.learn(tool.entry.env.clone());
        let input = parse(json);
        self.input = input.as_ref().ok().cloned();
        self.depth.descend()?;
        let input = input?;
        if let Some(schema) = tool.schema {
            let invalid = |why| tool.place.key("schema").problem(why, "correct the schema; `sandproof lint` checks it");
            let faults = schema.validator().map_err(invalid)?.faults(&input);
            if !faults.is_empty() {
                let message = format!("the input does not fit the schema: {}", faults.join("; "));
                return Err(Failure::new(Code::InvalidInput, message));
            }
        }
        Ok(Admitted { tool, input })
    }

    /// `laid_out` is shown the session once it exists, before the tool starts.
    pub(crate) fn run(
        &mut self,
        admitted: &Admitted<'_>,
        workspace: Workspace,
        (runner, launcher): (&Runner, &Launcher),
        laid_out: &dyn Fn(&Values),
    ) -> Result<(), Failure> {
        let tool = &admitted.tool;
        let mut launch = |mcp: Option<McpScript>| -> Result<Observations, Failure> {
            let prepared = OnceCell::new();
            let trial = trial(tool, mcp.as_ref(), workspace.clone(), launcher);
            let make = |values: &Values| {
                laid_out(values);
                let (_, program) = prepared.get_or_init(|| (values.clone(), admitted.program(values, self.depth)));
                let program = program.clone().map_err(|refusal| refusal.message)?;
                let has_root = matches!(tool.kind, Kind::Served(server, _) if server.roots);
                let root = has_root.then(|| values["workspace"].clone());
                Ok(Program { mcp: mcp.clone().map(|mcp| McpScript { root, ..mcp }), ..program })
            };
            let seen = runner.run(&trial, Some(&make), None);
            if let Some((mut values, program)) = prepared.into_inner() {
                self.session = values.remove("session");
                self.redactor.learn(program?.env);
            }
            Ok(seen?)
        };
        let seen = match tool.kind {
            Kind::Command(_) => launch(None),
            Kind::Served(server, served) => {
                let request = Request::Calls(vec![Call::of(served, admitted.input.clone())]);
                let mcp = |era, start_up| McpScript {
                    era,
                    request: request.clone(),
                    root: None,
                    start_up,
                    timeout: tool.timeout,
                    settle: Duration::ZERO,
                };
                let attempt = |era, start_up| launch(Some(mcp(era, start_up)));
                in_either_era(server.start_up(), attempt, |seen| seen.as_ref().ok()?.mcp.as_ref()?.unopened())
            }
        };
        ending::read(tool, self.seen.insert(seen?))
    }

    pub(crate) fn report(self, result: Result<(), Failure>) -> Report {
        Report::new(self, result.err())
    }
}

impl Admitted<'_> {
    fn program(&self, values: &Values, depth: Depth) -> Result<Program, Failure> {
        let world = |name: &str| values.get(name).cloned();
        let argv = match self.tool.kind {
            Kind::Command(tool) => tool.argv(&self.input, &world),
            Kind::Served(server, _) => server.argv(&world),
        };
        let argv = argv.map_err(|why| Failure::new(Code::InvalidInput, why))?;
        let program = program(self.tool.entry, argv, values, Purpose::Call(depth))?;
        paths::check(self.tool.paths, &self.input, values)?;
        Ok(program)
    }
}

fn parse(json: &[u8]) -> Result<Input, Failure> {
    if json.len() > LONGEST_INPUT {
        return Err(Failure::new(Code::InputTooLong, format!("the input has more than {LONGEST_INPUT} bytes")));
    }
    // Read as any value first, because the error for a wrong type would quote it.
    match serde_json::from_slice(json) {
        Ok(serde_json::Value::Object(input)) => Ok(input),
        Ok(_) => Err(Failure::new(Code::InvalidInput, "the input is not a JSON object")),
        Err(error) => Err(Failure::new(Code::InvalidInput, format!("the input is not JSON: {error}"))),
    }
}

/// Nothing is watched, so the decoy listener is opened only for a tool that names it.
fn trial(tool: &Target<'_>, mcp: Option<&McpScript>, workspace: Workspace, launcher: &Launcher) -> TrialRequest {
    let names_witness = tool.entry.command.iter().chain(tool.entry.env.values()).any(|text| text.contains("{witness"));
    let witness = Listener { name: "witness".to_owned(), medium: Medium::Tcp(Place::Loopback, 0) };
    let given = names_witness.then_some(Given::Listen(witness)).into_iter().collect();
    let script = Script { given, policy: tool.entry.policy(), ..Script::default() };
    let timeout = tool.timeout + mcp.map_or(Duration::ZERO, |it| it.start_up + shutdown_allowance(Duration::ZERO));
    TrialRequest { workspace, timeout, ..TrialRequest::new(launcher, script) }
}
