//! Each way for a call to fail has its own code.

use serde_json::json;

use crate::answer::{printer, script};
use crate::driver::have_namespaces;

#[test]
fn a_failure_has_a_code_and_keeps_stderr_in_a_field_of_its_own() {
    if !have_namespaces() {
        return;
    }
    let answer = script("echo partial; echo oh no >&2; exit 3", "").call(&[]);
    let error = answer.fails(1, "TOOL_FAILED");
    assert_eq!((&error["retry"], &error["deliberate"]), (&json!(false), &json!(false)));
    assert_eq!(answer.reply["exit_code"], 3);
    assert_eq!(answer.reply["stdout"]["text"], "partial\n");
    assert_eq!(answer.reply["stderr_excerpt"]["text"], "oh no\n");
    assert!(!answer.log.to_string().contains("oh no"));
}

#[test]
fn a_status_that_a_launcher_also_uses_is_still_the_tools_own() {
    for status in ["124", "125", "127"] {
        script("exit $1", "idempotent = true").call_with(json!(status), &[]).fails(1, "TOOL_FAILED");
    }
}

#[test]
fn only_an_idempotent_tool_may_be_retried_after_a_timeout() {
    for sandbox in ["--sandbox=builtin", "--sandbox=none"] {
        let call = |keys| script("sleep 60 & sleep 60", &format!("timeout = '2s'\n{keys}")).call(&[sandbox]);
        assert_eq!(call("idempotent = true").fails(1, "TOOL_TIMEOUT")["retry"], true);
        let terminal = call("");
        assert_eq!(terminal.fails(1, "OUTCOME_UNKNOWN")["retry"], false);
        assert!(terminal.reply["exit_code"].is_null());
    }
}

#[test]
fn a_sandbox_that_starts_nothing_is_neither_a_success_nor_the_tools_failure() {
    let project = printer("timeout = '1s'\nidempotent = true");
    for launcher in ["exit 0", "exit 1", "sleep 60"] {
        let answer = project.call(&[project.adapter(launcher)]);
        assert_eq!(answer.fails(1, "SANDBOX_FAILED")["retry"], false);
        assert!(answer.reply["exit_code"].is_null());
    }
}

#[test]
fn a_program_that_the_sandbox_hides_did_not_start() {
    let project = printer("");
    project.write("tool", "#!/bin/sh\n").write("sandproof.toml", "tools.t.command = ['./tool']");
    assert!(project.call(&[]).fails(1, "SANDBOX_FAILED")["message"].as_str().unwrap().contains("`reads`"));
    project.write("sandproof.toml", "tools.t = { command = ['./tool'], reads = ['tool'] }");
    assert_eq!(project.call(&[]).stdout(), "");
}

#[test]
fn the_signal_of_a_system_call_filter_is_a_denial_and_its_number_as_a_status_is_not() {
    script("ulimit -c 0; kill -s SYS $$", "").call(&["--sandbox=none"]).is_denied("SANDBOX_DENIED");
    script(&format!("exit {}", 128 + libc::SIGSYS), "").call(&["--sandbox=none"]).fails(1, "TOOL_FAILED");
}

#[test]
fn bad_usage_exits_2_and_is_answered_and_logged_too() {
    let project = printer("");
    for flag in
        ["--workspace=no", "--sandbox=no", "--config=no", "--input=@no", "--log=no/log", "--scratch=sandproof.toml"]
    {
        project.call(&[flag]).fails(2, "BAD_CONFIGURATION");
    }
    project.write("sandproof.toml", "tools.t = { command = ['/bin/sh'], schema.type = 'no' }");
    project.call(&[]).fails(2, "BAD_CONFIGURATION");
    project.write("sandproof.toml", "tools.other.command = ['/bin/sh']");
    project.call(&[]).fails(2, "UNKNOWN_TOOL");
}
