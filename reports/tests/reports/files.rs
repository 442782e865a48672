//! Writing and reading an output folder.

use std::fs;
use std::os::unix::fs::symlink;

use sandproof_reports::{read, write_all};
use serde_json::json;

use crate::records::{eventful, file, run};

#[test]
fn four_files_replace_those_of_an_earlier_run_and_a_link_is_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let (out, other) = (dir.path().join("new/out"), dir.path().join("other"));
    write_all(&run(3, "unmeasured", &[]), &out).unwrap();
    write_all(&run(1, "broken", &[]), &out).unwrap();
    fs::write(&other, "mine").unwrap();
    fs::remove_file(out.join("summary.md")).unwrap();
    symlink(&other, out.join("summary.md")).unwrap();

    assert!(write_all(&eventful(), &out).unwrap_err().to_string().contains("summary.md: sandproof did not write it"));
    assert!(out.join("summary.md").is_symlink());
    let mut names: Vec<_> = fs::read_dir(&out).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["junit.xml", "report.html", "run.json", "summary.md"]);
    assert_eq!(fs::read_to_string(other).unwrap(), "mine");
    assert_eq!(read(&out.join("run.json")).unwrap(), eventful());
}

#[test]
fn a_file_that_cannot_be_written_is_named_and_the_others_are_written() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("junit.xml")).unwrap();
    assert!(write_all(&eventful(), dir.path()).unwrap_err().to_string().contains("junit.xml"));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 4);
}

#[test]
fn a_record_that_cannot_be_read_gets_a_clear_message() {
    let dir = tempfile::tempdir().unwrap();
    assert!(read(dir.path()).unwrap_err().to_string().contains("run.json: No such file"));
    for (json, message) in [
        (r#"{"format": 2, "results": "changed"}"#, "has format 2, and this sandproof reads up to format 1"),
        (r#"{"format": 1}"#, "is not a run record: missing field `complete`"),
        ("{\n  oops", "at line 2 column 3"),
    ] {
        fs::write(dir.path().join("run.json"), json).unwrap();
        let error = read(dir.path()).unwrap_err().to_string();
        assert!(error.contains("run.json") && error.contains(message), "{error}");
    }
}

#[test]
fn the_markdown_stays_under_a_mebibyte_and_says_what_it_left_out() {
    let results: Vec<_> = (0..1200)
        .map(|n| json!({"verdict": (["fail", "error", "skip"][n % 3]), "reason": format!("{n}{}", "`".repeat(1100))}))
        .collect();
    let page = file(&run(1, "broken", &results), "summary.md");
    assert!(page.len() < 1 << 20, "{} bytes", page.len());
    assert!(page.contains("more are left out here") && page.contains("### Notes on the sandbox"));
}
