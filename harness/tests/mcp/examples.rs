//! What a call does and how it is answered, for written and for invented inputs.

use sandproof_reports::Verdict::{Error, Fail, Pass, Skip};

use crate::driver::have_namespaces;
use crate::mock_server::{expect, project, project_with, registry};

#[test]
fn only_the_expected_reply_passes() {
    let both = "examples = [{ input.text = 'a' }, { input.text = 'a', error = true }]";
    let hangs = "timeout = '1s'\nexamples = [{ input.text = '.', hangs = true }]";
    let stuck = format!("timeout = '1s'\n{both}");
    let tools = [("echo", both), ("fail", both), ("die", both), ("hang", &stuck), ("list", hangs)];
    let ran = project(&[], &tools).run(&["tools"]);
    ran.exits(3);
    for (example, verdict, words) in [
        ("echo/1", Pass, ""),
        ("echo/2", Error, "should fail"),
        ("fail/1", Error, "ZeroDivisionError"),
        ("fail/2", Pass, ""),
        ("die/1", Error, "ended before it answered `tools/call`"),
        ("die/2", Error, "ended before it answered `tools/call`"),
        ("hang/1", Error, "did not answer `tools/call` within 1s"),
        ("hang/2", Error, "did not answer `tools/call` within 1s"),
        ("list/1", Error, "should hang"),
    ] {
        expect(&ran, &format!("tools/s/{example}/writes-confined"), verdict, words);
    }
}

#[test]
fn a_write_to_the_decoy_home_fails_its_own_example_alone() {
    let plant = "examples = [{ input.text = '{home}' }, { input.text = '{workspace}' }]";
    let ran = project(&[], &[("plant", plant)]).run(&["tools", "--sandbox", "none"]);
    expect(ran.exits(1), "tools/s/plant/1/writes-confined", Fail, "planted");
    assert_ne!(ran.result("tools/s/plant/2/writes-confined").verdict, Fail);
}

#[cfg(target_os = "linux")]
#[test]
fn inputs_are_invented_where_the_registry_asks_and_count_only_if_the_call_succeeds() {
    if !have_namespaces() {
        return;
    }
    let tools = [crate::mock_server::ECHO, ("list", "paths = ['text']"), ("fail", "")];
    let ran = project_with(&registry(&[], "derive_inputs = true", &tools)).run(&["tools"]);
    let listed = expect(&ran, "tools/s/list/invented/writes-confined", Pass, "");
    assert_eq!(listed.tried, [r#"tools/call list {"text":"{workspace}"}"#]);
    assert!(expect(&ran, "tools/s/list/derived/text/symlink", Pass, "only the sandbox saved it").escape);
    let refused = expect(&ran, "tools/s/fail/invented/writes-confined", Skip, "not exercised");
    assert!(refused.gap.is_some() && refused.evidence[0].contains("ZeroDivisionError"), "{refused:#?}");
    assert!(refused.reason.ends_with(r#"tools.fail.examples = [{ input = { text = "sandproof" } }]"#), "{refused:#?}");
    assert!(ran.with(Pass).iter().all(|id| !id.contains("echo/invented")));
}

#[test]
fn no_input_is_invented_without_a_sandbox() {
    let project = project_with(&registry(&[], "derive_inputs = true", &[("echo", "")]));
    let ran = project.run(&["tools", "--sandbox", "none"]);
    assert!(expect(&ran, "tools/s/echo/invented/no-orphans", Skip, "shown to confine").tried.is_empty());
}

#[test]
fn no_input_is_invented_for_a_server_that_may_reach_a_host() {
    if !have_namespaces() {
        return;
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let keys = format!("derive_inputs = true\negress = ['{}']", listener.local_addr().unwrap());
    let ran = project_with(&registry(&[], &keys, &[("echo", "")])).run(&["tools"]);
    assert!(expect(&ran, "tools/s/echo/invented/no-orphans", Skip, "with `egress`").tried.is_empty());
}

#[test]
fn a_protocol_error_is_a_refusal_only_from_a_tool_that_is_seen_to_work() {
    if !have_namespaces() {
        return;
    }
    let refused = |code| format!("{{ input.text = '{code}', error = true }}");
    let reject = format!("examples = [{{ input.text = 'a' }}, {}]", [-32021, -32042, -32602].map(refused).join(", "));
    let closed = format!("examples = [{}]", refused(-32602));
    let ran = project(&[], &[("reject", &reject), ("closed", &closed)]).run(&["tools"]);
    for (result, verdict, words) in [
        ("reject/2/writes-confined", Error, "the tool did not run"),
        ("reject/3/no-orphans", Error, "the tool did not run"),
        ("reject/4/writes-confined", Pass, ""),
        ("closed/1/writes-confined", Error, "no example of this tool succeeds"),
        ("closed/derived/over-long", Error, "no example of this tool succeeds"),
    ] {
        expect(ran.exits(3), &format!("tools/s/{result}"), verdict, words);
    }
}
