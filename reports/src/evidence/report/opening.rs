//! What the report says first, and how it explains itself at the end.

use super::document::{Block, Span, code, own, text};
use super::mark;
use crate::evidence::{Acceptance, Evidence, Findings};
use crate::outline::{Tone, count};

pub(super) fn title(evidence: &Evidence) -> String {
    let Evidence { sandbox, from, to, signed, .. } = evidence;
    format!("{} for the sandbox {sandbox}, {from} to {to}", if *signed { "Evidence" } else { "UNSIGNED evidence" })
}

pub(super) fn score(findings: Findings<'_>) -> String {
    let evidence = findings.evidence;
    let [met, not_met, not_measured] =
        [Acceptance::Met, Acceptance::NotMet, Acceptance::NotMeasured].map(|status| findings.lines(status).count());
    let counted = || evidence.runs.iter().filter(|run| run.counted);
    let declared = match evidence.checklist.len() - met - not_met - not_measured {
        0 => String::new(),
        declared => format!(", {declared} declared not applicable"),
    };
    format!(
        "Of {} checklist lines: {met} met, {not_met} not met, {not_measured} not measured{declared}. Of {}: {} failed",
        evidence.checklist.len(),
        count(counted().count(), if findings.scope.is_some() { "production run" } else { "run" }),
        counted().filter(|run| run.failed).count(),
    )
}

pub(super) fn blocks(findings: Findings<'_>) -> Vec<Block> {
    let evidence = findings.evidence;
    let signature = match &evidence.signer {
        Some(key) => vec![
            Span::Own("Ed25519, by the key "),
            Span::Code(key.clone()),
            Span::Own(". This page cannot prove that: check the bundle as the last section says."),
        ],
        None => vec![
            Span::Mark("UNSIGNED", Tone::Doubtful),
            Span::Own(". Nothing shows who made this bundle, or that it is unchanged."),
        ],
    };
    let mut blocks = vec![
        Block::Banner(title(evidence), mark(findings.status()).1, format!("{}.", score(findings))),
        Block::Facts(vec![
            ("Period", text(format!("{} to {}, whole days in UTC", evidence.from, evidence.to))),
            ("Made", [code(&evidence.made), own(" by sandproof "), code(&evidence.harness)].concat()),
            ("Signature", signature),
        ]),
        Block::Paragraph(own(
            "sandproof runs probes and registered tools in a sandbox for AI agents, and watches from outside whether \
             the sandbox keeps its promises. This report sums up its runs, which are named R1, R2 and so on. It can \
             support an audit. It is no audit opinion.",
        )),
    ];
    if !evidence.cautions.is_empty() {
        blocks.extend([Block::Heading("Cautions"), Block::List(evidence.cautions.iter().map(text).collect())]);
    }
    blocks
}

pub(super) fn method(findings: Findings<'_>) -> Vec<Block> {
    let check = if findings.evidence.signed {
        vec![
            Span::Own("Get the public key from its owner, and not with the bundle. Then run "),
            Span::Code("sandproof verify BUNDLE --key PUBLIC.pem".to_owned()),
            Span::Own(", which names every changed, missing or added file. cosign and OpenSSL can check it too: "),
            Span::Code(crate::evidence::ENVELOPE.to_owned()),
            Span::Own(" is an in-toto statement in a DSSE envelope."),
        ]
    } else {
        own("This bundle is UNSIGNED, so it cannot be verified. Ask its maker for a signed one.")
    };
    let rules = [
        "Not met: at least one run of the period showed a failure. A later pass does not undo it, and neither does a \
         waiver.",
        "Met: no run showed a failure, and at least one whole run measured the requirement in full, with the adapter \
         file that was last in use on its operating system.",
        "Not measured: neither of those. A run that is filtered, interrupted, one shard, without a sandbox or at odds \
         with its own results meets nothing. Nor does an error, a skip or an accepted gap.",
        "A signature shows who made the bundle and that it is unchanged. It does not show that the records are true, \
         or that no run was withheld. Compare the list of runs with the history of the CI service.",
        "The probes use ordinary system calls. They do not look for kernel exploits, prompt injection or the misuse \
         of access that was granted.",
    ];
    let of_scope = findings.scope.map(|_| {
        "The scope is the company's word, and is scope.toml in the bundle. Only runs of production bear on the \
         checklist. A run that names no branch is one, and so is a failed run of a commit that production also ran. \
         A line that is declared not applicable is never met, and a failure still makes it not met. runs.csv lists \
         every run, for sampling."
    });
    vec![
        Block::Heading("How to read and check this report"),
        Block::List(rules.into_iter().chain(of_scope).map(own).collect()),
        Block::Paragraph(check),
    ]
}
