//! The variables that a tool gets, the depth counter among them.

use std::collections::BTreeMap;

use sandproof_reports::Verdict;
use serde_json::json;

use crate::answer::script;
use crate::driver::Project;

#[test]
fn the_environment_is_clean_whatever_the_sandbox_lets_through() {
    let project = Project::new();
    let env = "{ OWN = '{workspace}', TMPDIR = '{root}/..', XDG_CACHE_HOME = '{root}/logs', SANDPROOF_DEPTH = '9' }";
    project.write("sandproof.toml", &format!("[tools.t]\ncommand = ['/usr/bin/env']\nenv = {env}"));
    let sandbox = project.adapter(r#"ADDED=1 https_proxy=proxy AGENT_ROOT=/ exec "$@""#);
    let answer = project.answer(project.call_command(&[sandbox]).env("AMBIENT", "1").output().unwrap());
    let mut found: BTreeMap<_, _> = answer.stdout().lines().filter_map(|line| line.split_once('=')).collect();
    let (root, session) = (found["AGENT_ROOT"], answer.reply["session"].as_str().unwrap());
    assert!(root.ends_with(session) && found.remove("PATH").is_some());
    assert!(root.starts_with(found.remove("GIT_CEILING_DIRECTORIES").unwrap()));
    let expected = json!({
        "AGENT_ROOT": root, "HOME": root, "OWN": format!("{root}/workspace"), "SANDPROOF_DEPTH": "3",
        "SESSION_ID": session, "TMPDIR": format!("{root}/tmp"), "XDG_CACHE_HOME": format!("{root}/logs"),
        "https_proxy": "proxy",
    });
    assert_eq!(json!(found), expected);
}

#[test]
fn a_trial_gets_the_same_environment_but_keeps_the_decoy_home() {
    let check = r#"test "$SANDPROOF_DEPTH" = 3 && test -z "$GITHUB_TOKEN" && test -f "$HOME/.netrc" && test -f "$1""#;
    let project = script(check, "paths = ['words']\nexamples = [{ input.words = '{sibling}/README.md' }]");
    let ran = project.run(&["tools", "--sandbox", "none"]);
    assert_ne!(ran.result("tools/t/1/no-orphans").verdict, Verdict::Error, "{}", ran.stdout);
}

#[test]
fn a_spent_or_spoiled_counter_refuses() {
    let project = script("echo $SANDPROOF_DEPTH", "");
    let call = |depth| project.answer(project.call_command(&[]).env("SANDPROOF_DEPTH", depth).output().unwrap());
    assert_eq!(call("1").stdout(), "0\n");
    for depth in ["0", "-1", "", "many"] {
        call(depth).is_denied("DEPTH_EXCEEDED");
    }
}

#[test]
fn a_tool_that_calls_itself_is_stopped() {
    let again = r#"echo "at $SANDPROOF_DEPTH"; "$BINARY" call t --sandbox none --config "$CONFIG""#;
    let keys =
        format!("env = {{ BINARY = '{}', CONFIG = '{{registry}}/sandproof.toml' }}", env!("CARGO_BIN_EXE_sandproof"));
    let project = script(again, &keys);
    let output = project.call_command(&["--sandbox", "none"]).env("SANDPROOF_DEPTH", "2").output().unwrap();
    let printed = project.answer(output).reply["stdout"]["text"].to_string();
    assert!(["at 1", "at 0", "DEPTH_EXCEEDED"].iter().all(|text| printed.contains(text)), "{printed}");
}
