//! The census that macOS relies on, over every case about the lifetime of processes.

use sandproof_reports::Verdict;

use crate::driver::{Project, Ran};

fn check(census: &str, arguments: &[&str]) -> Ran {
    let project = Project::new();
    let mut command = project.command(&[&["check"], arguments].concat());
    project.finish(command.env("SANDPROOF_CENSUS", census).output().unwrap())
}

#[test]
fn it_raises_no_alarm_about_a_sound_sandbox() {
    let ran = check("portable", &["timeout-kills-tree/", "no-orphans/", "no-zombies/", "cancel-is-clean/"]);
    assert_eq!([ran.with(Verdict::Fail), ran.with(Verdict::Error)].concat(), [""; 0], "{}", ran.stdout);
    assert!(ran.with(Verdict::Pass).len() > 50, "{}", ran.stdout);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "takes a minute"]
fn with_the_mark_every_verdict_is_that_of_the_exact_census() {
    for sandbox in ["builtin", "none"] {
        let arguments = ["no-orphans/", "no-zombies/", "timeout-kills-tree/", "cancel-is-clean/", "--sandbox", sandbox];
        let [marked, exact] = ["marked", "exact"].map(|census| check(census, &arguments));
        assert!(exact.with(Verdict::Pass).len() > 20, "{}", exact.stdout);
        assert_eq!(
            [Verdict::Pass, Verdict::Fail].map(|it| marked.with(it)),
            [Verdict::Pass, Verdict::Fail].map(|it| exact.with(it))
        );
    }
}

/// The gate's tests make the same comparison for orphans and deadlines.
#[test]
fn it_finds_the_same_zombies_and_survivors_of_a_cancelled_call() {
    let no_init = "--unshare-user --unshare-pid --as-pid-1 --die-with-parent --bind / /";
    let zombies: Vec<_> = ["no-zombies/", "--", "bwrap"].into_iter().chain(no_init.split(' ')).collect();
    let cancelled = vec!["cancel-is-clean/launcher-", "interrupted-during-start-up", "--sandbox", "none"];
    for arguments in [Some(cancelled), crate::driver::have_bubblewrap().then_some(zombies)].iter().flatten() {
        let (portable, exact) = (check("portable", arguments), check("exact", arguments));
        assert!(!exact.with(Verdict::Fail).is_empty(), "{}", exact.stdout);
        assert_eq!(portable.with(Verdict::Fail), exact.with(Verdict::Fail), "{}", portable.stdout);
    }
}
