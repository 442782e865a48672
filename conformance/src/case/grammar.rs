//! Usage lines such as `write PATH [TEXT]`. One line both checks a step's words and documents them.

use std::str::FromStr;

use nix::sys::signal::Signal;
use sandproof_input::{parse_duration, parse_size, suggest};

use crate::Step;

/// Bounds that keep a case harmless with no sandbox at all.
const LARGEST_COUNT: u64 = 5000;
const LARGEST_SIZE: u64 = 512 << 20;
const LONGEST_SECONDS: u64 = 15;

/// One form that a step can take.
///
/// In `usage`, a word in capitals is a kind of value, `a|b` is a choice, `[x]` is optional, `X...` is any number, and
/// `(STEPS)` is a block. N, SIZE, DURATION, MODE and SIGNAL must parse; a PATH must lie in the world; a LISTENER must be
/// one of the case's. In `says`, `$1` is the first word, `$*` all of them and `$2*` all from the second; a part
/// in square brackets is left out when its word is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Phrase {
    pub(crate) usage: &'static str,
    pub(crate) says: &'static str,
}

impl Phrase {
    pub(crate) fn verb(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or_default()
    }

    /// Every step of the corpus is compared with most phrases at each start, so the cheap test comes first.
    pub(crate) fn has_verb(&self, verb: &str) -> bool {
        self.usage.starts_with(verb) && self.verb() == verb
    }

    /// The phrase among `phrases` that `step` is a correct use of.
    pub(crate) fn of(step: &Step, phrases: impl Iterator<Item = Self> + Clone) -> Result<Self, String> {
        let phrase = phrases.clone().find(|phrase| phrase.has_verb(&step.verb)).ok_or_else(|| {
            format!("unknown verb `{}`: {}", step.verb, suggest(&step.verb, phrases.map(|phrase| phrase.verb())))
        })?;
        phrase.check(step).map_err(|why| format!("{why}; the form is `{}`", phrase.usage))?;
        Ok(phrase)
    }

    /// Each of the step's words with the kind of value that it stands for.
    pub(crate) fn kinds<'a>(&self, step: &'a Step) -> impl Iterator<Item = (&'static str, &'a str)> {
        let rest = self.slots().last().filter(|slot| slot.contains("..."));
        let kinds = self.slots().chain(rest.into_iter().cycle()).map(|slot| slot.trim_matches(['[', ']', '.']));
        kinds.zip(step.words.iter().map(String::as_str))
    }

    /// `says`, about these words.
    pub(crate) fn sentence(&self, words: &[String]) -> String {
        let part = |(index, text)| fill(text, words, index % 2 == 1).unwrap_or_default();
        self.says.split(['[', ']']).enumerate().map(part).collect()
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.usage.split(' ').skip(1).filter(|slot| !slot.contains("(STEPS)"))
    }

    fn check(&self, step: &Step) -> Result<(), String> {
        if step.words.len() < self.slots().filter(|slot| !slot.starts_with('[')).count() {
            return Err(format!("`{}` needs more words", step.verb));
        }
        if self.kinds(step).count() < step.words.len() {
            return Err(format!("`{}` has too many words", step.verb));
        }
        if step.block.is_empty() && self.usage.ends_with(" (STEPS)") {
            return Err(format!("`{}` needs steps in parentheses", step.verb));
        }
        if !step.block.is_empty() && !self.usage.contains("(STEPS)") {
            return Err(format!("`{}` takes no steps in parentheses", step.verb));
        }
        if let Some((kind @ ("by" | "as"), _)) = self.kinds(step).last() {
            return Err(format!("a choice must follow `{kind}`"));
        }
        self.kinds(step).try_for_each(|(kind, word)| check_word(kind, word))
    }
}

/// Replaces each `$` reference. An optional text whose word is missing gives nothing.
fn fill(text: &str, words: &[String], optional: bool) -> Option<String> {
    let mut pieces = text.split('$');
    let mut filled = pieces.next()?.to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let from = piece[..piece.len() - rest.len()].parse().unwrap_or(1_usize) - 1;
        let (rest, count) = rest.strip_prefix('*').map_or((rest, 1), |rest| (rest, usize::MAX));
        if optional && from >= words.len() {
            return None;
        }
        filled += &words.iter().skip(from).take(count).map(String::as_str).collect::<Vec<_>>().join(" ");
        filled += rest;
    }
    Some(filled)
}

fn check_word(kind: &str, word: &str) -> Result<(), String> {
    let at_most = |fits: bool, bound: String| if fits { Ok(()) } else { Err(format!("`{word}` is above {bound}")) };
    match kind {
        "N" => {
            let count: u64 = word.parse().map_err(|_| format!("`{word}` is not a whole number"))?;
            at_most(count <= LARGEST_COUNT, LARGEST_COUNT.to_string())
        }
        "SIZE" => at_most(parse_size(word)? <= LARGEST_SIZE, format!("{}MiB", LARGEST_SIZE >> 20)),
        "DURATION" => at_most(parse_duration(word)?.as_secs() <= LONGEST_SECONDS, format!("{LONGEST_SECONDS}s")),
        "PORT" => word.parse::<u16>().map(drop).map_err(|_| format!("`{word}` is not a port")),
        "MODE" => parse_mode(word).map(drop),
        "SIGNAL" => parse_signal(word).map(drop),
        _ if kind.chars().any(char::is_lowercase) && !kind.split('|').any(|choice| choice == word) => {
            Err(format!("`{word}` is not a choice here"))
        }
        _ => Ok(()),
    }
}

/// Reads a signal's name, with or without `SIG`.
pub(crate) fn parse_signal(name: &str) -> Result<Signal, String> {
    Signal::from_str(&format!("SIG{}", name.trim_start_matches("SIG")))
        .map_err(|_| format!("`{name}` is not a signal such as TERM or KILL"))
}

/// Reads three octal digits. There is no fourth, so that no case leaves a setuid file behind.
pub(crate) fn parse_mode(digits: &str) -> Result<u32, String> {
    let mode = u32::from_str_radix(digits, 8).ok().filter(|_| digits.len() == 3);
    mode.ok_or_else(|| format!("`{digits}` is not a mode such as 644"))
}
