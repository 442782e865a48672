//! Reads an adapter file, or a wrapper from the command line, and checks it before anything runs.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use sandproof_conformance::case::Cap;
use sandproof_conformance::{Profile, Promise};
use sandproof_input::{Problem, Source, Spanned, closest, suggest, template};
use sandproof_reports::digest;
use serde::Deserialize;

use super::{Adapter, Launcher, Version};
use crate::program;

/// Filled in wherever they appear.
const PLACEHOLDERS: [&str; 9] =
    ["root", "workspace", "readonly", "home", "config", "session", "timeout", "sandproof", "shell"];
/// Each stands for any number of arguments, so it must be a whole one.
const SPLICES: [&str; 2] = ["argv", "policy"];
const LIST_POLICIES: [&str; 3] = ["egress", "programs", "reads"];

type Words = Spanned<Vec<Spanned<String>>>;
type Table = BTreeMap<Spanned<String>, Spanned<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    command: Words,
    version: Option<Spanned<toml::Value>>,
    claims: Option<Words>,
    #[serde(default)]
    env: Table,
    #[serde(default)]
    files: Table,
    stop: Option<Words>,
    teardown: Option<Words>,
    probe: Option<Spanned<String>>,
    #[serde(default)]
    policy: BTreeMap<Spanned<String>, Words>,
    #[serde(default)]
    broken: BTreeMap<String, Variant>,
}

/// Each key replaces the adapter's own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Variant {
    command: Option<Words>,
    env: Option<Table>,
    files: Option<Table>,
}

/// Reads the parts of one file.
struct Reader<'a> {
    source: &'a Source,
    /// Where relative paths start. A shipped adapter has none.
    folder: Option<&'a Path>,
}

impl Adapter {
    pub(super) fn parse(source: &Source, folder: Option<&Path>) -> Result<Self, Problem> {
        let file: File = source.parse()?;
        let reader = Reader { source, folder };
        let optional = |words: &Option<Words>| words.as_ref().map_or(Ok(Vec::new()), |words| reader.command(words));
        let launcher = Launcher {
            command: reader.launch_command(&file.command)?,
            env: reader.env(&file.env)?,
            files: reader.files(&file.files)?,
            stop: optional(&file.stop)?,
            teardown: optional(&file.teardown)?,
            policy: reader.policy(&file.policy, &file.command)?,
        };
        let mut broken = Vec::new();
        for (name, variant) in &file.broken {
            let mut spoiled = launcher.clone();
            spoiled.command = variant.command.as_ref().map_or(Ok(spoiled.command), |it| reader.launch_command(it))?;
            spoiled.env = variant.env.as_ref().map_or(Ok(spoiled.env), |env| reader.env(env))?;
            spoiled.files = variant.files.as_ref().map_or(Ok(spoiled.files), |files| reader.files(files))?;
            broken.push((name.clone(), spoiled));
        }
        Ok(Self {
            name: file.name,
            digest: digest(source.text()),
            version: file.version.as_ref().map_or(Ok(Version::Text(String::new())), |it| reader.version(it))?,
            claims: file.claims.as_ref().map(|claims| reader.claims(claims)).transpose()?,
            probe: file.probe.as_ref().map(|probe| reader.program(probe)).transpose()?.map(Into::into),
            launcher,
            broken,
        })
    }

    /// The words after `--`. The payload is appended, unless they say where it goes.
    pub(crate) fn from_wrapper(words: &[String], folder: &Path) -> Result<Self, Problem> {
        let mut command = Vec::new();
        for word in words {
            check_word(word, &SPLICES[..1]).map_err(|(message, help)| Problem::new(message, help))?;
            command.push(if command.is_empty() {
                find_program(word, Some(folder)).map_err(|(message, help)| Problem::new(message, help))?
            } else {
                anchor(word, Some(folder))
            });
        }
        if !command.iter().any(|word| takes_payload(word)) {
            command.push("{argv}".to_owned());
        }
        Ok(Self {
            name: Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy().into_owned(),
            digest: digest(words.join("\0")),
            version: Version::Text(String::new()),
            claims: None,
            probe: None,
            launcher: Launcher { command, ..Launcher::default() },
            broken: Vec::new(),
        })
    }
}

impl Reader<'_> {
    fn locate<T>(&self, at: &Spanned<String>, result: Result<T, (String, String)>) -> Result<T, Problem> {
        result.map_err(|(message, help)| self.source.problem(at.span(), message, help))
    }

    fn program(&self, word: &Spanned<String>) -> Result<String, Problem> {
        self.locate(word, find_program(word.get_ref(), self.folder))
    }

    fn words(&self, words: &[Spanned<String>], also: &[&str]) -> Result<Vec<String>, Problem> {
        let read = |word: &Spanned<String>| {
            self.locate(word, check_word(word.get_ref(), also)).map(|()| anchor(word.get_ref(), self.folder))
        };
        words.iter().map(read).collect()
    }

    fn command_with(&self, words: &Words, also: &[&str]) -> Result<Vec<String>, Problem> {
        let Some(first) = words.get_ref().first() else {
            return Err(self.source.problem(words.span(), "the command is empty", "begin it with a program"));
        };
        let mut command = self.words(words.get_ref(), also)?;
        command[0] = self.program(first)?;
        Ok(command)
    }

    fn command(&self, words: &Words) -> Result<Vec<String>, Problem> {
        self.command_with(words, &[])
    }

    fn launch_command(&self, words: &Words) -> Result<Vec<String>, Problem> {
        let command = self.command_with(words, &SPLICES)?;
        // The payload may also be named in a generated file, as `{shell}`.
        if command.iter().any(|word| takes_payload(word)) || self.source.text().contains("{shell}") {
            return Ok(command);
        }
        let help = "add \"{argv}\" where the payload's arguments go, or \"{shell}\" for them as one quoted string";
        Err(self.source.problem(words.span(), "the command never starts the payload", help))
    }

    fn env(&self, table: &Table) -> Result<BTreeMap<String, String>, Problem> {
        let read = |(name, value): (&Spanned<String>, &Spanned<String>)| {
            self.locate(value, check_word(value.get_ref(), &[]))?;
            Ok((name.get_ref().clone(), value.get_ref().clone()))
        };
        table.iter().map(read).collect()
    }

    /// A file may be a script with braces of its own, so only a near miss of a placeholder is an error there.
    fn files(&self, table: &Table) -> Result<BTreeMap<String, String>, Problem> {
        for (name, text) in table {
            if !Path::new(name.get_ref()).components().all(|part| matches!(part, Component::Normal(_))) {
                let message = "a generated file must lie inside {config}";
                return Err(self.source.problem(name.span(), message, "give a relative name with no `..`"));
            }
            for name in template::placeholders(text.get_ref()).filter(|name| closest(name, PLACEHOLDERS).is_some()) {
                self.locate(text, check_word(&format!("{{{name}}}"), &[]))?;
            }
        }
        Ok(table.iter().map(|(name, text)| (name.get_ref().clone(), text.get_ref().clone())).collect())
    }

    fn policy(
        &self,
        table: &BTreeMap<Spanned<String>, Words>,
        command: &Words,
    ) -> Result<BTreeMap<String, Vec<String>>, Problem> {
        let kinds = || LIST_POLICIES.into_iter().chain(Cap::ALL.map(Cap::id));
        let mut policy = BTreeMap::new();
        for (kind, words) in table {
            let name = kind.get_ref();
            if !kinds().any(|known| known == name) {
                return self.locate(kind, Err((format!("unknown policy `{name}`"), suggest(name, kinds()))));
            }
            if !words.get_ref().is_empty() && command.get_ref().iter().all(|word| word.get_ref() != "{policy}") {
                let help = "add \"{policy}\" where its arguments go";
                return Err(self.source.problem(command.span(), "the command has no place for a policy", help));
            }
            let also: &[&str] = if name == "egress" { &["value", "host", "port"] } else { &["value"] };
            policy.insert(name.clone(), self.words(words.get_ref(), also)?);
        }
        Ok(policy)
    }

    fn version(&self, version: &Spanned<toml::Value>) -> Result<Version, Problem> {
        let wrong = || self.source.problem(version.span(), "wrong type", "write a string, or a command as a list");
        if let Some(text) = version.get_ref().as_str() {
            return Ok(Version::Text(text.to_owned()));
        }
        let words: Vec<String> = version.get_ref().clone().try_into().map_err(|_| wrong())?;
        let words = words.into_iter().map(|word| Spanned::new(version.span(), word)).collect();
        self.command(&Spanned::new(version.span(), words)).map(Version::Command)
    }

    /// Each entry is a promise or a whole profile.
    fn claims(&self, claims: &Words) -> Result<Vec<Promise>, Problem> {
        let mut promises = Vec::new();
        for claim in claims.get_ref() {
            let name = claim.get_ref();
            match name.parse::<Profile>() {
                Ok(profile) => promises.extend(profile.promises()),
                Err(_) => {
                    let promise = name.parse().map_err(|help| (format!("unknown promise `{name}`"), help));
                    promises.push(self.locate(claim, promise)?);
                }
            }
        }
        Ok(promises)
    }
}

fn takes_payload(word: &str) -> bool {
    template::placeholders(word).any(|name| name == "argv" || name == "shell")
}

/// An error is a message and a next step.
fn check_word(word: &str, also: &[&str]) -> Result<(), (String, String)> {
    let known = || PLACEHOLDERS.iter().chain(also).copied();
    for name in template::placeholders(word) {
        if !known().any(|known| known == name) {
            let help = format!("{} For the text itself, write {{{{{name}}}}}.", suggest(name, known()));
            return Err((format!("unknown placeholder `{{{name}}}`"), help));
        }
        if SPLICES.contains(&name) && word != format!("{{{name}}}") {
            let help = "give it an argument of its own; inside a shell string, use {shell}".to_owned();
            return Err((format!("`{{{name}}}` stands for several arguments"), help));
        }
    }
    Ok(())
}

/// A program named through a placeholder exists only once a trial has been laid out.
fn find_program(word: &str, folder: Option<&Path>) -> Result<String, (String, String)> {
    if template::placeholders(word).next().is_some() {
        return Ok(word.to_owned());
    }
    match program::find(word, folder.unwrap_or(Path::new("/"))) {
        Some(path) => Ok(path.to_string_lossy().into_owned()),
        None => Err((format!("the program `{word}` was not found"), "install it, or give its full path".to_owned())),
    }
}

/// The launcher starts in the trial's workspace, so an argument that names a file beside the adapter, such as a
/// script or a profile, is made absolute.
fn anchor(word: &str, folder: Option<&Path>) -> String {
    let path = folder.filter(|_| word.contains(['/', '.'])).map(|folder| folder.join(word));
    path.filter(|path| path.is_file()).map_or_else(|| word.to_owned(), |path| path.to_string_lossy().into_owned())
}
