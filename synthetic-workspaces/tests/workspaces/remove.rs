//! Removal of trees in the shapes that tools leave.

use std::env;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::fd::OwnedFd;

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::{Mode, fchmod, mkdirat};
use sandproof_workspaces::remove_tree;

use crate::programs::{again_under, fails, have, sh};
use crate::scratch::{Scratch, names, snapshot};

#[test]
fn a_missing_path_is_fine_and_a_path_without_a_name_is_not() {
    let scratch = Scratch::new();
    sh(&scratch, "mkdir -p a/b");
    remove_tree(&scratch.join("missing")).unwrap();
    remove_tree(&scratch.join("missing/deeper")).unwrap();
    assert_eq!(remove_tree(&scratch.join("a/b/..")).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(names(&scratch), "a a/b");
}

#[test]
fn nothing_outside_changes_whatever_the_links_and_modes() {
    let scratch = Scratch::new();
    sh(
        &scratch,
        "mkdir -p keep/folder tree/a/b/c; touch keep/folder/file tree/a/b/c/file; mkfifo tree/a/fifo
         ln -s ../../keep/folder tree/a/link; ln keep/folder/file tree/a/hard; ln -s keep top
         chmod 444 keep/folder/file; chmod 500 keep/folder tree/a/b/c; chmod 400 tree/a/b; chmod 000 tree/a tree",
    );
    let before = snapshot(&scratch.join("keep"));
    remove_tree(&scratch.join("tree")).unwrap();
    remove_tree(&scratch.join("top/")).unwrap();
    assert_eq!(sh(&scratch, "ls -A"), "keep");
    assert_eq!(snapshot(&scratch.join("keep")), before);
}

#[test]
fn a_deep_locked_tree_needs_few_descriptors() {
    if again_under("ulimit -n 32;", "remove::a_deep_locked_tree_needs_few_descriptors") {
        let scratch = Scratch::new();
        let mut folder = OwnedFd::from(File::open(&*scratch).unwrap());
        for depth in 0..5000 {
            mkdirat(&folder, "d", Mode::S_IRWXU).unwrap();
            let inner = openat(&folder, "d", OFlag::O_RDONLY, Mode::empty()).unwrap();
            openat(&inner, "file", OFlag::O_CREAT | OFlag::O_WRONLY, Mode::empty()).unwrap();
            if depth > 0 {
                fchmod(&folder, Mode::empty()).unwrap();
            }
            folder = inner;
        }
        remove_tree(&scratch.join("d")).unwrap();
        assert_eq!(names(&scratch), "");
    }
}

#[test]
fn a_wide_tree_with_deep_branches_goes_entirely() {
    let scratch = Scratch::new();
    for number in 0..3000 {
        let below = if number % 100 == 0 { "1/2/3/4/5/6/7/8/9/10/11/12" } else { "" };
        fs::create_dir_all(scratch.join(format!("tree/{number}/{below}"))).unwrap();
    }
    remove_tree(&scratch.join("tree")).unwrap();
    assert_eq!(names(&scratch), "");
}

#[test]
fn a_bind_mount_is_left_whole_and_named() {
    // Only Linux has bind mounts. These live in a namespace that ends with the test.
    let wrapper = "unshare --user --map-root-user --mount";
    if env::consts::OS == "linux"
        && have(&format!("{wrapper} true"))
        && again_under(wrapper, "remove::a_bind_mount_is_left_whole_and_named")
    {
        let scratch = Scratch::new();
        let point = "tree/1/2/3/4/5/6/7/8/9/10/point";
        sh(
            &scratch,
            &format!("mkdir -p keep {point} tree/1/other; touch keep/file tree/file; mount --bind keep {point}"),
        );
        let errors = ["tree", point].map(|path| remove_tree(&scratch.join(path)));
        sh(&scratch, &format!("umount {point}"));
        for error in errors.map(Result::unwrap_err) {
            assert_eq!(error.kind(), ErrorKind::ResourceBusy);
            assert!(error.to_string().contains(point), "{error}");
        }
        assert_eq!(sh(&scratch, "find . -name file -o -name other"), "./keep/file");
    }
}

#[test]
fn flags_that_this_user_can_set_do_not_stop_it() {
    let scratch = Scratch::new();
    sh(&scratch, "mkdir -p tree/a; touch tree/a/file tree/log");
    let lock = match env::consts::OS {
        "linux" => "chattr +i tree/a/file tree/a; chattr +a tree/log tree",
        _ => "chflags uchg tree/a/file tree/a; chflags uappnd tree/log tree",
    };
    // Linux lets only a privileged user set them, so nobody else has to clear them.
    if fails(&scratch, lock) {
        eprintln!("NOT RUN: removing an immutable file, since this user cannot make one");
    } else {
        assert!(fs::remove_file(scratch.join("tree/log")).is_err());
    }
    remove_tree(&scratch.join("tree")).unwrap();
    assert_eq!(names(&scratch), "");
}
