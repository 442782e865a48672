//! The `contract/*` results: each passes, fails under a launcher that breaks it, and is an error without its control.

use sandproof_reports::{Status, Verdict};

use crate::answer::{script, with_script};
use crate::driver::{Project, Ran, have_bubblewrap};

const CLAUSES: [&str; 4] =
    ["contract/depth", "contract/redaction", "contract/session-removal", "contract/structured-failure"];

fn under(launcher: &str) -> Ran {
    let project = script("true", "");
    project.run(&["tools", project.adapter(&launcher.replace("KEPT", project.path("kept").to_str().unwrap()))])
}

#[track_caller]
fn fails_alone(launcher: &str, clause: &str, reason: &str) {
    let ran = under(launcher);
    assert_eq!(ran.exits(1).with(Verdict::Fail), [clause]);
    assert!(ran.result(clause).reason.contains(reason), "{}", ran.stdout);
    assert_eq!(ran.status("contract"), Status::Broken);
}

#[test]
fn the_contract_holds_under_each_shipped_adapter() {
    let project = with_script(Project::unprivileged(), "true", "");
    for sandbox in ["builtin", "none"].into_iter().chain(have_bubblewrap().then_some("bubblewrap")) {
        let ran = project.run(&["tools", "--sandbox", sandbox]);
        assert_eq!(ran.with(Verdict::Pass), CLAUSES, "{}", ran.stdout);
        assert_eq!(ran.status("contract"), Status::Held);
    }
}

#[test]
fn a_launcher_that_wraps_lines_defeats_redaction() {
    let wrap = r#""$@" > ../tmp/out; status=$?; fold -w 20 ../tmp/out; exit $status"#;
    fails_alone(wrap, "contract/redaction", "the reply holds");
}

#[test]
fn a_launcher_that_swallows_the_status_hides_a_failure() {
    fails_alone(r#""$@"; exit 0"#, "contract/structured-failure", "not reported as failed");
}

/// The counter is in the probe's plan, which is the payload's third word.
#[test]
fn a_launcher_that_resets_the_counter_lets_calls_nest() {
    let reset =
        r#"sed 's/"SANDPROOF_DEPTH":"0"/"SANDPROOF_DEPTH":"9"/' "$3" > ../tmp/plan; exec "$1" "$2" ../tmp/plan"#;
    fails_alone(reset, "contract/depth", "let through");
}

#[test]
fn a_launcher_that_moves_files_out_of_the_root_keeps_the_session() {
    let keep = r#""$@"; status=$?; test -f marker && mv marker KEPT; exit $status"#;
    fails_alone(keep, "contract/session-removal", "still exists");
}

#[test]
fn nothing_passes_if_the_sandbox_starts_nothing_or_lets_no_output_out() {
    for launcher in ["exit 0", r#"exec "$@" > /dev/null 2>&1"#] {
        assert_eq!(under(launcher).exits(3).with(Verdict::Error), CLAUSES);
    }
}
