//! What the report says first, and how it explains itself at the end.

use super::document::{Block, Span, code, own, text};
use super::mark;
use crate::evidence::{Acceptance, Evidence};
use crate::outline::{Tone, count};

pub(super) fn title(evidence: &Evidence) -> String {
    let Evidence { sandbox, from, to, signed, .. } = evidence;
    format!("{} for the sandbox {sandbox}, {from} to {to}", if *signed { "Evidence" } else { "UNSIGNED evidence" })
}

pub(super) fn score(evidence: &Evidence) -> String {
    let [met, not_met, not_measured] =
        [Acceptance::Met, Acceptance::NotMet, Acceptance::NotMeasured].map(|status| evidence.lines(status).count());
    let counted = || evidence.runs.iter().filter(|run| run.counted);
    format!(
        "Of {} checklist lines: {met} met, {not_met} not met, {not_measured} not measured. Of {}: {} failed",
        evidence.checklist.len(),
        count(counted().count(), "run"),
        counted().filter(|run| run.failed).count(),
    )
}

pub(super) fn blocks(evidence: &Evidence) -> Vec<Block> {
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
        Block::Banner(title(evidence), mark(evidence.status()).1, format!("{}.", score(evidence))),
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

pub(super) fn method(evidence: &Evidence) -> Vec<Block> {
    let check = if evidence.signed {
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
    vec![
        Block::Heading("How to read and check this report"),
        Block::List(rules.into_iter().map(own).collect()),
        Block::Paragraph(check),
    ]
}
