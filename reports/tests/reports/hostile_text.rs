//! Text from a tool or sandbox stays text, whichever field carries it.

use sandproof_reports::terminal::result_line;
use sandproof_reports::{RunRecord, read, write_all};
use serde_json::Value;

use crate::junit::query;
use crate::records::{eventful, file, summary, uncoloured};

const HOSTILE: &str = "::error::x\n::error::y\r##[error]z \0\x1b[2J\x1b]0;t\u{9b}\u{202e}\u{ffff} ]]><skipped/> \
                       \"><script>alert(1)</script> ` `` | **b** ![i](http://example.invalid) @all &amp; EVIL\\";

/// The eventful run with [`HOSTILE`] before every string that is free text.
fn hostile() -> RunRecord {
    fn poison(value: &mut Value) {
        match value {
            Value::String(text) => text.insert_str(0, HOSTILE),
            Value::Array(items) => items.iter_mut().for_each(poison),
            Value::Object(fields) => (fields.iter_mut())
                .filter(|(key, _)| !["status", "verdict", "skip", "state"].contains(&key.as_str()))
                .for_each(|(_, value)| poison(value)),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(RunRecord { filters: vec!["f".into()], ..eventful() }).unwrap();
    poison(&mut value);
    serde_json::from_value(value).unwrap()
}

#[test]
fn no_rendering_acts_on_a_terminal_or_a_ci_log() {
    let record = hostile();
    let lines = record.results.iter().map(|result| uncoloured(&result_line(result)));
    assert!(lines.clone().all(|line| !line.contains('\n')));
    let files = ["junit.xml", "summary.md", "report.html"].map(|name| file(&record, name));
    for text in lines.chain(files).chain([summary(&record)]) {
        assert!(text.contains("EVIL") && !text.contains("##["), "{text}");
        assert!(!text.contains(|c: char| c.is_control() && c != '\n' || "\u{202e}\u{ffff}".contains(c)), "{text}");
        assert!(text.lines().all(|line| !line.trim_start().starts_with("::")), "{text}");
    }
}

#[test]
fn junit_gains_no_element() {
    let elements = |record| query(&record, "count(//*)");
    assert_eq!(elements(hostile()), elements(eventful()));
}

#[test]
fn html_gains_no_tag_or_attribute_and_needs_nothing_else() {
    let marks = |page: &str| ['<', '>', '"'].map(|mark| page.matches(mark).count());
    let mut plain = RunRecord { filters: vec!["f".into()], ..eventful() };
    plain.results.iter_mut().for_each(|result| result.title.push('t'));
    let page = file(&hostile(), "report.html");
    assert_eq!(marks(&page), marks(&file(&plain, "report.html")));
    assert!(["<script", "<link", "src=", "url(", "@import"].iter().all(|outside| !page.contains(outside)));
}

#[test]
fn markdown_keeps_it_all_inside_code_spans() {
    let page = file(&hostile(), "summary.md");
    for line in page.lines() {
        // The text has runs of one and two backticks, so its fences have three.
        let outside: String = line.split("```").step_by(2).collect();
        assert!(!outside.contains(['<', '[', '@']) && !outside.contains("EVIL") && !line.starts_with('`'), "{line}");
        assert!(!line.starts_with('|') || line.matches('|').count() == 8, "{line}");
    }
}

#[test]
fn the_record_keeps_it_exactly() {
    let dir = tempfile::tempdir().unwrap();
    write_all(&hostile(), dir.path()).unwrap();
    assert_eq!(read(dir.path()).unwrap(), hostile());
}
