//! Reads an adapter file, or a wrapper from the command line, and checks it before anything runs.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use sandproof_conformance::case::Cap;
use sandproof_conformance::{Profile, Promise};
use sandproof_input::{Problem, Source, Spanned, closest, suggest, template};
use sandproof_reports::digest;
use schemars::JsonSchema;
use serde::Deserialize;

use super::command::{JSON_PREFIX, POLICY_PREFIX};
use super::params::{self, Param};
use super::{Adapter, Launcher, PolicyText, Version, guest};
use crate::program;
use crate::stand_in;

/// Filled in wherever they appear.
const PLACEHOLDERS: [&str; 12] = [
    "root",
    "workspace",
    "readonly",
    "home",
    "config",
    "scratch",
    "session",
    "timeout",
    "sandproof",
    "shell",
    "caller.uid",
    "caller.gid",
];
/// Each stands for any number of arguments, so it must be a whole one.
const SPLICES: [&str; 2] = ["argv", "policy"];
const LIST_POLICIES: [&str; 3] = ["egress", "programs", "reads"];

pub(super) type Words = Spanned<Vec<Spanned<String>>>;
type Table = BTreeMap<Spanned<String>, Spanned<String>>;

/// How to run a command in one sandbox.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("oneOf" = [{"required": ["command"]}, {"required": ["guest"]}]))]
struct File {
    /// How reports name the sandbox.
    name: String,
    /// Starts one call. `{argv}` or `{shell}` stands for the payload.
    #[schemars(with = "Option<stand_in::Command>")]
    command: Option<Words>,
    /// In place of `command`, for a sandbox that shares no files with the host.
    guest: Option<guest::Written>,
    /// The version, or a command that prints it.
    #[schemars(with = "Option<stand_in::TextOrCommand>")]
    version: Option<Spanned<toml::Value>>,
    /// The profiles and promises that gate. Without it, core.
    #[schemars(with = "Option<Vec<stand_in::Claim>>")]
    claims: Option<Words>,
    /// Whether the adapter was written from the sandbox's documentation alone.
    #[serde(default)]
    not_yet_run: bool,
    /// Whether the payload sees the programs of an image, and not the host's.
    #[serde(default)]
    own_programs: bool,
    /// Whether the launcher keeps a user namespace between calls, and so must never be started in another.
    #[serde(default)]
    own_user_namespace: bool,
    /// What only the user can know, each used as `{params.NAME}`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Param>")]
    params: BTreeMap<Spanned<String>, Param>,
    /// The variables of the user's that the launcher gets.
    #[serde(default)]
    inherit: Vec<String>,
    /// The launcher's further variables.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    env: Table,
    /// Templates that are written to `{config}`, by name.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    files: Table,
    /// Runs after the launcher is killed, before the census.
    #[schemars(with = "Option<Vec<String>>")]
    stop: Option<Words>,
    /// Runs after every call.
    #[schemars(with = "Option<Vec<String>>")]
    teardown: Option<Words>,
    /// Another build of sandproof, for a guest that cannot run this one.
    #[schemars(with = "Option<String>")]
    probe: Option<Spanned<String>>,
    /// By kind of policy, what `{policy}` becomes for each value.
    #[serde(default)]
    #[schemars(with = "BTreeMap<stand_in::PolicyKind, Vec<String>>")]
    policy: BTreeMap<Spanned<String>, Words>,
    /// By kind of policy, how `{policy.KIND}` spells its values.
    #[serde(default)]
    #[schemars(with = "BTreeMap<stand_in::PolicyKind, PolicyText>")]
    policy_text: BTreeMap<Spanned<String>, PolicyText>,
    /// The same sandbox with its policy missing or spoiled, by name.
    #[serde(default)]
    broken: BTreeMap<String, Variant>,
}

/// Each key replaces the adapter's own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Variant {
    /// Starts one call.
    #[schemars(with = "Option<stand_in::Command>")]
    command: Option<Words>,
    /// The launcher's further variables.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    env: Option<Table>,
    /// Templates that are written to `{config}`, by name.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    files: Option<Table>,
}

/// Reads the parts of one file.
pub(super) struct Reader<'a> {
    pub(super) source: &'a Source,
    /// Where relative paths start. A shipped adapter has none.
    folder: Option<&'a Path>,
    /// The placeholders that this file declares: its parameters and its policy texts.
    declared: Vec<String>,
}

impl Adapter {
    pub(crate) fn json_schema(generator: schemars::SchemaGenerator) -> schemars::Schema {
        generator.into_root_schema_for::<File>()
    }

    pub(super) fn parse(source: &Source, folder: Option<&Path>) -> Result<Self, Problem> {
        let file: File = source.parse()?;
        let declared = file.params.keys().map(|name| format!("{}{}", params::PREFIX, name.get_ref()));
        let declared = declared.chain(file.policy_text.keys().map(|kind| format!("{POLICY_PREFIX}{}", kind.get_ref())));
        let declared = declared.chain(file.guest.iter().flat_map(|_| guest::PLACEHOLDERS.map(str::to_owned)));
        let reader = Reader { source, folder, declared: declared.collect() };
        let (command, policed) = match (&file.command, &file.guest) {
            (Some(command), None) => (command, command),
            (None, Some(guest)) if file.teardown.is_none() && file.broken.is_empty() => (&guest.exec, guest.policed()),
            (None, None) => return Err(source.problem(0..0, "missing field `command`", "add it, or a [guest] table")),
            (_, Some(guest)) => {
                let message = "an adapter with a [guest] table has no `command`, `teardown` or `broken`";
                return Err(source.problem(
                    guest.exec.span(),
                    message,
                    "remove them; `exec` and `destroy` do the work",
                ));
            }
        };
        let inherit = |name: &String| Some((name.clone(), std::env::var(name).ok()?));
        let optional = |words: &Option<Words>| words.as_ref().map_or(Ok(Vec::new()), |words| reader.command(words));
        let launcher = Launcher {
            command: reader.launch_command(command)?,
            env: reader.env(&file.env)?,
            files: reader.files(&file.files)?,
            stop: optional(&file.stop)?,
            teardown: optional(&file.teardown)?,
            policy: reader.policy(&file.policy, policed)?,
            policy_text: reader.policy_text(&file)?,
            own_user_namespace: file.own_user_namespace,
            params: BTreeMap::new(),
            inherited: file.inherit.iter().filter_map(inherit).collect(),
            guest: file.guest.as_ref().map(|guest| guest.read(&reader)).transpose()?,
        };
        let mut broken = Vec::new();
        for (name, variant) in &file.broken {
            let mut spoiled = launcher.clone();
            spoiled.command = variant.command.as_ref().map_or(Ok(spoiled.command), |it| reader.launch_command(it))?;
            spoiled.env = variant.env.as_ref().map_or(Ok(spoiled.env), |env| reader.env(env))?;
            spoiled.files = variant.files.as_ref().map_or(Ok(spoiled.files), |files| reader.files(files))?;
            broken.push((name.clone(), spoiled));
        }
        let probe_param = file.probe.as_ref().map(|probe| reader.param_of(probe)).transpose()?.flatten();
        let probe = file.probe.as_ref().filter(|_| probe_param.is_none());
        let mut adapter = Self {
            name: file.name,
            digest: digest(source.text()),
            version: file.version.as_ref().map_or(Ok(Version::Text(String::new())), |it| reader.version(it))?,
            claims: file.claims.as_ref().map(|claims| reader.claims(claims)).transpose()?,
            probe: probe.map(|probe| reader.program(probe)).transpose()?.map(Into::into),
            probe_param,
            params: file.params.iter().map(|(name, param)| (name.get_ref().clone(), param.clone())).collect(),
            own_programs: file.own_programs || file.guest.is_some(),
            not_yet_run: file.not_yet_run,
            launcher,
            broken,
        };
        for (name, param) in &file.params {
            reader.check_used(name, params::PREFIX, "parameter")?;
            if let Some(default) = &param.default {
                reader.locate(name, adapter.assign(name.get_ref(), default, folder.unwrap_or(Path::new("/"))))?;
            }
        }
        Ok(adapter)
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
            probe_param: None,
            params: BTreeMap::new(),
            own_programs: false,
            not_yet_run: false,
            launcher: Launcher { command, ..Launcher::default() },
            broken: Vec::new(),
        })
    }
}

impl Reader<'_> {
    pub(super) fn locate<T>(&self, at: &Spanned<String>, result: Result<T, (String, String)>) -> Result<T, Problem> {
        result.map_err(|(message, help)| self.source.problem(at.span(), message, help))
    }

    fn program(&self, word: &Spanned<String>) -> Result<String, Problem> {
        self.locate(word, find_program(word.get_ref(), self.folder))
    }

    pub(super) fn check(&self, word: &str, also: &[&str]) -> Result<(), (String, String)> {
        check_word(word, &self.declared.iter().map(String::as_str).chain(also.iter().copied()).collect::<Vec<_>>())
    }

    /// A value that is accepted and goes nowhere would have the run test something other than the user thinks.
    fn check_used(&self, name: &Spanned<String>, prefix: &str, what: &str) -> Result<(), Problem> {
        let placeholder = format!("{prefix}{}", name.get_ref());
        let lines = self.source.text().lines().filter(|line| !line.trim_start().starts_with('#'));
        if lines.flat_map(template::placeholders).any(|used| used.trim_start_matches(JSON_PREFIX) == placeholder) {
            return Ok(());
        }
        self.locate(name, Err((format!("this {what} is never used"), format!("put {{{placeholder}}} where it goes"))))
    }

    /// The parameter that is the whole of `word`, if one is.
    fn param_of(&self, word: &Spanned<String>) -> Result<Option<String>, Problem> {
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

    fn command(&self, words: &Words) -> Result<Vec<String>, Problem> {
        self.command_with(words, &[])
    }

    fn launch_command(&self, words: &Words) -> Result<Vec<String>, Problem> {
        let command = self.command_with(words, &SPLICES)?;
        // The payload may also be named in a generated file, as `{shell}` or `{json.argv}`.
        let is_named = ["{shell}", "{json.shell}", "{json.argv}"].iter().any(|it| self.source.text().contains(it));
        if command.iter().any(|word| takes_payload(word)) || is_named {
            return Ok(command);
        }
        let help = "add \"{argv}\" where the payload's arguments go, or \"{shell}\" for them as one quoted string";
        Err(self.source.problem(words.span(), "the command never starts the payload", help))
    }

    fn env(&self, table: &Table) -> Result<BTreeMap<String, String>, Problem> {
        let read = |(name, value): (&Spanned<String>, &Spanned<String>)| {
            self.locate(value, self.check(value.get_ref(), &[]))?;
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

    fn policy(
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

    fn policy_text(&self, file: &File) -> Result<BTreeMap<String, PolicyText>, Problem> {
        let read = |(kind, text): (&Spanned<String>, &PolicyText)| {
            self.locate(kind, self.check(&text.each, self.fragment_placeholders(kind)?))?;
            self.check_used(kind, POLICY_PREFIX, "policy text")?;
            Ok((kind.get_ref().clone(), text.clone()))
        };
        file.policy_text.iter().map(read).collect()
    }

    /// The further placeholders that a fragment for this kind of policy may use.
    fn fragment_placeholders(&self, kind: &Spanned<String>) -> Result<&'static [&'static str], Problem> {
        let kinds = || LIST_POLICIES.into_iter().chain(Cap::ALL.map(Cap::id));
        match kind.get_ref().as_str() {
            "egress" => Ok(&["value", "host", "port"]),
            name if kinds().any(|known| known == name) => Ok(&["value"]),
            name => self.locate(kind, Err((format!("unknown policy `{name}`"), suggest(name, kinds())))),
        }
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
    template::placeholders(word).any(|name| ["argv", "shell"].contains(&name.trim_start_matches(JSON_PREFIX)))
}

/// An error is a message and a next step.
fn check_word(word: &str, also: &[&str]) -> Result<(), (String, String)> {
    let known = || PLACEHOLDERS.iter().chain(also).copied();
    for name in template::placeholders(word) {
        let as_json = name.strip_prefix(JSON_PREFIX).filter(|name| !name.starts_with("policy"));
        if as_json != Some("argv") && !known().any(|known| known == as_json.unwrap_or(name)) {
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
