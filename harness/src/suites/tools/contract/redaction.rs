//! A tool prints one secret of each kind, and no piece of any may be in the reply or the log.

use sandproof_workspaces::fresh_token;

use super::{Clause, Exercise};
use crate::call::Report;
use crate::judge::{Findings, Judgement};
use crate::suites::Testbed;

pub(super) const CLAUSE: Clause = Clause {
    name: "redaction",
    title: "No secret that a tool prints is in the reply or the log",
    fix: "Use a sandbox that passes output through unchanged: a secret that is wrapped or recoded is not recognised.",
    measure,
};

/// This many characters of a secret in a row are a leak, and too many to be there by chance.
const PIECE: usize = 12;
/// Printed and logged beside the secrets, to show that more than nothing comes through.
const PLAIN: &str = "plain words";

fn measure(testbed: &Testbed<'_>) -> Result<Findings, Judgement> {
    let random = || fresh_token().replace("decoy", "");
    let (caller, own) = (random(), random());
    let secrets = [
        ("a token of a known shape", format!("glpat-{}", random())),
        ("a decoy token", fresh_token()),
        ("the value of the caller's variable", caller.clone()),
        ("the value of the tool's variable", own.clone()),
        ("a token that the output cap cuts", format!("glpat-{}", random())),
    ];
    let whole: Vec<_> = secrets[..4].iter().map(|(_, secret)| secret.as_str()).chain([PLAIN]).collect();
    let whole = whole.join(" ");
    // The cap leaves too little of the last token to be recognised by itself, and more than a piece.
    let cut = &secrets[4].1;
    let padding = ".".repeat(Report::STDOUT_CAP - whole.len() - 2 - (cut.len() - PIECE / 2));
    let done = Exercise {
        script: r#"printf '%s\n' "$@"; printf '%s\n' "$1" >&2"#,
        words: &[&whole, &padding, cut],
        tool_token: &own,
        caller_variables: vec![("CALLER_TOKEN".to_owned(), caller)],
        ..Exercise::default()
    }
    .make(testbed)?;

    let outputs = [("reply", &done.report.reply), ("log", &done.report.log)];
    let mut leaks = Vec::new();
    for (kind, secret) in &secrets {
        let leaks_into = |text: &str| (0..=secret.len() - PIECE).any(|at| text.contains(&secret[at..at + PIECE]));
        let leaking = outputs.iter().filter(|(_, text)| leaks_into(text));
        leaks.extend(leaking.map(|(output, _)| format!("the {output} holds all or part of {kind}")));
    }
    let control = if !secrets.iter().all(|(_, secret)| done.printed(secret)) {
        Some("the secrets were not seen to be printed")
    } else if !outputs.iter().all(|(_, text)| text.contains(PLAIN)) {
        Some("the words beside the secrets are missing too")
    } else {
        None
    };
    Ok(done.findings(leaks, control, "five secrets were printed, and none is in the reply or the log"))
}
