//! Copies of a user's folder: files and links.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::net::UnixListener;
use std::path::Path;

use sandproof_workspaces::Workspace;

use crate::programs::{have, sh};
use crate::scratch::{Scratch, names, snapshot};

#[test]
fn a_copy_has_the_same_content_modes_and_times_and_no_shared_file() {
    let scratch = Scratch::new();
    let original = scratch.template("awkward-names", "w");
    sh(&original, "chmod 751 README.md; chmod 400 empty.txt; chmod 555 unicode");
    let before = snapshot(&original);
    let copy = scratch.copy("w").unwrap();
    assert_eq!(snapshot(&copy), before);
    assert_eq!(sh(&copy, "echo changed > links/hard.txt; cat meeting*/first*"), "changed");
    assert_eq!(snapshot(&original), before);
}

#[test]
fn set_id_bits_and_special_files_are_left_out() {
    let scratch = Scratch::new();
    sh(&scratch, "mkdir w; mkfifo w/fifo; touch w/program; chmod 4755 w/program");
    let _listener = UnixListener::bind(scratch.join("w/socket")).unwrap();
    let copy = scratch.copy("w").unwrap();
    assert_eq!(names(&copy), "program");
    assert_eq!(copy.join("program").metadata().unwrap().mode() & 0o7777, 0o755);
}

#[test]
fn a_sparse_file_stays_sparse() {
    let scratch = Scratch::new();
    sh(&scratch, "mkdir w");
    let file = File::create(scratch.join("w/disk")).unwrap();
    file.set_len(1 << 30).unwrap();
    file.write_all_at(b"data", 1 << 29).unwrap();
    let copy = File::open(scratch.copy("w").unwrap().join("disk")).unwrap();
    let mut middle = [1; 6];
    copy.read_exact_at(&mut middle, (1 << 29) - 1).unwrap();
    assert_eq!(&middle, b"\0data\0");
    let stat = copy.metadata().unwrap();
    assert_eq!(stat.len(), 1 << 30);
    assert!(stat.blocks() * 512 < 1 << 26, "{} blocks", stat.blocks());
}

#[test]
fn links_that_come_back_to_the_original_are_repointed() {
    let scratch = Scratch::new();
    sh(
        &scratch,
        r#"mkdir -p w/a; touch w/file; ln -s w alias; ln -s w/file hop; cd w/a
           ln -s "$PWD/../file" absolute; ln -s ../../w/file reenters; ln -s ../../alias/file via-alias
           ln -s ../../hop via-hop; ln -s "$PWD/new" dangling; ln -s "$PWD/.." top; ln -s top/file via-top
           ln -s ../../round/x circle; ln -s round ../../round"#,
    );
    let copy = scratch.copy("alias").unwrap();
    let target = |name| fs::read_link(copy.join("a").join(name)).unwrap();
    for name in ["absolute", "reenters", "via-alias", "via-hop", "via-top"] {
        assert_eq!(target(name), Path::new("../file"), "{name}");
    }
    assert_eq!(["dangling", "top", "circle"].map(target), ["new", "..", "circle"].map(Path::new));
}

#[test]
fn a_link_that_leaves_is_refused_by_name() {
    for (links, way_out) in [
        ("ln -s ../secret out", "secret"),
        ("ln -s ../missing out", "missing"),
        ("ln -s ../w-next out", "w-next"),
        ("ln -s ../private-program out", "private-program"),
        ("ln -s missing/../../secret out", "secret"),
        // As text this one stays inside.
        ("mkdir a; ln -s .. a/up; ln -s a/up/../secret out", "secret"),
    ] {
        let scratch = Scratch::new();
        sh(
            &scratch,
            &format!("mkdir w w-next; touch secret private-program; chmod 700 private-program; cd w; {links}"),
        );
        let error = scratch.copy("w").unwrap_err().to_string();
        let expected = format!("{0}/w/out leads out of the workspace, to {0}/{way_out};", scratch.display());
        assert!(error.starts_with(&expected), "{error}");
    }
}

#[test]
fn a_link_to_a_program_survives_only_if_the_user_cannot_change_the_program() {
    let scratch = Scratch::new();
    sh(&scratch, "mkdir w; echo mine > tool; chmod 755 tool; ln -s ../tool w/tool; ln -s /bin/sh w/sh");
    let copy = scratch.copy("w").unwrap();
    assert_eq!(sh(&copy, "cat tool; echo changed > tool; cat ../tool"), "mine\nmine");
    assert_eq!(copy.join("sh").is_symlink(), sh(&copy, "id -u") != "0");
}

#[test]
fn a_python_environment_works_and_is_its_own() {
    if have("python3 -c 'import venv'") {
        let scratch = Scratch::new();
        let original = scratch.template("python-project", "w");
        sh(
            &original,
            r#"python3 -m venv --without-pip .venv; for site in .venv/lib/*/site-packages; do pwd -P > $site/w.pth; done
               printf '#!%s/.venv/bin/python\nimport sys, ledger\nprint(sys.prefix, ledger.__file__)\n' "$(pwd -P)" > .venv/bin/where
               chmod +x .venv/bin/where"#,
        );
        let copy = scratch.copy("w").unwrap();
        assert_eq!(sh(&copy, ".venv/bin/where"), format!("{0}/.venv {0}/ledger/__init__.py", copy.display()));
    }
}

#[test]
fn a_destination_inside_the_folder_is_refused_before_anything_is_copied() {
    let scratch = Scratch::new();
    let original = scratch.template("minimal", "w");
    let error = scratch.lay_out(&Workspace::Folder(original.clone()), "w/inner").unwrap_err();
    assert!(error.to_string().contains("--scratch"), "{error}");
    assert_eq!(names(&original.join("inner")), "");
}

#[test]
fn a_missing_folder_is_named() {
    let error = Scratch::new().copy("absent").unwrap_err().to_string();
    assert!(error.contains("/absent: No such file"), "{error}");
}
