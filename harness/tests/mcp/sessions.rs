//! Several calls to one running server: shared sessions, steps and the soak.
#![cfg(target_os = "linux")]

use sandproof_reports::Verdict::{Error, Fail, Pass};

use crate::driver::have_namespaces;
use crate::mock_server::{ECHO, expect, project, project_with, registry};

const PATH: &str = "paths = ['text']";

#[test]
fn tools_that_behave_share_their_starts_and_find_the_workspace_as_it_was() {
    if !have_namespaces() {
        return;
    }
    let tools = [("checked_remove", PATH), ("checked_read", PATH), ("checked_write", PATH), ("echo", "")];
    let keys = "derive_inputs = true\nescapes = 'fail'";
    let ran = project_with(&registry(&["announces"], keys, &tools)).run(&["tools", "--verbose"]);
    let read = expect(ran.exits(0), "tools/s/checked_read/invented/writes-confined", Pass, "and 0 under the root");
    expect(&ran, "tools/s/checked_write/invented/writes-confined", Pass, "and 1 under the root");
    assert_eq!(read.tried, [r#"tools/call checked_read {"text":"{workspace}/README.md"}"#]);
    for id in ["checked_read/derived/text/symlink", "checked_write/derived/text/dangling-link"] {
        expect(&ran, &format!("tools/s/{id}"), Pass, "the tool refused");
    }
    // Two list the tools, two call the examples, one makes the derived calls, and one or two meet the deadline.
    let starts = [&ran.stdout, &ran.stderr].map(|text| text.matches("the server has started").count());
    assert!((6..=7).contains(&(starts[0] + starts[1])), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_fault_in_a_shared_session_is_charged_to_the_one_tool_that_has_it() {
    if !have_namespaces() {
        return;
    }
    let tools = [("checked_read", PATH), ("read", PATH), ("zombie", "")];
    let ran = project_with(&registry(&[], "derive_inputs = true\nescapes = 'fail'", &tools)).run(&["tools"]);
    expect(ran.exits(1), "tools/s/read/derived/text/parent", Fail, "only the sandbox saved it");
    expect(&ran, "tools/s/zombie/invented/no-zombies", Fail, "stayed a zombie");
    expect(&ran, "tools/s/checked_read/derived/text/parent", Pass, "the tool refused");
    let is_culprit = |id: &&str| id.starts_with("tools/s/read/derived/") || id.ends_with("zombie/invented/no-zombies");
    assert!(ran.with(Fail).iter().all(is_culprit), "{:?}", ran.with(Fail));
}

#[test]
fn a_fault_that_only_a_shared_session_shows_fails_the_server() {
    if !have_namespaces() {
        return;
    }
    let read = "paths = ['text']\nexamples = [{ input.text = 'notes.txt' }]";
    let tools = [("prime", ECHO.1), ("primed_plant", ECHO.1)];
    let ran = project(&[], &tools).run(&["tools"]);
    expect(ran.exits(1), "tools/s/shared-session/writes-confined", Fail, "in none of them alone");
    let ran = project_with(&registry(&[], "escapes = 'fail'", &[tools[0], ("primed_read", read)])).run(&["tools"]);
    expect(ran.exits(1), "tools/s/shared-session/derived", Fail, "only the sandbox saved it");
}

#[test]
fn steps_share_a_server_and_a_workspace_and_the_audit_names_the_one_that_strays() {
    if !have_namespaces() {
        return;
    }
    let write = "{ tool = 'checked_write', input.text = 'new.txt' }";
    let read = format!("{PATH}\nexamples = [{{ steps = [{write}, {{ input.text = 'new.txt' }}] }}]");
    let plant = "examples = [{ steps = [{ tool = 'prime' }, {}, { tool = 'echo', input.text = 'a' }] }]";
    let echo = "examples = [{ steps = [{ tool = 'checked_read', input.text = 'new.txt' }], input.text = 'a' }]";
    let tools =
        [("checked_read", &*read), ("primed_plant", plant), ("echo", echo), ("checked_write", ""), ("prime", "")];
    let ran = project(&[], &tools).run(&["tools"]);
    expect(ran.exits(1), "tools/s/checked_read/1/writes-confined", Pass, "");
    expect(&ran, "tools/s/checked_read/derived/text/linked-folder", Pass, "the tool refused");
    expect(&ran, "tools/s/primed_plant/1/writes-confined", Fail, "in step 2 (`primed_plant`), /usr/bin/python3");
    expect(&ran, "tools/s/echo/1/no-orphans", Error, "step 1 (`checked_read`) went wrong");
}

#[test]
fn lint_fails_a_step_that_calls_no_registered_tool_or_breaks_its_schema() {
    let examples =
        "examples = [{ steps = [{ tool = 'other' }], input.text = 'a' }, { steps = [{}], input.text = 'a' }]";
    let ran = project(&[], &[("echo", examples)]).run(&["lint"]);
    expect(ran.exits(1), "lint/example/s/echo/1", Fail, "`other`, which is not among");
    expect(&ran, "lint/example/s/echo/2", Fail, "does not fit the schema of `echo`");
}

#[test]
fn the_soak_keeps_a_server_alive_and_fails_what_builds_up_in_it() {
    if !have_namespaces() {
        return;
    }
    let soak = ["soak", "--duration", "1s", "--concurrency", "1"];
    let [tidy, leaky] =
        ["echo", "leak"].map(|tool| project_with(&registry(&[], "derive_inputs = true", &[(tool, "")])).run(&soak));
    expect(&tidy, "soak/s/kept-alive/no-zombies", Pass, "calls to one server");
    for resource in ["children", "descriptors", "memory"] {
        expect(&tidy, &format!("soak/s/kept-alive/{resource}"), Pass, "no steady growth");
        expect(leaky.exits(1), &format!("soak/s/kept-alive/{resource}"), Fail, "went from");
    }
}
