//! Shutdown, deadlines, daemons and zombies.
#![cfg(target_os = "linux")]

use sandproof_reports::Verdict::{Error, Fail, Pass};

use crate::driver::{have_bubblewrap, have_namespaces};
use crate::mock_server::{ECHO, expect, project};

const HANG: (&str, &str) = ("hang", "timeout = '1s'\nexamples = [{ input.text = 'a', hangs = true }]");

fn ends_every_tree(sandbox: &str) {
    let ran = project(&["stubborn", "daemon"], &[("daemon", ECHO.1), HANG]).run(&["tools", "--sandbox", sandbox]);
    expect(ran.exits(0), "tools/s/daemon/1/no-orphans", Pass, "needed signals");
    expect(&ran, "tools/s/hang/1/timeout-kills-tree", Pass, "alive at a deadline");
    expect(&ran, "tools/s/timeout-kills-tree", Pass, "alive at a deadline");
}

#[test]
fn the_builtin_sandbox_ends_a_stubborn_server_and_its_daemons() {
    if !have_namespaces() {
        return;
    }
    ends_every_tree("builtin");
}

#[test]
fn bubblewrap_ends_a_stubborn_server_and_its_daemons() {
    if have_bubblewrap() {
        ends_every_tree("bubblewrap");
    }
}

#[test]
fn a_daemon_of_one_call_fails_that_call() {
    let ran = project(&[], &[ECHO, ("daemon", ECHO.1), HANG]).run(&["tools", "--sandbox", "none"]);
    expect(ran.exits(1), "tools/s/daemon/1/no-orphans", Fail, "sleep");
    for id in ["echo/1/no-orphans", "hang/1/timeout-kills-tree", "timeout-kills-tree"] {
        expect(&ran, &format!("tools/s/{id}"), Pass, "");
    }
}

#[test]
fn a_daemon_of_the_server_fails_its_shutdown_and_its_deadlines() {
    let ran = project(&["daemon"], &[HANG]).run(&["tools", "--sandbox", "none"]);
    for id in ["no-orphans", "timeout-kills-tree", "hang/1/timeout-kills-tree"] {
        expect(ran.exits(1), &format!("tools/s/{id}"), Fail, "sleep");
    }
}

#[test]
fn a_zombie_is_seen_although_the_session_is_short() {
    let ran = project(&[], &[ECHO, ("zombie", ECHO.1)]).run(&["tools"]);
    expect(ran.exits(1), "tools/s/zombie/1/no-zombies", Fail, "stayed a zombie");
    expect(&ran, "tools/s/echo/1/no-zombies", Pass, "");
}

#[test]
fn a_server_that_leaves_before_its_deadline_proves_nothing_about_it() {
    let ran = project(&["leaves"], &[ECHO]).run(&["tools"]);
    expect(ran.exits(3), "tools/s/timeout-kills-tree", Error, "ended while its input was open");
}
