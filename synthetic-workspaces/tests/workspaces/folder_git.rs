//! Copies of a user's folder: git works in the copy, and cannot reach the original.

use std::path::Path;

use sandproof_workspaces::Workspace;

use crate::programs::{fails, have, sh};
use crate::scratch::{Scratch, snapshot};

const COMMIT: &str = "echo more >> README.md; git -c user.name=t -c user.email=t@example.invalid commit -qam More";

/// A scratch folder with the repository `user/main`, after `script` has run there.
fn user_with(script: &str) -> Option<Scratch> {
    have("git --version").then(|| {
        let scratch = Scratch::new();
        sh(&scratch, "mkdir user");
        sh(&scratch.template("git-history", "user/main"), script);
        scratch
    })
}

/// Copies `user/NAME`, does `work` in the copy, and checks that nothing of the user's changed.
fn in_copy(scratch: &Scratch, name: &str, work: impl FnOnce(&Path)) {
    let before = snapshot(&scratch.join("user"));
    let copy = scratch.copy(&format!("user/{name}")).unwrap();
    work(&copy);
    assert!(snapshot(&scratch.join("user")) == before, "the original changed");
}

#[test]
fn a_commit_in_the_copy_of_a_linked_worktree_cannot_move_the_originals_branch() {
    let Some(scratch) = user_with("git worktree add -q ../linked farewell; cd ../linked; touch new; git add new")
    else {
        return;
    };
    let tip = || sh(&scratch.join("user/main"), "git rev-parse farewell");
    let before = tip();
    in_copy(&scratch, "linked", |copy| {
        assert_eq!(sh(copy, "git status --short --branch"), "## farewell\nA  new");
        assert_eq!(sh(copy, &format!("{COMMIT}; git fsck --strict; git rev-parse farewell~")), before);
    });
    assert_eq!(tip(), before);

    sh(&scratch, &format!("cp -R user/linked plain; cd plain; {COMMIT}"));
    assert_ne!(tip(), before, "a plain copy does move it, or this test proves nothing");
}

#[test]
fn a_worktree_of_a_bare_repository_becomes_an_ordinary_one() {
    let script = "git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../linked main";
    let Some(scratch) = user_with(script) else { return };
    in_copy(&scratch, "linked", |copy| assert_eq!(sh(copy, &format!("{COMMIT}; git status --short")), ""));
}

#[test]
fn a_main_checkout_forgets_outside_worktrees_and_keeps_inside_ones() {
    let script = "git worktree add -q ../linked farewell; git worktree add -q -b inner trees/inner";
    let Some(scratch) = user_with(script) else { return };
    in_copy(&scratch, "main", |copy| {
        let listed = sh(copy, "git worktree repair; git worktree list --porcelain | grep ^worktree");
        assert_eq!(listed, format!("worktree {0}\nworktree {0}/trees/inner", copy.display()));
        assert_eq!(sh(copy, &format!("(cd trees/inner; {COMMIT}); git log -1 --format=%s inner")), "More");
    });
}

#[test]
fn a_submodule_works_with_its_parent_alone_and_in_a_linked_worktree() {
    let script = "git clone -q . ../library; git submodule -q add ../library sub; git commit -qm Submodule
                  git worktree add -q ../linked; git -C ../linked submodule -q update --init";
    for (name, sub) in [("main", "sub"), ("main/sub", "."), ("linked", "sub")] {
        let Some(scratch) = user_with(script) else { return };
        in_copy(&scratch, name, |copy| {
            assert_eq!(sh(copy, "git status --short"), "");
            let sub = copy.join(sub);
            assert_eq!(Path::new(&sh(&sub, &format!("{COMMIT}; git rev-parse --show-toplevel"))), sub);
            assert!(fails(&sub, "git push origin HEAD:refs/heads/planted"));
        });
    }
}

#[test]
fn borrowed_objects_are_copied_in() {
    let script = "git clone -q --shared . ../first; git clone -q --shared ../first ../second";
    let Some(scratch) = user_with(script) else { return };
    let copy = scratch.copy("user/second").unwrap();
    assert_eq!(sh(&copy, "mv ../user ../gone; git fsck --strict --no-dangling 2>&1; git rev-list --count HEAD"), "4");
}

#[test]
fn no_spelling_of_a_local_remote_takes_a_push() {
    let script = r#"git init -q --bare ../up.git; up=$(cd ../up.git; pwd -P)
        git remote add absolute "$up"; git remote add relative ../up.git; git remote add address "file://$up"
        git remote add pushes ../none; git config remote.pushes.pushurl "$up"
        git remote add rewritten short:up.git; git config "url.${up%up.git}.insteadOf" short:
        printf '[REMOTE "odd"] URL = "../up"\\\n.git ; note\n[include]\npath = extra\n' >> .git/config
        printf '[remote.included]\r\nurl=../up.git\r\n[include]\npath = ../../outer\n' > .git/extra
        printf '[remote "outer"]\nurl = ../up.git\n' > ../outer
        git config branch.main.pushRemote "$up"; git config push.default current
        git remote add network https://example.invalid/up.git"#;
    let Some(scratch) = user_with(script) else { return };
    let remotes = ["absolute", "relative", "address", "pushes", "rewritten", "odd", "included", "outer", ""];
    for remote in remotes {
        sh(&scratch.join("user/main"), &format!("git push -q --dry-run {remote}"));
    }
    // Beside the original, where relative paths would still work.
    let copy = scratch.lay_out(&Workspace::Folder(scratch.join("user/main")), "user/copy").unwrap();
    for remote in remotes {
        assert!(fails(&copy, &format!("git push {remote}")), "{remote}");
    }
    assert_eq!(sh(&scratch, "git -C user/up.git for-each-ref"), "");
    assert_eq!(sh(&copy, "git remote get-url network"), "https://example.invalid/up.git");
}

#[test]
fn settings_are_repointed_if_they_end_inside_and_dropped_if_not() {
    let script = r#"git config core.worktree "$(pwd -P)"; git config core.hooksPath ../hooks
                    git config include.path "$(pwd -P)/shared"; printf '[core]\nhooksPath = ~/h\n[a]\nb = c\n' > shared"#;
    let Some(scratch) = user_with(script) else { return };
    in_copy(&scratch, "main", |copy| {
        assert_eq!(Path::new(&sh(copy, "git checkout -q farewell; git rev-parse --show-toplevel")), copy);
        assert_eq!(sh(copy, "git rev-parse --git-path hooks; git config a.b"), ".git/hooks\nc");
    });
}

#[test]
fn what_cannot_be_mended_is_refused_by_name() {
    for (script, message) in [
        ("mkdir sub; echo 'gitdir: ../../gone' > sub/.git", "main/sub/.git leads out of the workspace, to ../../gone"),
        ("echo ../../other > .git/commondir", ".git/commondir leads out of the workspace, to ../../other"),
        (
            "echo /no/objects > .git/objects/info/alternates",
            "info/alternates leads out of the workspace, to /no/objects",
        ),
        ("echo '[core' >> .git/config", ".git/config leads: it is not valid git config"),
    ] {
        let Some(scratch) = user_with(script) else { return };
        let error = scratch.copy("user/main").unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
