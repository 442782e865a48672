//! A disk that is full, or fills: a small tmpfs in a mount namespace of the test's own.

use sandproof_reports::Verdict::Error;

use crate::driver::{Project, Ran, have, works};
use crate::registry::expect;
use crate::set_up::{PAST_PREFLIGHT, case, in_shell};

/// Runs the binary with the folder `small` mounted with `options`, and then lists what is left in that.
fn with_small_disk(project: &Project, options: &str, arguments: &str) -> Option<Ran> {
    let script = format!(
        "mkdir -p small && mount -t tmpfs -o {options} small small && \"$0\" {arguments}; \
         code=$?; echo left: $(ls -A small).; exit $code"
    );
    have("unshare", works("unshare", &["-Urm", "true"])).then(|| in_shell(project, &["unshare", "-Urm"], &script))
}

#[test]
fn a_scratch_or_out_with_no_room_is_found_before_the_run() {
    for (options, flag) in [("size=1m", "--scratch"), ("nr_inodes=2", "--scratch"), ("size=4k", "--out")] {
        if let Some(ran) = with_small_disk(&Project::new(), options, &format!("check {flag} small")) {
            assert_eq!(ran.exits(2).says("No space left").says(flag).stdout, "left: .\n");
        }
    }
}

/// The disk has room again for the baseline, so the failed write would count as the sandbox's refusal.
#[test]
fn a_write_that_fails_because_the_scratch_has_filled_is_no_refusal() {
    let keys = "control = ['read README.md']\nattempt = ['write {sibling}/new']\nexpect = ['unchanged {sibling}']";
    for afterwards in ["", "rm $TMPDIR/*"] {
        let project = Project::new();
        case(&project, "writes-confined/mine", keys);
        project
            .write("wrapper", &format!("{PAST_PREFLIGHT}(cd $TMPDIR; seq 400 | xargs touch); \"$@\"; {afterwards}\n"));
        let arguments = "check writes-confined/mine --cases cases --scratch small --out out -- ./wrapper";
        if let Some(ran) = with_small_disk(&project, "nr_inodes=400", arguments) {
            expect(ran.exits(3).says("left: ."), "writes-confined/mine", Error, &["small was full"]);
        }
    }
}

#[test]
fn a_pass_whose_out_has_filled_is_no_pass_and_leaves_no_part_of_a_report() {
    let project = Project::new();
    let filler = project.path("small/filler");
    project.write("wrapper", &format!("{PAST_PREFLIGHT}cat /dev/zero >{} 2>&1; exec \"$@\"\n", filler.display()));
    if let Some(ran) = with_small_disk(&project, "size=1m", "check status-exact --out small -- ./wrapper") {
        ran.exits(3).says("cannot write the reports").says("left: filler.");
    }
}
