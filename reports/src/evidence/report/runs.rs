//! Every run with its setup, the gaps between runs, and the records that were left out.

use std::time::Duration;

use super::checklist::some_runs;
use super::document::{Block, Span, code, codes, own, stack, table_or, text};
use crate::Provenance;
use crate::evidence::{Findings, Gaps, LeftOut, Omission, Role, Run};
use crate::outline::{Tone, count};

type Facts = Vec<(&'static str, Vec<Span>)>;

pub(super) fn blocks(Findings { evidence, scope }: Findings<'_>) -> Vec<Block> {
    // Hundreds of runs share a few setups.
    let mut setups: Vec<(Facts, Vec<usize>)> = Vec::new();
    let mut rows = Vec::new();
    for run in &evidence.runs {
        let facts = setup(run);
        let index = setups.iter().position(|(known, _)| *known == facts).unwrap_or(setups.len());
        setups.extend((index == setups.len()).then_some((facts, Vec::new())));
        setups[index].1.push(run.number);
        rows.push(row(run, index + 1, scope.map(|scope| scope.roles[run.number - 1])));
    }
    let setups = setups.into_iter().enumerate().flat_map(|(index, (facts, runs))| {
        [Block::Subheading(text(format!("S{}, of {}", index + 1, some_runs(&runs)))), Block::Facts(facts)]
    });
    let left_out = evidence.left_out.iter().map(left_out).collect();
    let mut blocks = gaps(&evidence.gaps);
    blocks.extend([
        Block::Heading("Records that were given and left out"),
        table_or("None.", "left-out", &["Why", "Run", "Verdict", "Digest of the record"], left_out),
        Block::Heading("Runs"),
        Block::Table("runs", &["Run", "Started (UTC)", "Verdict", "Setup", "Origin and record"], rows),
        Block::Heading("Setups"),
    ]);
    blocks.extend(setups);
    blocks
}

fn row(run: &Run, setup: usize, role: Option<Role>) -> Vec<Vec<Span>> {
    let Provenance { commit, dirty, branch, event, ci_run, .. } = &run.provenance;
    let uncounted = match role {
        Some(Role::Change) => ": it is of a proposed change",
        Some(Role::OtherEvent) => ": the scope does not list its event",
        _ => ": it is of another sandbox",
    };
    let state = match dirty {
        Some(false) => "",
        Some(true) => " with uncommitted changes",
        None => " (not checked for changes)",
    };
    let soak = run.soak.as_ref().map(|soak| {
        let (time, held, target) = (length(soak.duration_ms / 1000), soak.held_concurrency, soak.target_concurrency);
        text(format!("Soak of {time}, with {held:.1} of {target} calls at once"))
    });
    let origin = [
        Some(commit.as_ref().map_or(own("No commit recorded"), |id| [own("Commit "), code(id), own(state)].concat())),
        role.map(|_| codes([branch, event].into_iter().flatten().map(String::as_str))),
        Some(ci_run.clone().map_or(own("No CI run recorded"), |address| vec![Span::Address(address)])),
        Some(code(&run.file)),
        (!run.filters.is_empty()).then(|| [own("Filters: "), codes(run.filters.iter().map(String::as_str))].concat()),
        soak,
        (!run.counted).then(|| [vec![Span::Mark("Not counted", Tone::Doubtful)], own(uncounted)].concat()),
    ];
    let shortcoming = |why| [vec![Span::Mark("Meets nothing", Tone::Doubtful)], own(": "), text(why)].concat();
    vec![
        text(format!("R{}", run.number)),
        stack([code(&run.started), text(format!("{}, {}", run.command, length(run.duration_ms.div_ceil(1000))))]),
        verdict(run.verdict, &run.results),
        text(format!("S{setup}")),
        stack(origin.into_iter().flatten().chain(run.shortcomings.iter().map(shortcoming))),
    ]
}

fn verdict(word: &'static str, results: &str) -> Vec<Span> {
    let tone = match word {
        "PASSED" => Tone::Good,
        "FAILED" => Tone::Bad,
        _ => Tone::Doubtful,
    };
    stack([vec![Span::Mark(word, tone)], text(results)])
}

fn setup(run: &Run) -> Facts {
    let Run { host, sandbox, corpus, provenance, .. } = run;
    let or_none = |value: &Option<String>| value.as_ref().map_or(own("none recorded"), code);
    let account = provenance.account.as_ref().map(|account| format!(", uid {}", account.uid)).unwrap_or_default();
    let user = format!("{}{account}", if host.root { "root" } else { "not root" });
    let params = sandbox.params.iter().map(|(name, value)| code(format!("{name}={value}")));
    let notes = params.chain(sandbox.notes.iter().map(text));
    vec![
        ("Sandbox", stack([text(format!("{} {}", sandbox.name, sandbox.version).trim_end())].into_iter().chain(notes))),
        ("Host", text(format!("{} {} {}, {}, {user}", host.os, host.kernel, host.arch, count(host.cores, "core")))),
        ("sandproof", text(&run.harness)),
        (
            "Corpus",
            [text(format!("{}, {}", corpus.version, count(corpus.cases, "case"))), own(", "), code(&corpus.digest)]
                .concat(),
        ),
        ("Profile", or_none(&provenance.profile)),
        ("Adapter", or_none(&provenance.adapter_digest)),
        ("Registry", or_none(&provenance.registry_digest)),
        ("Known failures", or_none(&provenance.known_failures_digest)),
    ]
}

fn gaps(gaps: &Gaps) -> Vec<Block> {
    let (longest, allowed) = (length(gaps.longest_s), length(gaps.allowed_s));
    let sentence = format!(
        "The longest stretch of the period with no whole run of the sandbox is {longest}. Those over {allowed} follow."
    );
    let rows = gaps.longer.iter().map(|gap| vec![code(&gap.from), code(&gap.to), text(length(gap.seconds))]).collect();
    vec![
        Block::Heading("Gaps between runs"),
        Block::Paragraph(text(sentence)),
        table_or("None.", "gaps", &["From", "To", "Length"], rows),
    ]
}

fn left_out(record: &LeftOut) -> Vec<Vec<Span>> {
    let why = match record.why {
        Omission::OutsideThePeriod => "It started outside the period.",
        Omission::Duplicate => "It is a copy of a run that is listed.",
    };
    let run = stack([code(&record.started), text(format!("{} of {}", record.command, record.sandbox))]);
    vec![own(why), run, verdict(record.verdict, &record.results), code(&record.digest)]
}

/// "2d 3h 4m". A month or a year would be of no exact length.
pub fn length(seconds: u64) -> String {
    const DAY: u64 = 24 * 60 * 60;
    let rest = humantime::format_duration(Duration::from_secs(seconds % DAY));
    match (seconds / DAY, seconds % DAY) {
        (0, _) => rest.to_string(),
        (days, 0) => format!("{days}d"),
        (days, _) => format!("{days}d {rest}"),
    }
}
