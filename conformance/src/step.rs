//! The syntax of a step: a verb, its words, and for some verbs further steps in parentheses.
//!
//! `fork (setsid; linger)` is one step that holds two. Single quotes keep text as it is; double quotes also read
//! `\n`, `\r`, `\t`, `\0`, `\e`, `\\` and `\"`.

use std::fmt;
use std::iter::Peekable;
use std::str::Chars;

use sandproof_input::template;
use serde::{Deserialize, Serialize};

const DEEPEST: usize = 16;
const ESCAPES: [(char, char); 7] =
    [('n', '\n'), ('r', '\r'), ('t', '\t'), ('0', '\0'), ('e', '\x1b'), ('\\', '\\'), ('"', '"')];

/// One thing for the probe to do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// Its number within a plan, by which receipts refer to it.
    pub id: u32,
    pub verb: String,
    pub words: Vec<String>,
    pub block: Vec<Step>,
}

impl Step {
    pub fn new<W: Into<String>>(verb: &str, words: impl IntoIterator<Item = W>) -> Self {
        Self { verb: verb.to_owned(), words: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Reads one or more steps, separated by semicolons. It does not check that the verbs exist.
    pub fn parse(text: &str) -> Result<Vec<Self>, String> {
        parse_block(&mut text.chars().peekable(), 0)
    }

    /// The given steps and all that they hold, each before its own block.
    pub fn flatten(steps: &[Self]) -> Vec<&Self> {
        steps.iter().flat_map(|step| [step].into_iter().chain(Self::flatten(&step.block))).collect()
    }

    /// The same step with its placeholders filled in.
    pub fn expand(&self, value: &dyn Fn(&str) -> Option<String>) -> Self {
        Self {
            id: self.id,
            verb: self.verb.clone(),
            words: self.words.iter().map(|word| template::expand(word, value)).collect(),
            block: self.block.iter().map(|step| step.expand(value)).collect(),
        }
    }

    /// The word at `index`, or the empty string for an optional word that was left out.
    pub fn word(&self, index: usize) -> &str {
        self.words.get(index).map_or("", String::as_str)
    }
}

type Input<'a> = Peekable<Chars<'a>>;

fn parse_block(input: &mut Input<'_>, depth: usize) -> Result<Vec<Step>, String> {
    if depth > DEEPEST {
        return Err(format!("steps are nested more than {DEEPEST} deep"));
    }
    let mut steps = Vec::new();
    loop {
        steps.push(parse_step(input, depth)?);
        skip_space(input);
        match input.next() {
            Some(';') => {}
            Some(')') if depth > 0 => return Ok(steps),
            None if depth == 0 => return Ok(steps),
            None => return Err("a `(` is never closed".to_owned()),
            Some(')') => return Err("a `)` closes nothing".to_owned()),
            Some(_) => return Err("a `;` must follow the `)`".to_owned()),
        }
    }
}

fn parse_step(input: &mut Input<'_>, depth: usize) -> Result<Step, String> {
    let mut words = Vec::new();
    skip_space(input);
    while input.peek().is_some_and(|c| !ends_word(*c)) {
        words.push(parse_word(input)?);
        skip_space(input);
    }
    if words.is_empty() {
        return Err("a step needs a verb".to_owned());
    }
    let block = if input.next_if_eq(&'(').is_some() { parse_block(input, depth + 1)? } else { Vec::new() };
    Ok(Step { id: 0, verb: words.remove(0), words, block })
}

fn parse_word(input: &mut Input<'_>) -> Result<String, String> {
    let mut word = String::new();
    while let Some(first) = input.next_if(|c| !ends_word(*c)) {
        if first != '\'' && first != '"' {
            word.push(first);
            continue;
        }
        loop {
            match input.next().ok_or_else(|| format!("a {first} is never closed"))? {
                c if c == first => break,
                '\\' if first == '"' => {
                    let letter = input.next().unwrap_or(' ');
                    let escape = ESCAPES.iter().find(|(known, _)| *known == letter);
                    word.push(escape.ok_or_else(|| format!("`\\{letter}` is not an escape"))?.1);
                }
                c => word.push(c),
            }
        }
    }
    Ok(word)
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || "();".contains(c)
}

fn skip_space(input: &mut Input<'_>) {
    while input.next_if(|c| c.is_whitespace()).is_some() {}
}

/// A word as it would be written in a step.
pub(crate) fn quote(word: &str) -> String {
    let has_control = word.chars().any(char::is_control);
    if !word.is_empty() && !has_control && !word.contains(|c| ends_word(c) || c == '\'' || c == '"') {
        return word.to_owned();
    }
    if !has_control && !word.contains('\'') {
        return format!("'{word}'");
    }
    let escape = |c| ESCAPES.iter().find(|(_, raw)| *raw == c).map_or(c.to_string(), |(e, _)| format!("\\{e}"));
    format!("\"{}\"", word.chars().map(escape).collect::<String>())
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote(&self.verb))?;
        for word in &self.words {
            write!(f, " {}", quote(word))?;
        }
        if !self.block.is_empty() {
            write!(f, " ({})", self.block.iter().map(Self::to_string).collect::<Vec<_>>().join("; "))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_nest_and_quotes_keep_words_whole() {
        let steps = Step::parse(r#"fork (setsid; write 'a (b);' "x\n" ''); wait"#).unwrap();
        assert_eq!(steps.len(), 2);
        assert_eq!(steps[0].block[1].words, ["a (b);", "x\n", ""]);
    }

    #[test]
    fn a_step_is_shown_as_text_that_reads_back_the_same() {
        let step = &Step::parse(r#"run sh -c "echo 'a\\b' \"c\"\n" '' (repeat 2 (linger))"#).unwrap()[0];
        assert_eq!(&Step::parse(&step.to_string()).unwrap()[0], step);
    }

    #[test]
    fn malformed_steps_are_refused() {
        for text in ["", "fork (", "fork ()", "a)", "a 'b", "a (b) c", "a;", r#"a "\q""#, &"a (".repeat(99)] {
            assert!(Step::parse(text).is_err(), "{text}");
        }
    }
}
