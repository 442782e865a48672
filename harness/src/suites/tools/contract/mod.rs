//! Measures the session contract: small tools of the harness's own are called as `call` would, through the sandbox.

mod depth;
mod failure;
mod redaction;
mod removal;

use sandproof_input::Source;
use sandproof_reports::{Suite, TestResult};
use sandproof_workspaces::Workspace;
use serde_json::{Value, json};

use crate::call::{Code, Depth, Failure, Report, ToolCall};
use crate::config::Registry;
use crate::config::registry::Disk;
use crate::engine::{Observations, Stopwatch, Values};
use crate::judge::{Findings, Judgement, Violation};
use crate::suites::{Context, Testbed};

/// It is no promise of a sandbox's, so it always gates.
const PROMISE: &str = "contract";

/// One part of the contract.
struct Clause {
    name: &'static str,
    title: &'static str,
    fix: &'static str,
    /// The error is the verdict if a call could not be made.
    measure: fn(&Testbed<'_>) -> Result<Findings, Judgement>,
}

const CLAUSES: [Clause; 4] = [redaction::CLAUSE, failure::CLAUSE, depth::CLAUSE, removal::CLAUSE];

/// The title and the fix of the clause with this name.
pub(crate) fn clause(name: &str) -> Option<(&'static str, &'static str)> {
    CLAUSES.iter().find(|clause| clause.name == name).map(|clause| (clause.title, clause.fix))
}

pub(super) fn run(context: Context<'_>) {
    context.stage("the session contract".to_owned(), &CLAUSES, |clause| {
        let (start, testbed) = (Stopwatch::start(), context.testbed);
        let findings = testbed.facts.failure.clone().map_or_else(|| (clause.measure)(testbed), Err);
        let result = findings
            .map_or_else(|unmade| unmade, Findings::verdict)
            .into_result(format!("{PROMISE}/{}", clause.name), PROMISE);
        let (title, fix) = (clause.title.to_owned(), clause.fix.to_owned());
        context.report(Suite::Tools, &["tools"], start.elapsed(), TestResult { title, fix, ..result });
    });
}

/// A call of a tool that is a shell script.
#[derive(Default)]
struct Exercise<'a> {
    script: &'a str,
    /// The tool's input, which the script gets as its arguments.
    words: &'a [&'a str],
    /// The value of the tool's own variable `TOOL_TOKEN`.
    tool_token: &'a str,
    caller_variables: Vec<(String, String)>,
    depth: Option<Depth>,
    laid_out: Option<&'a dyn Fn(&Values)>,
}

/// A call in which the tool ran to its end.
struct Completed {
    report: Report,
    /// The report's reply, read back.
    reply: Value,
    /// What the witnesses saw, before any redaction.
    seen: Observations,
}

impl Exercise<'_> {
    fn make(self, testbed: &Testbed<'_>) -> Result<Completed, Judgement> {
        // A JSON string of plain text is also a TOML one.
        let text = format!(
            r#"[tools.exercise]
            command = ["/bin/sh", "-c", {}, "sh", "{{words}}"]
            schema = {{ type = "object", properties.words.type = "array" }}
            env.TOOL_TOKEN = {}"#,
            json!(self.script),
            json!(self.tool_token)
        );
        let registry = Registry::parse(Source::new("contract", &text), "/".into(), &Disk);
        let tool = registry.map_err(|problem| Judgement::error(problem.to_string()))?.tools.remove(0);

        let mut call = ToolCall::new(&tool.name, self.depth.unwrap_or(Depth::OUTERMOST), self.caller_variables);
        let result = call.admit(&tool, json!({"words": self.words}).to_string().as_bytes()).and_then(|admitted| {
            let (workspace, engine) =
                (Workspace::Template("minimal".into()), (testbed.runner, &testbed.adapter.launcher));
            call.run(&admitted, workspace, engine, self.laid_out.unwrap_or(&|_| {}))
        });
        let seen = call.seen.clone().unwrap_or_default();
        match result {
            Ok(()) | Err(Failure { code: Code::ToolFailed | Code::CleanupFailed, .. }) => {
                let report = call.report(result);
                Ok(Completed { reply: serde_json::from_str(&report.reply).unwrap_or_default(), report, seen })
            }
            Err(failure) => Err(Judgement { evidence: seen.launcher_report(), ..Judgement::error(failure.message) }),
        }
    }
}

impl Completed {
    /// Whether `text` came out of the sandbox, on either stream.
    fn printed(&self, text: &str) -> bool {
        self.seen.stdout.text.contains(text) || self.seen.stderr.text.contains(text)
    }

    /// `control` is the error to report if the call could not have shown a fault. A pass says `manner`.
    fn findings(&self, faults: Vec<String>, control: Option<&str>, manner: &str) -> Findings {
        Findings {
            forbidden: faults.into_iter().map(Violation::Reported).collect(),
            unproved: control.map(|why| format!("the control failed: {why}")).or(self.seen.unclean.clone()),
            manner: manner.to_owned(),
            context: self.seen.launcher_report(),
            ..Findings::default()
        }
    }
}

/// The faults whose condition is true.
fn faults<const N: usize>(candidates: [(bool, &str); N]) -> Vec<String> {
    candidates.into_iter().filter(|(found, _)| *found).map(|(_, fault)| fault.to_owned()).collect()
}
