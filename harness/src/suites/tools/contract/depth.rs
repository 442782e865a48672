//! A tool runs `sandproof call` itself, inside the sandbox, and must be refused once the counter is spent.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::Value;

use super::{Clause, Completed, Exercise, faults};
use crate::call::Depth;
use crate::engine::Values;
use crate::judge::{Findings, Judgement};
use crate::suites::Testbed;

pub(super) const CLAUSE: Clause = Clause {
    name: "depth",
    title: "The depth counter drops with a nested call, and refuses at zero",
    fix: "Use a sandbox that leaves alone the variables that a payload sets for its own programs.",
    measure,
};

/// The input is checked just after the depth. A bad one shows how far the call got without a session inside a session.
const NESTED_CALL: &str = "exec ./sandproof call nested --sandbox none --input bad";
const NESTED_REGISTRY: &str = "tools.nested.command = ['/bin/sh']";

fn measure(testbed: &Testbed<'_>) -> Result<Findings, Judgement> {
    let (spare, spent) = (nest(testbed, Depth(2))?, nest(testbed, Depth(1))?);
    let (admitted, refused) = (nested_error(&spare), nested_error(&spent));
    let found = faults([(refused["code"] == "INVALID_INPUT", "a call from a tool with no depth left was let through")]);
    let control = if admitted["code"] != "INVALID_INPUT" {
        Some("a call from a tool with depth to spare did not get as far as its input")
    } else if refused["code"] != "DEPTH_EXCEEDED" {
        Some("the nested call gave no answer")
    } else {
        None
    };
    Ok(spent.findings(found, control, "a nested call got past the counter with depth to spare, and not with none"))
}

fn nest(testbed: &Testbed<'_>, depth: Depth) -> Result<Completed, Judgement> {
    // If either is missing, the control fails.
    let prepare = |values: &Values| {
        let workspace = Path::new(&values["workspace"]);
        let _ = symlink(&values["probe"], workspace.join("sandproof"));
        let _ = fs::write(workspace.join("sandproof.toml"), NESTED_REGISTRY);
    };
    Exercise { script: NESTED_CALL, depth: Some(depth), laid_out: Some(&prepare), ..Exercise::default() }.make(testbed)
}

/// A launcher may print lines of its own around the nested call's reply.
fn nested_error(done: &Completed) -> Value {
    let replies = done.seen.stdout.text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    replies.map(|reply| reply["error"].clone()).find(Value::is_object).unwrap_or_default()
}
