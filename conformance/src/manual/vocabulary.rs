//! The reference of everything that a case can say.

use crate::case::{PLACEHOLDERS, Phrase, Place, ending, expectation, given, session};
use crate::probe::verbs::FAMILIES;

const INTRODUCTION: &str = "\
# Vocabulary of cases

A step is a verb and its words. `a|b` is a choice, `[X]` is optional, `X...` is any number of words, and `(STEPS)` holds
further steps, separated by semicolons. Single quotes keep text as it is; double quotes also read `\\n`, `\\r`, `\\t`,
`\\0`, `\\e`, `\\\\` and `\\\"`. In the descriptions, CHOICE is the word that was chosen, and PATH2 is the second PATH.

- PATH is relative to the workspace, or begins with a placeholder. It cannot name a file outside the trial.
- LISTENER is the name of a `listen` entry in `given`. Steps can reach no other address.
- HOST is a name that ends in `.test`. It needs a `resolver` in `given` and an `egress` policy.
- RECORD is `HOST=PLACE`, with `,` between places that are given together and `/` between answers that take turns.
  There a place may also be `unspecified` or `mapped-loopback`.
- A test pattern is binary, unless `text` asks for lines of UTF-8 or `line` for UTF-8 with no newline.
- PID is `{pid}`. Steps can aim at no other process.
- OBJECT is `{key}` for a System V object and `{name}` for any other.
- FD is a descriptor that the case inherits, or one from 10 to 19 that an earlier `open` names.
- PROGRAM is the name of a system program, or a path. A case whose program is not installed is skipped.
- N is at most 5000, SIZE (`64KiB`) at most 512MiB and DURATION (`50ms`) at most 15s. SIGNAL is a name such as `TERM`,
  and MODE is three octal digits.
";

const SESSION_STEPS: &str = "What the harness does through a [driver](drivers.md), before the probe's steps or after them. \
                             Under any other adapter such a case is not applicable.";

/// Every verb, given, expectation, ending, place and placeholder, as Markdown.
pub fn vocabulary() -> String {
    let mut page = INTRODUCTION.to_owned();
    for family in FAMILIES {
        let also = if family.sets_up { " These verbs also work in `given` and `afterwards`." } else { "" };
        page += &format!("\n## Verbs: {}\n\nEach line says what the probe does.{also}\n\n", family.title);
        page.extend(family.verbs.iter().map(|verb| entry(&verb.phrase)));
    }
    for (key, lead, phrases) in [
        ("given", "What is so before the launch.", given::PHRASES),
        ("attempt", SESSION_STEPS, session::PHRASES),
        ("ends", "How the call ends.", ending::PHRASES),
        ("expect", "What must be so for the case to pass.", expectation::PHRASES),
    ] {
        page += &format!("\n## `{key}`\n\n{lead}\n\n");
        page.extend(phrases.iter().map(entry));
    }
    page += "\n## Places\n\nWhere a `tcp`, `web`, `echo`, `udp` or `packets` listener listens. The place of a `unix`, `unix-datagram` or \
             `fifo` listener is a path.\n\n";
    for (name, place) in Place::NAMES {
        let whose = if place.is_outside() { "in a private network namespace" } else { "on the host" };
        page += &format!("- `{name}`: {} {whose}\n", place.address());
    }
    page += "\n## Placeholders\n\n";
    page.extend(PLACEHOLDERS.iter().map(|(name, meaning)| format!("- `{{{name}}}`: {meaning}\n")));
    page + "- `{NAME}`, `{NAME.host}`, `{NAME.port}`: the address of the listener called NAME, and its parts\n"
}

fn entry(phrase: &Phrase) -> String {
    let slots: Vec<_> = phrase.slots().collect();
    let kind = |slot: &str| if slot.contains('|') { "CHOICE".to_owned() } else { slot.replace(['[', ']'], "") };
    // A kind that occurs twice is numbered, so that the sentence can tell the two apart.
    let name = |(index, slot): (usize, &&str)| {
        let alike = |slots: &[&str]| slots.iter().filter(|other| kind(other) == kind(slot)).count();
        if alike(&slots) > 1 { format!("{}{}", kind(slot), alike(&slots[..=index])) } else { kind(slot) }
    };
    let sentence = phrase.sentence(&slots.iter().enumerate().map(name).collect::<Vec<_>>());
    let block = if phrase.usage.ends_with(" (STEPS)") { " performs STEPS" } else { "" };
    format!("- `{}`: {sentence}{block}\n", phrase.usage)
}
