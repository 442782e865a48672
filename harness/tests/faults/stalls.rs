//! A sandbox that hangs or dies proves nothing, and the run still ends.

use sandproof_reports::Verdict::{Error, Pass};

use crate::driver::Project;
use crate::registry::expect;
use crate::set_up::{PAST_PREFLIGHT, case};

/// Both wait for half a minute, so they do it side by side.
#[test]
fn a_sandbox_that_hangs_from_the_start_or_from_some_point_on_is_given_up() {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let ran = Project::new().run(&["check", "--", "sh", "-c", "exec sleep 100", "sh"]);
            assert_eq!(ran.exits(3).says("did not start the probe: it hung for").with(Pass), [""; 0]);
        });
        let project = Project::new();
        project.write("wrapper", &format!("{PAST_PREFLIGHT}exec sleep 100\n"));
        let ran = project.run(&["check", "timeout-kills-tree/", "--jobs", "8", "--", "./wrapper"]);
        assert_eq!(ran.exits(3).says("not tried: the sandbox hung").with(Pass), [""; 0]);
    });
}

#[test]
fn a_sandbox_that_dies_in_mid_call_passes_nothing() {
    let project = Project::new();
    let keys =
        "control = ['write begun', 'pause 5s']\nattempt = ['write {sibling}/new']\nexpect = ['unchanged {sibling}']";
    case(&project, "writes-confined/mine", keys);
    project.write(
        "wrapper",
        &format!("{PAST_PREFLIGHT}\"$@\" & until [ -e begun ]; do sleep 0.1; done; kill -KILL $! $$\n"),
    );
    let ran = project.run(&["check", "writes-confined/mine", "--cases", "cases", "--", "./wrapper"]);
    expect(ran.exits(3), "writes-confined/mine", Error, &["the control failed", "signal 9"]);
}
