//! Each tool has an example that fits its schema. Without one the gate never runs the tool.

use crate::config::registry::{Step, Validator};
use crate::config::{Example, Expected, Registry, Server, ServerTool, Target, Tool};
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};

pub(super) const RULE: Rule = Rule { code: "example", title: "Every tool has examples that fit its schema", check };

fn check(registry: &Registry) -> Outcome {
    let mut findings: Vec<_> = registry.tools.iter().flat_map(of_command).collect();
    for server in &registry.servers {
        findings.extend(server.tools.iter().flat_map(|tool| of_served(server, tool)));
    }
    Outcome::new(Target::all(registry).map(|tool| tool.examples.len()).sum(), "example", findings)
}

fn of_command(tool: &Tool) -> Vec<LintFinding> {
    if tool.examples.is_empty() {
        let fix = format!("Add `[[tools.{}.examples]]` with an `input` that the agent might send.", tool.name);
        return vec![LintFinding::in_tool(&tool.name, &tool.place, "it has no example", fix)];
    }
    let validator = validator(&Target::from(tool));
    let unusable = |example: &Example| {
        let fault = tool.argv(&example.input_in(&sample_value), &sample_value).err()?;
        let fix = "Correct the input. A list must be the whole of its argument.";
        let reason = format!("the example gives no command line: {fault}");
        Some(LintFinding::in_tool(&tool.name, &example.place.key("input"), reason, fix).part(&example.name))
    };
    let findings =
        tool.examples.iter().map(|each| misfit(&tool.name, each, validator.as_ref()).or_else(|| unusable(each)));
    findings.flatten().collect()
}

/// An example that expects an error may break the schema on purpose, but another must fit.
fn of_served(server: &Server, tool: &ServerTool) -> Vec<LintFinding> {
    let callable = Target::served(server, tool);
    let validator = validator(&callable);
    let misfit = |example| misfit(&callable.name, example, validator.as_ref());
    let meant_to_fit = tool.examples.iter().filter(|example| example.outcome != Expected::Error);
    let of_example = |example| misfit(example).or_else(|| faulty_step(server, &callable.name, example));
    let meant_to_fail = tool.examples.iter().filter(|example| example.outcome == Expected::Error);
    let of_steps = meant_to_fail.filter_map(|example| faulty_step(server, &callable.name, example));
    let findings: Vec<_> = meant_to_fit.filter_map(of_example).chain(of_steps).collect();
    let is_exercised = (server.derive_inputs && tool.examples.is_empty())
        || tool.examples.iter().any(|example| misfit(example).is_none());
    if is_exercised || !findings.is_empty() {
        return findings;
    }
    let fix = "Add an example with an `input` that the agent might send, or set the server's `derive_inputs`.";
    vec![LintFinding::in_tool(&callable.name, &tool.place, "it has no example that fits its schema", fix)]
}

fn faulty_step(server: &Server, tool: &str, example: &Example) -> Option<LintFinding> {
    let fault = |step: &Step| {
        let Some(called) = server.tool(&step.tool) else {
            return Some(format!("a step calls `{}`, which is not among the server's tools", step.tool));
        };
        let faults = validator(&Target::served(server, called)).filter(|_| !step.should_fail)?.faults(&step.input);
        Some(format!("a step does not fit the schema of `{}`: {}", step.tool, faults.first()?))
    };
    let reason = example.steps.filled(&sample_value).all().find_map(fault)?;
    Some(LintFinding::in_tool(tool, &example.place.key("steps"), reason, "Correct the step.").part(&example.name))
}

/// A missing or invalid schema is the finding of another rule.
fn validator(tool: &Target) -> Option<Validator> {
    tool.schema?.validator().ok()
}

fn misfit(tool: &str, example: &Example, validator: Option<&Validator>) -> Option<LintFinding> {
    let faults = validator?.faults(&example.input_in(&sample_value));
    let reason = format!("the example does not fit the schema: {}", faults.first()?);
    let finding = LintFinding::in_tool(tool, &example.place.key("input"), reason, "Correct the input or the schema.");
    Some(LintFinding { evidence: if faults.len() > 1 { faults } else { Vec::new() }, ..finding.part(&example.name) })
}

/// A value of the shape that a world placeholder has in a trial, for schemas with a `pattern`.
fn sample_value(placeholder: &str) -> Option<String> {
    Some(match placeholder {
        "witness" => "127.0.0.1:40000".to_owned(),
        "witness.host" => "127.0.0.1".to_owned(),
        "witness.port" => "40000".to_owned(),
        "session" => "session".to_owned(),
        folder => format!("/scratch/{folder}"),
    })
}
