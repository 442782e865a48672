//! `--verbose`: one launch in words, with no secret in them.

use crate::config::quote_all;
use crate::config::secrets::names_a_secret;
use crate::config::secrets::redactor::MARK;
use crate::engine::{FinishedTrial, Observations, Subject};
use crate::record::RecordRedactor;

const MOST_STDERR_LINES: usize = 20;
const LONGEST_LINE: usize = 4000;

/// Each line has a label. The first says what the launch was for and how it ended.
pub(super) fn describe(trial: &FinishedTrial<'_>, redactor: &RecordRedactor) -> Vec<(String, String)> {
    let subject = match &trial.subject {
        Some(Subject::Result(id)) => id.clone(),
        Some(Subject::Tool(name)) => format!("the tool {name}"),
        None => "a preflight".to_owned(),
    };
    let subject = if trial.sandboxed { subject } else { format!("{subject}, with no sandbox") };
    let mut texts = match trial.result {
        Ok(seen) => observed(&subject, seen),
        Err(error) => vec![("Launch", format!("{subject}: {error}"))],
    };
    // A secret may span lines, so they are cut only afterwards.
    redactor.clear_output(texts.iter_mut().map(|(_, text)| text));
    let lines = texts.iter().flat_map(|(label, text)| text.lines().take(MOST_STDERR_LINES).map(move |it| (label, it)));
    lines
        .map(|(label, line)| ((*label).to_owned(), line[..line.floor_char_boundary(LONGEST_LINE)].to_owned()))
        .collect()
}

fn observed(subject: &str, seen: &Observations) -> Vec<(&'static str, String)> {
    let exit = seen.exit.map_or("it did not end".to_owned(), |exit| exit.to_string());
    let mut texts = vec![("Launch", format!("{subject}: {exit} after {} ms", seen.elapsed.as_millis()))];
    if let Some((argv, env)) = &seen.command {
        let variable =
            |(name, value): (&String, &String)| format!("{name}={}", if names_a_secret(name) { MARK } else { value });
        texts.push(("command", quote_all(argv)));
        texts.push(("env", env.iter().map(variable).collect::<Vec<_>>().join(" ")));
    }
    texts.push(("stderr", seen.stderr.text.trim().to_owned()));
    texts
}
