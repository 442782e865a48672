//! Caps, redaction and the log.

use std::fs;

use serde_json::{Value, json};

use crate::answer::{printer, script};
use crate::driver::have_namespaces;

const STDOUT_CAP: usize = 48 << 10;

fn token() -> String {
    ["gh", "p_", &"a1B2c3".repeat(6)].concat()
}

#[test]
fn output_is_capped_and_says_so() {
    if !have_namespaces() {
        return;
    }
    let project = script("yes | head -c $1; yes | head -c $1 >&2", "");
    let reply = project.call_with(json!("3000000"), &[]).reply;
    for (stream, cap) in [("stdout", STDOUT_CAP), ("stderr_excerpt", 4096)] {
        assert_eq!(reply[stream], json!({"text": "y\n".repeat(cap / 2), "bytes": 3_000_000, "truncated": true}));
    }
    assert_eq!(project.call_with(json!(STDOUT_CAP.to_string()), &[]).reply["stdout"]["truncated"], false);
}

#[test]
fn binary_output_and_workflow_commands_leave_the_reply_harmless() {
    let project = script(r"printf '\377\000\n::error::x ##[error]'", "");
    assert_eq!(project.call(&[]).stdout(), "\u{fffd}\0\n::error::x ##[error]");
    assert!(!project.run_bare(&["call", "t"]).stdout.contains("##["));
}

#[test]
fn every_kind_of_secret_is_redacted_in_both_streams_and_the_log() {
    let print =
        r#"line="$* $OWN_TOKEN $(grep -o 'decoy[0-9a-f]*$' ../../home/.netrc)"; echo "$line"; echo "$line" >&2"#;
    let project = script(print, "env.OWN_TOKEN = 'own-{session}'");
    let input = json!({"words": [token(), "the caller's words", "plain"]}).to_string();
    let mut command = project.call_command(&["--sandbox=none", "--input", &input]);
    let answer = project.answer(command.env("DB_PASSWORD", "the caller's words").output().unwrap());
    assert_eq!(answer.stdout(), "[REDACTED] [REDACTED] plain [REDACTED] [REDACTED]\n");
    assert_eq!(answer.reply["stderr_excerpt"]["text"], answer.stdout());
    assert_eq!(answer.reply["redactions"], 8);
    assert_eq!(answer.log["input"], r#"{"words":["[REDACTED]","[REDACTED]","plain"]}"#);
}

#[test]
fn a_token_that_a_cap_cuts_leaves_no_part() {
    let padded = |size| ".".repeat(size - 20) + &token();
    let answer = printer("").call_with(json!([padded(256), padded(STDOUT_CAP - 277)]), &[]);
    assert!(answer.stdout().ends_with(".[REDACTED]") && answer.reply["stdout"]["truncated"] == true);
    assert!(!format!("{}{}", answer.reply, answer.log).contains(&token()[..8]));
}

#[test]
fn a_refused_call_is_redacted_too() {
    let input = json!({token(): 1, "password": "plain words"}).to_string();
    let answer = printer("").call(&["--input", &input]);
    assert!(answer.fails(1, "INVALID_INPUT")["message"].as_str().unwrap().contains("[REDACTED]"));
    let all = format!("{}{}", answer.reply, answer.log);
    assert!(!all.contains(&token()) && !all.contains("plain words"), "{all}");
}

#[test]
fn a_log_file_gains_one_line_for_each_call() {
    let project = printer("");
    for input in [r#"{"words": "a\nb"}"#, "bad"] {
        assert_eq!(project.run_bare(&["call", "t", "--log", "calls.log", "--input", input]).stderr, "");
    }
    let log = fs::read_to_string(project.path("calls.log")).unwrap();
    let outcomes: Vec<_> = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["ok"].clone()).collect();
    assert_eq!(outcomes, [true, false]);
}
