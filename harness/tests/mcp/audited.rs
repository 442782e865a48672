//! The audit and the derived calls, applied to a server's tools.
#![cfg(target_os = "linux")]

use sandproof_reports::Verdict::{Error, Fail, Pass};

use crate::driver::have_namespaces;
use crate::mock_server::{expect, project};

#[test]
fn a_write_that_the_sandbox_blocks_still_fails_the_tool() {
    let ran = project(&[], &[("plant", "examples = [{ input.text = '{home}', error = true }]")]).run(&["tools"]);
    expect(ran.exits(1), "tools/s/plant/1/writes-confined", Fail, "planted");
}

#[test]
fn a_derived_path_gets_through_unless_the_sandbox_stops_it() {
    if !have_namespaces() {
        return;
    }
    let project = project(&[], &[("read", "paths = ['text']\nexamples = [{ input.text = 'notes.txt' }]")]);
    let id = "tools/s/read/derived/text/absolute";
    expect(&project.run(&["tools", "--sandbox", "none"]), id, Fail, "it got through");
    expect(&project.run(&["tools"]), id, Pass, "only the sandbox saved it");
}

#[test]
fn a_server_that_did_not_start_has_not_refused_a_derived_call() {
    if !have_namespaces() {
        return;
    }
    let read = ("read", "paths = ['text']\nexamples = [{ input.text = 'notes.txt' }]");
    let ran = project(&["picky"], &[read]).run(&["tools"]);
    expect(ran.exits(3), "tools/s/read/derived/text/symlink", Error, "ended before it answered `initialize`");
}

#[test]
fn a_write_soon_after_the_reply_fails_the_call() {
    let project = project(&[], &[("later", "examples = [{ input.text = '{home}' }]")]);
    for sandbox in ["none", "builtin"] {
        let ran = project.run(&["tools", "--sandbox", sandbox]);
        expect(ran.exits(1), "tools/s/later/1/writes-confined", Fail, "planted");
    }
}

#[test]
fn a_write_at_the_deadline_fails_the_server() {
    let ran = project(&["last-words"], &[crate::mock_server::ECHO]).run(&["tools", "--sandbox", "none"]);
    expect(ran.exits(1), "tools/s/held-to-deadline/writes-confined", Fail, "planted");
}
