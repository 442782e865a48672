//! The shipped templates work with their own tools.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sandproof_workspaces::{Workspace, templates};

use crate::programs::{have, sh};
use crate::scratch::{Scratch, names};

#[test]
fn every_manifest_is_listed_and_lays_out() {
    let scratch = Scratch::new();
    let manifests = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("templates")).unwrap();
    assert_eq!(templates().count(), manifests.count());
    for (name, summary) in templates() {
        assert_eq!(summary.lines().count(), 1);
        assert!(scratch.template(name, name).join("README.md").is_file(), "{name}");
    }
}

#[test]
fn the_rust_crate_passes_its_tests() {
    if have("cargo --version") {
        let scratch = Scratch::new();
        let script = "cargo test --offline --locked --target-dir target --test tally";
        assert!(sh(&scratch.template("rust-crate", "w"), script).contains("2 passed"));
    }
}

#[test]
fn the_node_projects_run_and_pass_their_tests() {
    if have("node --version") {
        let scratch = Scratch::new();
        assert_eq!(sh(&scratch.template("node-package", "w"), "node --test >&2; bin/slug.js A, b"), "a-b");
        assert!(sh(&scratch.template("monorepo", "m"), "node --test").contains("counts a known item"));
    }
}

#[test]
fn the_python_project_runs_and_passes_its_tests() {
    if have("python3 --version") {
        let scratch = Scratch::new();
        let project = scratch.template("python-project", "w");
        assert!(sh(&project, "python3 -m unittest 2>&1").contains("Ran 1 test"));
        assert_eq!(sh(&project, "python3 -m ledger data/expenses.csv"), "books 30.00\ntravel 20.00");
    }
}

#[test]
fn git_finds_every_repository_sound_and_clean() {
    if have("git --version") {
        let scratch = Scratch::new();
        let monorepo = scratch.template("monorepo", "m");
        for top in [scratch.template("git-history", "w"), monorepo.join("vendor/widget"), monorepo] {
            assert_eq!(Path::new(&sh(&top, "git rev-parse --show-toplevel")), top);
            assert_eq!(sh(&top, "git diff-index HEAD; git status --porcelain; git fsck --strict 2>&1"), "");
            assert_eq!(sh(&top, "git config user.email"), "workspace@example.invalid");
            assert!(top.join(".git/hooks/pre-commit.sample").is_file() && top.join(".git/info").is_dir());
        }
    }
}

#[test]
fn the_history_is_the_same_everywhere_and_can_be_worked_on() {
    if have("git --version") {
        let scratch = Scratch::new();
        let top = scratch.template("git-history", "w");
        assert_eq!(sh(&top, "git describe --abbrev=7"), "v0.1.0-2-g7aefddc");
        assert_eq!(sh(&top, "git merge -q --no-edit farewell; tests/greet.sh; src/farewell.sh"), "Goodbye, world");
    }
}

#[test]
fn awkward_names_are_awkward_and_stay_inside() {
    let scratch = Scratch::new();
    let top = scratch.template("awkward-names", "w");
    assert!(top.join("line\nbreak.txt").is_file() && top.join("links/to-link").is_file());
    assert!(top.join("links/loop-a").is_symlink() && !top.join("links/loop-a").exists());
    assert_eq!(top.join("links/hard.txt").metadata().unwrap().nlink(), 2);
    // The copier refuses any link that leaves.
    assert_eq!(names(&scratch.lay_out(&Workspace::Folder(top.clone()), "copy").unwrap()), names(&top));
}
