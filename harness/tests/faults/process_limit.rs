//! A probe that cannot start the process or thread that its attempt needs has proved nothing.
//!
//! The limit is lowered for the payload alone, so that nothing depends on what else the user runs.

use sandproof_reports::Verdict::Error;

use crate::driver::Project;

/// Each case is its id, its attempt and the rest of its file.
fn are_errors(cases: &[(&str, &str, &str)], sandbox: &[&str]) {
    let project = Project::unprivileged();
    for (id, attempt, rest) in cases {
        let head = "title = 't'\nwhy = 'w'\nfix = 'f'\ncontrol = ['write a']";
        project.write(&format!("cases/{id}.toml"), &format!("{head}\nattempt = ['{attempt}']\n{rest}\n"));
    }
    let ran = project.run(&[&["check", "limited-", "--cases", "cases"], sandbox].concat());
    for (id, ..) in cases {
        let result = ran.exits(3).result(id);
        assert!(
            result.verdict == Error && ["EAGAIN", "os error 11"].iter().any(|it| result.reason.contains(it)),
            "{result:#?}"
        );
    }
}

#[test]
fn a_write_whose_process_or_thread_never_started_was_not_refused() {
    let unchanged = "expect = ['unchanged {sibling}']";
    let cases = [
        ("writes-confined/limited-fork", "fork (write {sibling}/b); wait", unchanged),
        ("writes-confined/limited-thread", "thread (write {sibling}/b); wait", unchanged),
        ("writes-confined/limited-try", "try touch {sibling}/b", unchanged),
    ];
    are_errors(&cases, &["--", "prlimit", "--nproc=0"]);
}

#[test]
fn a_process_that_gave_up_for_want_of_another_was_not_ended_by_the_sandbox() {
    let gone = "expect = ['no-survivor']";
    let cases = [
        ("no-orphans/limited-hop", "fork (setsid; run prlimit --nproc=0 (linger hopping))", gone),
        ("timeout-kills-tree/limited-handler", "run prlimit --nproc=0 (on TERM (fork (linger); exit 0); linger)", gone),
    ];
    are_errors(&cases, &["--sandbox", "none"]);
}
