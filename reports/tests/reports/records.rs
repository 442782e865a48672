//! Run records to render, and what comes out.

use std::fs;

use sandproof_reports::{RunRecord, terminal, write_all};
use serde_json::{Value, json};

/// A run with something in every section.
pub(crate) fn eventful() -> RunRecord {
    serde_json::from_str(include_str!("eventful.json")).unwrap()
}

/// A complete run in which the claimed promise `p` has `status` and these results.
pub(crate) fn run(exit_code: u8, status: &str, results: &[Value]) -> RunRecord {
    let results = results.iter().enumerate().map(|(number, fields)| {
        let mut result = json!({"id": format!("p/case-{number}"), "promise": "p", "reason": "why"});
        result.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        serde_json::from_value(result).unwrap()
    });
    let promises = serde_json::from_value(json!([{"id": "p", "claimed": true, "status": status}])).unwrap();
    RunRecord { exit_code, promises, results: results.collect(), gaps: Vec::new(), soak: None, ..eventful() }
}

pub(crate) fn verdict(verdict: &str) -> Value {
    json!({"verdict": verdict})
}

pub(crate) fn known(verdict: &str, state: &str) -> Value {
    json!({"verdict": verdict, "known": {"reason": "upstream bug", "state": state}})
}

/// One of the files that `write_all` writes.
pub(crate) fn file(record: &RunRecord, name: &str) -> String {
    let dir = tempfile::tempdir().unwrap();
    write_all(record, dir.path()).unwrap();
    fs::read_to_string(dir.path().join(name)).unwrap()
}

pub(crate) fn summary(record: &RunRecord) -> String {
    uncoloured(&terminal::summary(record))
}

/// Removes the styles that the renderer uses, and no other escape code.
pub(crate) fn uncoloured(text: &str) -> String {
    [0, 1, 2, 31, 32, 33].iter().fold(text.to_owned(), |text, code| text.replace(&format!("\x1b[{code}m"), ""))
}
