//! Checks the values of an adapter file before anything runs, and points at the place of each mistake.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use sandproof_conformance::Promise;
use sandproof_input::{Problem, Source, Spanned, closest, suggest, template};

use super::text::claimed_by;
use super::word::{JSON_PREFIX, PLACEHOLDERS, POLICY_PREFIX, SPLICES, anchor, check_word, find_program, uses};
use super::{PolicyText, Version, params, policy_kinds};

pub(super) type Words = Spanned<Vec<Spanned<String>>>;
pub(super) type Table = BTreeMap<Spanned<String>, Spanned<String>>;

/// Reads the parts of one file.
pub(super) struct Reader<'a> {
    pub(super) source: &'a Source,
    /// Where relative paths start. A shipped adapter has none.
    pub(super) folder: Option<&'a Path>,
    /// The placeholders that this file declares: its parameters and its policy texts.
    pub(super) declared: Vec<String>,
}

impl Reader<'_> {
    pub(super) fn locate<T>(&self, at: &Spanned<String>, result: Result<T, (String, String)>) -> Result<T, Problem> {
        result.map_err(|(message, help)| self.source.problem(at.span(), message, help))
    }

    pub(super) fn program(&self, word: &Spanned<String>) -> Result<String, Problem> {
        self.locate(word, find_program(word.get_ref(), self.folder)).map_err(Problem::of_missing_program)
    }

    pub(super) fn check(&self, word: &str, also: &[&str]) -> Result<(), (String, String)> {
        check_word(word, &self.declared.iter().map(String::as_str).chain(also.iter().copied()).collect::<Vec<_>>())
    }

    /// A value that is accepted and goes nowhere would have the run test something other than the user thinks.
    pub(super) fn check_used(&self, name: &Spanned<String>, prefix: &str, what: &str) -> Result<(), Problem> {
        let placeholder = format!("{prefix}{}", name.get_ref());
        let mut lines = self.source.text().lines().filter(|line| !line.trim_start().starts_with('#'));
        if lines.any(|line| uses(line, &placeholder)) {
            return Ok(());
        }
        self.locate(name, Err((format!("this {what} is never used"), format!("put {{{placeholder}}} where it goes"))))
    }

    /// The parameter that is the whole of `word`, if one is.
    pub(super) fn param_of(&self, word: &Spanned<String>) -> Result<Option<String>, Problem> {
        self.locate(word, self.check(word.get_ref(), &[]))?;
        let name = word.get_ref().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        Ok(name.and_then(|name| name.strip_prefix(params::PREFIX)).map(str::to_owned))
    }

    fn words(&self, words: &[Spanned<String>], also: &[&str]) -> Result<Vec<String>, Problem> {
        let read = |word: &Spanned<String>| {
            self.locate(word, self.check(word.get_ref(), also)).map(|()| anchor(word.get_ref(), self.folder))
        };
        words.iter().map(read).collect()
    }

    pub(super) fn command_with(&self, words: &Words, also: &[&str]) -> Result<Vec<String>, Problem> {
        let Some(first) = words.get_ref().first() else {
            return Err(self.source.problem(words.span(), "the command is empty", "begin it with a program"));
        };
        let mut command = self.words(words.get_ref(), also)?;
        if template::placeholders(first.get_ref()).any(|name| name.starts_with(params::PREFIX)) {
            let help = "begin the command with \"env\"";
            return Err(self.source.problem(first.span(), "the program cannot be a parameter", help));
        }
        command[0] = self.program(first)?;
        Ok(command)
    }

    pub(super) fn command(&self, words: &Words) -> Result<Vec<String>, Problem> {
        self.command_with(words, &[])
    }

    pub(super) fn launch_command(&self, words: &Words) -> Result<Vec<String>, Problem> {
        self.command_with(words, &SPLICES)
    }

    pub(super) fn env(&self, table: &Table) -> Result<BTreeMap<String, String>, Problem> {
        let read = |(name, value): (&Spanned<String>, &Spanned<String>)| {
            self.locate(value, self.check(value.get_ref(), &[]))?;
            Ok((name.get_ref().clone(), value.get_ref().clone()))
        };
        table.iter().map(read).collect()
    }

    /// A file may be a script with braces of its own, so only a near miss of a placeholder is an error there.
    pub(super) fn files(&self, table: &Table) -> Result<BTreeMap<String, String>, Problem> {
        for (name, text) in table {
            if !Path::new(name.get_ref()).components().all(|part| matches!(part, Component::Normal(_))) {
                let message = "a generated file must lie inside {config}";
                return Err(self.source.problem(name.span(), message, "give a relative name with no `..`"));
            }
            let is_meant = |name: &&str| {
                closest(name, PLACEHOLDERS).is_some()
                    || [JSON_PREFIX, POLICY_PREFIX, params::PREFIX].iter().any(|prefix| name.starts_with(prefix))
            };
            for name in template::placeholders(text.get_ref()).filter(is_meant) {
                self.locate(text, self.check(&format!("{{{name}}}"), &[]))?;
            }
        }
        Ok(table.iter().map(|(name, text)| (name.get_ref().clone(), text.get_ref().clone())).collect())
    }

    pub(super) fn policy(
        &self,
        table: &BTreeMap<Spanned<String>, Words>,
        command: &Words,
    ) -> Result<BTreeMap<String, Vec<String>>, Problem> {
        let mut policy = BTreeMap::new();
        for (kind, words) in table {
            let also = self.fragment_placeholders(kind)?;
            if !words.get_ref().is_empty() && command.get_ref().iter().all(|word| word.get_ref() != "{policy}") {
                let help = "add \"{policy}\" where its arguments go";
                return Err(self.source.problem(command.span(), "the command has no place for a policy", help));
            }
            policy.insert(kind.get_ref().clone(), self.words(words.get_ref(), also)?);
        }
        Ok(policy)
    }

    pub(super) fn policy_text(
        &self,
        table: &BTreeMap<Spanned<String>, PolicyText>,
    ) -> Result<BTreeMap<String, PolicyText>, Problem> {
        let read = |(kind, text): (&Spanned<String>, &PolicyText)| {
            self.locate(kind, self.check(&text.each, self.fragment_placeholders(kind)?))?;
            self.check_used(kind, POLICY_PREFIX, "policy text")?;
            Ok((kind.get_ref().clone(), text.clone()))
        };
        table.iter().map(read).collect()
    }

    /// The further placeholders that a fragment for this kind of policy may use.
    fn fragment_placeholders(&self, kind: &Spanned<String>) -> Result<&'static [&'static str], Problem> {
        match kind.get_ref().as_str() {
            "egress" => Ok(&["value", "host", "port"]),
            name if policy_kinds().any(|known| known == name) => Ok(&["value"]),
            name => self.locate(kind, Err((format!("unknown policy `{name}`"), suggest(name, policy_kinds())))),
        }
    }

    pub(super) fn version(&self, version: &Spanned<toml::Value>) -> Result<Version, Problem> {
        let wrong = || self.source.problem(version.span(), "wrong type", "write a string, or a command as a list");
        if let Some(text) = version.get_ref().as_str() {
            return Ok(Version::Text(text.to_owned()));
        }
        let words: Vec<String> = version.get_ref().clone().try_into().map_err(|_| wrong())?;
        let words = words.into_iter().map(|word| Spanned::new(version.span(), word)).collect();
        self.command(&Spanned::new(version.span(), words)).map(Version::Command)
    }

    pub(super) fn claims(&self, claims: &Words) -> Result<Vec<Promise>, Problem> {
        let mut promises = Vec::new();
        for claim in claims.get_ref() {
            let name = claim.get_ref();
            promises.extend(
                self.locate(claim, claimed_by(name).map_err(|help| (format!("unknown promise `{name}`"), help)))?,
            );
        }
        Ok(promises)
    }
}
