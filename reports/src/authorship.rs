//! Tells a file that sandproof wrote from a user's own of the same name, by what every version has put in it.

use std::io::{self, ErrorKind};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::store::LARGEST_RECORD;

const EMPTY_JUNIT: &str = "<?xml version=\"1.0\" encoding=\"utf-8\"?><testsuites/>\n";

/// Fails with [`ErrorKind::AlreadyExists`] if one of `names` in `dir` is anything but a file that sandproof wrote.
pub(crate) fn check<'a>(dir: &Path, names: impl IntoIterator<Item = &'a str>) -> io::Result<()> {
    for name in names {
        let path = dir.join(name);
        let Ok(found) = path.symlink_metadata() else { continue };
        let why = match found.is_file().then(|| sandproof_input::read_file(&path, LARGEST_RECORD)) {
            Some(Ok(bytes)) if is_ours(name, &String::from_utf8_lossy(&bytes)) => continue,
            Some(Err(error)) => format!("it cannot be read, and so may be your own: {error}"),
            _ => "sandproof did not write it".to_owned(),
        };
        return Err(io::Error::new(ErrorKind::AlreadyExists, format!("cannot replace {}: {why}", path.display())));
    }
    Ok(())
}

fn is_ours(name: &str, text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    let is_page = || text.starts_with("<!doctype html>") && text.contains(" · sandproof</title>");
    match name {
        "run.json" => serde_json::from_str::<Record>(text).is_ok(),
        "junit.xml" => text == EMPTY_JUNIT || is_junit(text).unwrap_or(false),
        "summary.md" => first.starts_with("## sandproof: ") && text.contains("\nVerdict: `"),
        // An evidence bundle has a page of this name, which is signed.
        "report.html" => is_page() && !text.contains("<title>Evidence"),
        "compare.html" => is_page(),
        "compare.md" => first.starts_with("## sandproof compare") && text.contains("\n| Promise |"),
        "matrix.md" => first.starts_with("| Promise |") && text.contains(" · in brackets: not claimed"),
        _ => false,
    }
}

/// What a record of any format has.
#[derive(Deserialize)]
#[expect(dead_code, reason = "it is only asked whether they are there")]
struct Record {
    format: u64,
    harness: IgnoredAny,
    corpus: IgnoredAny,
}

/// Other programs use the same library. They do not name a test's class after its suite's package and name.
fn is_junit(text: &str) -> Option<bool> {
    let (_, suite) = text.split_once("<testsuites><testsuite id=\"0\" name=\"")?;
    let (name, rest) = suite.split_once("\" package=\"")?;
    let (package, rest) = rest.split_once("\" tests=\"")?;
    Some(rest.contains(&format!(" classname=\"{package}.{name}\"")))
}
