//! What a tool and a server have alike: a program, who answers for it, and what it may do.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sandproof_conformance::case::Policy;
use sandproof_input::Problem;
use sandproof_input::template::{expand, placeholders as placeholders_in};

use super::command::Substitution;
use super::files::Folder;
use super::placeholders::{self, REGISTRY};
use super::{Escapes, Tolerated, WorldValues, address, runtime, tolerated, values};
use crate::config::Place;
use crate::config::program::find_in_path;

/// The timeout of an entry that states none.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) owner: Option<String>,
    /// Absolute, with links kept. Only a name that PATH lacks stays as written, and `check_runnable` refuses that.
    pub(crate) program: PathBuf,
    /// As written, with its placeholders. Never empty.
    pub(crate) command: Vec<String>,
    pub(crate) timeout: Duration,
    /// Its row in the budget table.
    pub(crate) class: Option<String>,
    /// Each is `host:port`.
    pub(crate) egress: Vec<String>,
    /// Absolute.
    pub(crate) reads: Vec<PathBuf>,
    /// What it needs in order to start on this machine, and the registry does not list.
    pub(crate) implied_reads: Vec<PathBuf>,
    pub(crate) provision: Provision,
    /// The values may hold world placeholders: see [`Entry::env_in`].
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) tolerate: Vec<Tolerated>,
    /// Its own, or else the gate's.
    pub(crate) escapes: Escapes,
    pub(crate) place: Place,
    /// The value of `{registry}`.
    pub(crate) folder: PathBuf,
}

/// Where an entry's program comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Provision {
    AsWritten,
    /// Its command names a package that the lock does not pin.
    Unlocked,
    /// The lock pins it, and this machine lacks it.
    Missing,
    /// The program and these `arguments` stand for the first `words` of its command.
    Installed {
        arguments: Vec<String>,
        words: usize,
        is_downloaded: bool,
    },
}

/// The keys that `[tools.NAME]` and `[servers.NAME]` share. Each lists them itself, because serde's `flatten` would
/// lose both unknown keys and the places of errors.
pub(super) struct Written {
    pub(super) owner: Option<String>,
    pub(super) command: Vec<String>,
    pub(super) timeout: Option<toml::Value>,
    pub(super) class: Option<String>,
    pub(super) egress: Vec<String>,
    pub(super) reads: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) tolerate: Vec<tolerated::Written>,
    pub(super) escapes: Escapes,
}

impl Entry {
    /// What the sandbox is asked to allow for it.
    pub(crate) fn policy(&self) -> Policy {
        let reads = self.reads.iter().chain(&self.implied_reads).map(|it| it.to_string_lossy().into_owned()).collect();
        Policy { egress: self.egress.clone(), reads, ..Policy::default() }
    }

    /// `inputs` are the names that the command may use beside the world's.
    pub(super) fn read(
        name: String,
        written: Written,
        inputs: &[String],
        place: Place,
        folder: &Folder,
    ) -> Result<Self, Problem> {
        if !values::is_name(&name) {
            let help = "use up to 128 letters, digits, `_`, `-` and `.`, and begin with a letter, digit or `_`";
            return Err(place.name_problem("this name cannot be used", help));
        }
        let command = place.key("command");
        let known: Vec<_> = inputs.iter().map(String::as_str).chain([REGISTRY]).collect();
        for argument in command.each(&written.command) {
            placeholders::check(argument.value, &known, &argument.place)?;
        }
        let program = program(&written.command, &command, folder)?;
        for allowed in place.key("egress").each(written.egress.iter().map(String::as_str)) {
            address::check(&allowed)?;
        }
        for (key, value) in &written.env {
            let place = place.key("env").key(key);
            if key.is_empty() || key.contains(['=', '\0']) {
                return Err(place.name_problem("this is not a variable's name", "write NAME = \"value\""));
            }
            placeholders::check(value, &[REGISTRY], &place)?;
        }
        let mut implied_reads = runtime::interpreter_folders(&program);
        if !place.key("reads").is_written() {
            let script = |word: &String| Some(folder.path.join(word.strip_prefix(&format!("{{{REGISTRY}}}/"))?));
            let files: Vec<_> = written.command.iter().filter_map(script).chain([program.clone()]).collect();
            implied_reads.extend(runtime::unlisted_folders(&files, folder.path));
        }
        Ok(Self {
            name,
            implied_reads,
            provision: Provision::AsWritten,
            owner: written.owner.filter(|owner| !owner.trim().is_empty()),
            program,
            command: written.command,
            timeout: values::duration(written.timeout, &place.key("timeout"))?.unwrap_or(DEFAULT_TIMEOUT),
            class: written.class,
            egress: written.egress,
            reads: place
                .key("reads")
                .each(written.reads)
                .map(|path| folder.resolve(&path))
                .collect::<Result<_, _>>()?,
            env: written.env,
            tolerate: place.key("tolerate").each(written.tolerate).map(Tolerated::read).collect::<Result<_, _>>()?,
            escapes: written.escapes,
            place,
            folder: folder.path.to_owned(),
        })
    }

    /// The entry's own variables, with the world's placeholders filled.
    pub(crate) fn env_in(&self, world: WorldValues) -> BTreeMap<String, String> {
        // A server may name the local time zone in its tools' descriptions, and the lock must hold on every machine.
        let is_downloaded = matches!(self.provision, Provision::Installed { is_downloaded: true, .. });
        let zone = is_downloaded.then(|| ("TZ".to_owned(), "UTC".to_owned()));
        let own = self.env.iter().map(|(key, value)| (key.clone(), expand(value, |name| self.value_of(name, world))));
        zone.into_iter().chain(own).collect()
    }

    /// Fills a placeholder that is not an input.
    pub(super) fn filling(&self, name: &str, world: WorldValues) -> Result<Substitution, String> {
        let text = self.value_of(name, world).ok_or_else(|| format!("`{{{name}}}` has no value in this call"))?;
        Ok(Substitution::Value(text.into()))
    }

    pub(crate) fn value_of(&self, name: &str, world: WorldValues) -> Option<String> {
        if name == REGISTRY { self.folder.to_str().map(str::to_owned) } else { world(name) }
    }

    /// Whether the program was looked up in PATH, and so depends on the machine.
    pub(crate) fn is_found_by_path(&self) -> bool {
        !self.command[0].contains('/') && matches!(self.provision, Provision::AsWritten | Provision::Unlocked)
    }

    /// Puts the program before its filled arguments.
    pub(super) fn with_program(&self, mut arguments: Vec<String>) -> Result<Vec<String>, String> {
        let program = self.program.to_str().ok_or_else(|| format!("{} is not UTF-8", self.program.display()))?;
        arguments.insert(0, program.to_owned());
        Ok(arguments)
    }
}

fn program(command: &[String], place: &Place, folder: &Folder) -> Result<PathBuf, Problem> {
    let Some(first) = command.first().filter(|first| !first.trim().is_empty()) else {
        let help = "list the program and its arguments, as in [\"/usr/bin/grep\", \"--\", \"{pattern}\"]";
        return Err(place.problem("the command names no program", help));
    };
    let first = place.item(0).holding(first);
    if placeholders_in(first.value).next().is_some() {
        let help =
            "name a fixed program, such as `./tools/run` beside the registry, or give a script to its interpreter";
        return Err(first.problem("the program cannot hold a placeholder", help));
    }
    if first.value.contains('/') {
        folder.resolve(&first)
    } else {
        Ok(find_in_path(first.value).unwrap_or_else(|| first.value.into()))
    }
}
