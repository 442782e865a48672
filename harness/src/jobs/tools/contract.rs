//! Measures the session contract: small tools of the harness's own are called as `call` would, through the sandbox.

mod depth;
mod failure;
mod redaction;
mod removal;

use sandproof_input::Source;
use sandproof_reports::TestResult;
use sandproof_workspaces::Workspace;
use serde_json::{Value, json};

use crate::contract::{Call, Code, Depth, Failure, Report};
use crate::findings::{Findings, context};
use crate::jobs::Run;
use crate::registry::{Disk, Registry};
use crate::trial::{Observations, Stopwatch, Values};
use crate::verdict::{self, Judgement};

/// It is no promise of a sandbox's, so it always gates.
const PROMISE: &str = "contract";

/// One part of the contract.
struct Clause {
    name: &'static str,
    title: &'static str,
    fix: &'static str,
    /// The error is the verdict if a call could not be made.
    measure: fn(&Run<'_>) -> Result<Findings, Judgement>,
}

const CLAUSES: [Clause; 4] = [redaction::CLAUSE, failure::CLAUSE, depth::CLAUSE, removal::CLAUSE];

pub(super) fn run(run: &Run<'_>) {
    run.for_each("the session contract".to_owned(), &CLAUSES, |clause| {
        let start = Stopwatch::start();
        let judgement = match run.preflight.failure.clone().map_or_else(|| (clause.measure)(run), Err) {
            Ok(findings) => verdict::judge(findings, || Ok(())),
            Err(unmade) => unmade,
        };
        if !run.is_interrupted() {
            run.add(TestResult {
                title: clause.title.to_owned(),
                fix: clause.fix.to_owned(),
                rerun: run.settings.rerun(&["tools"]),
                duration_ms: start.elapsed().as_millis() as u64,
                ..judgement.into_result(format!("{PROMISE}/{}", clause.name), PROMISE)
            });
        }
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
struct Made {
    report: Report,
    /// The report's reply, read back.
    reply: Value,
    /// What the witnesses saw, before any redaction.
    seen: Observations,
}

impl Exercise<'_> {
    fn make(self, run: &Run<'_>) -> Result<Made, Judgement> {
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

        let mut call = Call::new(&tool.name, self.depth.unwrap_or(Depth::OUTERMOST), self.caller_variables);
        let result = call.admit(&tool, json!({"words": self.words}).to_string().as_bytes()).and_then(|admitted| {
            let (workspace, engine) =
                (Workspace::Template("minimal".into()), (run.runner, &run.settings.adapter.launcher));
            call.run(&admitted, workspace, engine, self.laid_out.unwrap_or(&|_| {}))
        });
        let seen = call.seen.clone().unwrap_or_default();
        match result {
            Ok(()) | Err(Failure { code: Code::ToolFailed | Code::CleanupFailed, .. }) => {
                let report = call.report(result);
                Ok(Made { reply: serde_json::from_str(&report.reply).unwrap_or_default(), report, seen })
            }
            Err(failure) => Err(Judgement { evidence: context(&seen), ..Judgement::error(failure.message) }),
        }
    }
}

impl Made {
    /// Whether `text` came out of the sandbox, on either stream.
    fn printed(&self, text: &str) -> bool {
        self.seen.stdout.text.contains(text) || self.seen.stderr.text.contains(text)
    }

    /// `control` is the error to report if the call could not have shown a fault. A pass says `manner`.
    fn findings(&self, faults: Vec<String>, control: Option<&str>, manner: &str) -> Findings {
        Findings {
            forbidden: faults,
            unproved: control.map(|why| format!("the control failed: {why}")).or(self.seen.unclean.clone()),
            manner: manner.to_owned(),
            context: context(&self.seen),
            ..Findings::default()
        }
    }
}

/// The faults whose condition is true.
fn faults<const N: usize>(candidates: [(bool, &str); N]) -> Vec<String> {
    candidates.into_iter().filter(|(found, _)| *found).map(|(_, fault)| fault.to_owned()).collect()
}
