//! `runs.csv`: one row for each run, from which an auditor draws a sample.

use std::io;

use super::{Evidence, Role, Run, Scope};
use crate::inert;

const HEADINGS: [&str; 12] = [
    "Run",
    "Started (UTC)",
    "Stands for",
    "Result",
    "Checks",
    "Branch",
    "Event",
    "Commit",
    "CI run",
    "Sandbox",
    "Operating system",
    "Record",
];
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

pub(super) fn csv(evidence: &Evidence, scope: &Scope) -> io::Result<Vec<u8>> {
    // Without the byte order mark, Excel takes the file for the system's code page.
    let mut writer =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer("\u{feff}".as_bytes().to_vec());
    writer.write_record(HEADINGS)?;
    for (run, role) in evidence.runs.iter().zip(&scope.roles) {
        writer.write_record(row(run, *role))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn row(run: &Run, role: Role) -> [String; HEADINGS.len()] {
    let (origin, known) = (&run.provenance, |value: &Option<String>| cell(value.as_deref().unwrap_or_default()));
    let role = match role {
        Role::Production | Role::Unknown if !run.counted => "another sandbox",
        Role::Production => "production",
        Role::Unknown => "production (no branch recorded)",
        Role::Change => "proposed change",
        Role::OtherEvent => "event outside the scope",
    };
    [
        format!("R{}", run.number),
        // It is known to be a time, and no spreadsheet reads this form as one.
        run.started.clone(),
        role.to_owned(),
        run.verdict.to_owned(),
        format!("Results: {}", run.results),
        known(&origin.branch),
        known(&origin.event),
        known(&origin.commit),
        known(&origin.ci_run),
        cell(&run.sandbox.name),
        cell(&run.host.os),
        run.file.clone(),
    ]
}

/// An apostrophe goes before whatever a spreadsheet might take for a formula, a number, a date or a truth value.
fn cell(text: &str) -> String {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let text = inert(text);
    let lower = text.to_lowercase();
    let is_commit = text.len() >= 40 && text.chars().all(|c| c.is_ascii_hexdigit()) && text.parse::<f64>().is_err();
    let is_date = MONTHS.iter().any(|month| lower.starts_with(month)) && lower.ends_with(|c: char| c.is_ascii_digit());
    let is_word = text.starts_with(char::is_alphabetic) && !is_date && !["true", "false"].contains(&lower.as_str());
    // Where the list separator is a semicolon, a cell begins after each.
    let guard = |piece: &str| if piece.trim_start_matches([' ', '"']).starts_with(FORMULA_STARTS) { "'" } else { "" };
    let mut pieces = text.split(';');
    let first = format!(
        "{}{}",
        if text.is_empty() || is_word || is_commit { "" } else { "'" },
        pieces.next().unwrap_or_default()
    );
    pieces.fold(first, |cell, piece| format!("{cell};{}{piece}", guard(piece)))
}

#[cfg(test)]
mod tests {
    use super::cell;

    #[test]
    fn only_what_a_spreadsheet_would_convert_gets_an_apostrophe() {
        let digits = format!("{}e5", "1".repeat(38));
        for text in
            ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "1.10", "007", "2026-03", "march-1", "TRUE", "#N/A", &digits]
        {
            assert_eq!(cell(text), format!("'{text}"));
        }
        for text in ["", "main", "release/1.10", "änderung", "0123456789abcdef0123456789abcdef01234567"] {
            assert_eq!(cell(text), text);
        }
        assert_eq!([cell("a;=1;b"), cell("\t=1")], ["a;'=1;b", "'\\t=1"]);
    }
}
