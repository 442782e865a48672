//! The findings of `lint` as SARIF 2.1.0, in the shape that GitHub code scanning requires.

use std::collections::BTreeMap;
use std::io;

use serde_json::{Value, json};

use crate::outline::{self, Standing};
use crate::{Location, RunRecord, TestResult, Verdict, digest, inert, markup};

const LINT: &str = "lint";
/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;
const MOST_CHARS: usize = 1_024;

pub(crate) fn render(record: &RunRecord) -> io::Result<String> {
    let results: Vec<_> = record.results.iter().filter(|result| result.promise == LINT).collect();
    // Code scanning would take an empty list for proof that every open finding is fixed.
    if results.is_empty() {
        return Err(io::Error::other("SARIF holds the findings of `lint`, and `lint` did not run in this record"));
    }
    let mut findings: Vec<_> = results.iter().copied().filter(|result| result.verdict == Verdict::Fail).collect();
    findings.sort_by_key(|finding| Standing::of(finding) == Standing::Known);
    let left_out = findings.split_off(findings.len().min(MOST_RESULTS)).len();
    let notes = (left_out > 0)
        .then(|| json!({"level": "error", "message": text(&format!("{left_out} more findings are in run.json"))}));
    let rules: BTreeMap<_, _> = results.iter().rev().map(|result| (rule_id(result), rule(result))).collect();
    let judged = results.iter().all(|result| matches!(result.verdict, Verdict::Pass | Verdict::Fail));
    markup::json::pretty(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "sandproof",
                "version": filled(&record.harness, "unknown"),
                "rules": rules.into_values().collect::<Vec<_>>(),
            }},
            "invocations": [{"executionSuccessful": judged, "toolExecutionNotifications": notes.as_slice()}],
            "columnKind": "unicodeCodePoints",
            "results": findings.into_iter().map(finding).collect::<Vec<_>>(),
        }],
    }))
}

fn rule_id(result: &TestResult) -> String {
    format!("{LINT}/{}", filled(result.rule().unwrap_or_default(), "unknown"))
}

fn rule(result: &TestResult) -> Value {
    let id = rule_id(result);
    let holds = filled(&result.title, &id);
    json!({
        "id": id,
        "shortDescription": text(&format!("Breaks the rule: {holds}")),
        "fullDescription": text(&format!("The rule {id} of `sandproof lint` requires this: {holds}")),
        "help": text("Each finding gives its fix. `sandproof lint` checks the registry again."),
        "defaultConfiguration": {"level": "error"},
    })
}

fn finding(result: &TestResult) -> Value {
    let fix = Some(format!("Fix: {}", result.fix)).filter(|_| !result.fix.is_empty());
    let sentences = [filled(&outline::reason(result), LINT)].into_iter().chain(result.evidence.clone()).chain(fix);
    // An id outlasts edits that move the line, and so keeps an alert the same alert.
    let fingerprint = &digest(&result.id)["sha256:".len()..][..16];
    let excuse = result.known.as_ref().filter(|_| Standing::of(result) == Standing::Known);
    let suppression = excuse.map(|known| json!({"kind": "external", "justification": filled(&known.reason, "known")}));
    json!({
        "ruleId": rule_id(result),
        "level": if excuse.is_some() { "note" } else { "error" },
        "message": {"text": sentences.map(|sentence| literal(&sentence)).collect::<Vec<_>>().join("\n")},
        "locations": result.location.iter().map(location).collect::<Vec<_>>(),
        "partialFingerprints": {"primaryLocationLineHash": format!("{fingerprint}:1")},
        "suppressions": suppression.as_slice(),
    })
}

fn location(at: &Location) -> Value {
    let (line, column) = (at.line.max(1), at.column.max(1));
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri(&at.file)},
        "region": {"startLine": line, "startColumn": column, "endLine": line, "endColumn": column.saturating_add(1)},
    }})
}

/// A relative path stays relative. Code scanning resolves an absolute one against the checkout.
fn uri(path: &str) -> String {
    let encode = |part: &str| -> String {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
        part.bytes().map(|byte| if plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
    };
    let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).map(encode).collect();
    if path.starts_with('/') { format!("file:///{}", parts.join("/")) } else { filled(&parts.join("/"), ".") }
}

fn text(sentence: &str) -> Value {
    json!({"text": literal(sentence)})
}

/// In a SARIF message, brackets make a link and braces a placeholder.
fn literal(sentence: &str) -> String {
    let mut literal = String::new();
    for c in inert(sentence).chars() {
        // Room for an escaped character or the ellipsis.
        if literal.len() + 8 > MOST_CHARS {
            return literal + "…";
        }
        match c {
            '[' | ']' | '\\' => literal.push('\\'),
            '{' | '}' => literal.push(c),
            _ => {}
        }
        literal.push(c);
    }
    literal
}

/// Code scanning refuses an empty string.
fn filled(text: &str, otherwise: &str) -> String {
    if text.trim().is_empty() { otherwise.to_owned() } else { inert(text) }
}
