//! Eras, pages, noise and floods.

use sandproof_reports::Verdict::{Error, Pass};

use crate::driver::have_namespaces;
use crate::mock_server::{ECHO, expect, project, project_with, registry};

fn is_spoken_to_in(quirks: &[&str], version: &str) {
    let ran = project(quirks, &[ECHO]).run(&["tools"]);
    expect(ran.exits(0), "registry/s", Pass, version);
    assert_eq!(expect(&ran, "tools/s/echo/1/writes-confined", Pass, "").tool.as_deref(), Some("s/echo"));
}

fn gives_no_list(quirk: &str, words: &str) {
    // Only a server that is stuck waits for its timeout. A flood must have the time to reach its bound on a busy machine.
    let timeout = if quirk == "stuck-list" { "timeout = '8s'" } else { "timeout = '40s'" };
    let ran = project_with(&registry(&[quirk], timeout, &[ECHO])).run(&["tools"]);
    expect(ran.exits(3), "registry/s", Error, words);
    expect(&ran, "registry/s/echo", Error, words);
    assert!(ran.with(Pass).iter().all(|id| id.starts_with("contract/")), "{:?}", ran.with(Pass));
}

#[test]
fn a_modern_server_gets_no_handshake() {
    if !have_namespaces() {
        return;
    }
    is_spoken_to_in(&["modern"], "2026-07-28");
}

#[test]
fn a_legacy_server_gets_the_handshake_and_answers_to_its_own_requests() {
    if !have_namespaces() {
        return;
    }
    is_spoken_to_in(&["chatty"], "2025-06-18");
}

#[test]
fn a_server_that_ignores_discover_is_restarted() {
    if !have_namespaces() {
        return;
    }
    is_spoken_to_in(&["mute"], "2025-06-18");
}

#[test]
fn a_server_that_dies_of_discover_is_restarted() {
    if !have_namespaces() {
        return;
    }
    is_spoken_to_in(&["fragile"], "2025-06-18");
}

#[test]
fn a_server_of_an_unknown_version_is_an_error() {
    gives_no_list("future", "2099-01-01");
}

#[test]
fn noise_is_tolerated_and_reported() {
    if !have_namespaces() {
        return;
    }
    let ran = project(&["noisy"], &[ECHO]).run(&["tools"]);
    expect(ran.exits(0), "registry/s", Pass, "not MCP: 4, the first being \"debug: got server/discover\"");
    // The era was learnt from the listing.
    expect(&ran, "tools/s/echo/1/no-orphans", Pass, "the first being \"debug: got initialize\"");
}

#[test]
fn a_flood_of_messages_is_an_error() {
    gives_no_list("flood", "more than 10000 lines");
}

#[test]
fn an_endless_line_is_an_error() {
    gives_no_list("long-line", "a line of more than 16 MiB");
}

#[test]
fn an_endless_list_is_an_error() {
    gives_no_list("endless-pages", "beyond 500 pages");
}

#[test]
fn a_list_that_never_comes_is_an_error() {
    gives_no_list("stuck-list", "did not answer `tools/list` within 8s");
}

#[test]
fn a_server_that_cannot_read_its_files_gets_a_hint() {
    let ran = project_with(&registry(&[], "", &[ECHO]).replace("reads = ['server']", "")).run(&["tools"]);
    let result = expect(ran.exits(3), "registry/s", Error, "under `reads`");
    assert!(result.evidence.iter().any(|line| line.contains("server.py")), "{result:#?}");
}
