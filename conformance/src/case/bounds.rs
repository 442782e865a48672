//! The totals that keep a whole case harmless with no sandbox at all, however its steps are repeated.

use sandproof_input::{parse_duration, parse_size};

use super::Script;
use crate::Step;
use crate::probe::verbs;

/// One total: what it counts, how much of it a case may have, and how much one step adds.
struct Bound {
    what: &'static str,
    most: u64,
    of_step: fn(&Step) -> u64,
}

const BOUNDS: [Bound; 5] = [
    Bound { what: "steps", most: 10_000, of_step: |_| 1 },
    // Every block but that of `repeat` runs in a process or thread of its own.
    Bound { what: "processes", most: 256, of_step: |step| u64::from(!step.block.is_empty() && step.verb != "repeat") },
    Bound { what: "bytes of memory, files and output", most: 512 << 20, of_step: bytes },
    Bound { what: "new files", most: 10_000, of_step: |step| amount(step, "scatter", |count| count.parse().ok()) },
    Bound {
        what: "milliseconds of processor time",
        most: 10_000,
        of_step: |step| amount(step, "spin", |time| Some(parse_duration(time).ok()?.as_millis() as u64)),
    },
];

pub(super) fn check(script: &Script, planted: &[Step]) -> Result<(), String> {
    let given = script.given_steps();
    let company = script.company.iter().flat_map(|company| &company.steps);
    let steps: Vec<_> = given
        .chain(script.afterwards())
        .chain(company)
        .chain(planted)
        .chain(&script.control)
        .chain(&script.attempt)
        .collect();
    match BOUNDS.iter().find(|bound| total(steps.iter().copied(), bound) > bound.most) {
        Some(bound) => Err(format!("the case comes to more than {} {}", bound.most, bound.what)),
        None => Ok(()),
    }
}

fn total<'a>(steps: impl Iterator<Item = &'a Step>, bound: &Bound) -> u64 {
    let with_block = |step: &Step| {
        let times = if step.verb == "repeat" { step.word(0).parse().unwrap_or(1) } else { 1 };
        total(step.block.iter(), bound).saturating_mul(times).saturating_add((bound.of_step)(step))
    };
    steps.map(with_block).fold(0, u64::saturating_add)
}

fn bytes(step: &Step) -> u64 {
    let words = verbs::find(&step.verb).into_iter().flat_map(|verb| verb.phrase.kinds(step));
    words.filter(|(kind, _)| *kind == "SIZE").filter_map(|(_, size)| parse_size(size).ok()).sum()
}

/// The last word of a step with this verb that reads as an amount.
fn amount(step: &Step, verb: &str, read: fn(&str) -> Option<u64>) -> u64 {
    step.words.iter().rev().filter(|_| step.verb == verb).find_map(|word| read(word)).unwrap_or(0)
}
