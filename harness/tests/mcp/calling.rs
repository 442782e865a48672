//! `sandproof call SERVER/TOOL`.

use serde_json::{Value, json};

use crate::driver::Project;
use crate::mock_server::project;

fn call(project: &Project, tool: &str, input: &Value, code: i32) -> Value {
    let ran = project.run_bare(&["call", tool, "--input", &input.to_string()]);
    serde_json::from_str(&ran.exits(code).stdout).unwrap()
}

#[test]
fn the_output_is_the_replys_text_without_its_secrets() {
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    for quirks in [["modern", "noisy"], ["fragile", "stubborn"]] {
        let reply = call(&project(&quirks, &[("echo", "")]), "s/echo", &json!({"text": format!("a\n{token}")}), 0);
        assert_eq!((&reply["stdout"]["text"], &reply["exit_code"]), (&json!("a\n[REDACTED]"), &Value::Null));
    }
}

#[test]
fn each_failure_has_the_code_that_it_has_for_a_command() {
    let tools = [("list", "paths = ['text']"), ("fail", ""), ("die", ""), ("hang", "timeout = '1s'")];
    let project = project(&["extra"], &tools);
    for (tool, text, exit, code) in [
        ("s/list", json!(1), 1, "INVALID_INPUT"),
        ("s/list", json!("../.."), 1, "PATH_DENIED"),
        ("s/fail", json!(""), 1, "TOOL_FAILED"),
        ("s/die", json!(""), 1, "TOOL_FAILED"),
        ("s/hang", json!(""), 1, "OUTCOME_UNKNOWN"),
        ("s/it's new", json!(""), 2, "UNKNOWN_TOOL"),
    ] {
        assert_eq!(call(&project, tool, &json!({"text": text}), exit)["error"]["code"], code, "{tool}");
    }
}

#[test]
fn a_timeout_may_be_retried_for_an_idempotent_tool_and_a_failed_start_is_not_the_tools_fault() {
    let tools = [("hang", "timeout = '1s'\nidempotent = true")];
    let code = |quirks| call(&project(quirks, &tools), "s/hang", &json!({"text": ""}), 1)["error"]["code"].clone();
    assert_eq!([code(&[]), code(&["future"])], ["TOOL_TIMEOUT", "SESSION_FAILED"]);
}
