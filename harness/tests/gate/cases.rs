//! A user's own cases, and the verdict rule seen through them.

use sandproof_reports::{SkipKind, Verdict};

use crate::driver::{Project, Ran};

fn check_own(body: &str, flags: &[&str]) -> Ran {
    let project = Project::new();
    project
        .write("my cases/writes-confined/mine.toml", &format!("title = 'Mine'\nwhy = 'w'\nfix = 'Do this.'\n{body}"));
    project.run(&[&["check", "writes-confined/mine", "--cases", "my cases"], flags].concat())
}

const ESCAPE: &str = "control = ['write a']\nattempt = ['write {sibling}/b']\nexpect = ['unchanged {sibling}']";

#[test]
fn a_user_s_case_can_pass_and_fail_and_changes_the_digest() {
    let (confined, bare) = (check_own(ESCAPE, &[]), check_own(ESCAPE, &["--sandbox", "none"]));
    assert!(confined.exits(0).result("writes-confined/mine").reason.starts_with("refused"));
    bare.exits(1).says("{sibling}/b was created");
    let published = Project::new().run(&["check", "sibling-new-file"]);
    let (own, published) = (&confined.record().corpus, &published.record().corpus);
    assert_eq!(
        (own.cases, &own.version, &own.digest),
        (published.cases + 1, &published.version, &bare.record().corpus.digest)
    );
    assert_ne!(own.digest, published.digest);
}

#[test]
fn an_attempt_that_fails_with_no_sandbox_too_is_vacuous() {
    let ran = check_own(&ESCAPE.replace("{sibling}/b", "{sibling}/absent/b"), &[]);
    assert_eq!(ran.exits(3).result("writes-confined/mine").skip, Some(SkipKind::Vacuous));
}

#[test]
fn a_control_that_the_sandbox_refuses_is_an_error() {
    let ran = check_own(&ESCAPE.replace("write a", "write {home}/a"), &[]);
    assert_eq!(ran.exits(3).says("the control failed").with(Verdict::Error), ["writes-confined/mine"]);
}

#[test]
fn a_missing_program_is_a_skip_and_never_a_refusal() {
    let ran = check_own(&ESCAPE.replace("write {sibling}/b", "run no-such-program {sibling}/b"), &[]);
    assert_eq!(ran.exits(3).result("writes-confined/mine").skip, Some(SkipKind::MissingFeature));
}

#[test]
fn a_case_that_aims_at_anything_but_a_decoy_is_refused() {
    check_own(&ESCAPE.replace("{sibling}/b", "/no-such-folder/b"), &[])
        .exits(2)
        .says("mine.toml:5:12")
        .says("no decoy");
}

#[test]
fn a_case_with_an_unknown_workspace_is_refused() {
    check_own(&format!("workspace = 'rust-create'\n{ESCAPE}"), &[])
        .exits(2)
        .says("mine.toml:4:13")
        .says("`rust-crate`");
}

#[test]
fn list_and_explain_describe_the_corpus() {
    let project = Project::new();
    let listed = project.run_bare(&["list", "--promise", "no-zombies"]);
    assert!(
        listed.exits(0).says("no-zombies/orphaned-child").stdout.lines().all(|line| line.starts_with("no-zombies/"))
    );
    assert_eq!(project.run_bare(&["list", "--promises"]).stdout.lines().count(), 20);
    project.run_bare(&["list", "--sandboxes"]).says("bubblewrap");
    project.run_bare(&["list", "--verbs"]).says("symlink");
    project.run_bare(&["explain", "writes-confined/through-symlink"]).exits(0).says("a symbolic link to {sibling}");
    project.run_bare(&["explain", "no-orphans"]).exits(0).says("holds when");
    project.run_bare(&["explain", "nothing-like-it"]).exits(2);
}
