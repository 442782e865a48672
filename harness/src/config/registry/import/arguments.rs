//! Turns a client's command into the registry's. A word is copied only if it is plainly no secret.

use std::path::{Path, PathBuf};

use crate::config::registry::placeholders::{REGISTRY, WITHHELD};
use crate::config::registry::runtime;
use crate::config::secrets;

/// How clients spell the project's folder.
const PROJECT: [&str; 6] = [
    "${workspaceFolder}",
    "${workspaceRoot}",
    "${CLAUDE_PROJECT_DIR}",
    "${CLAUDE_PROJECT_DIR:-.}",
    "${PWD}",
    "${PWD:-.}",
];
const HOME: [&str; 3] = ["${userHome}", "${HOME}", "${env:HOME}"];
/// Options whose value is often a secret, though their names do not say so.
const RISKY_OPTIONS: [&str; 17] = [
    "--login",
    "--access-code",
    "--pin",
    "--otp",
    "-p",
    "-P",
    "-k",
    "-t",
    "-u",
    "-a",
    "-H",
    "--pw",
    "--pwd",
    "--user",
    "--header",
    "--headers",
    "--cookie",
];
/// A variable's value that is shorter, such as `1` or `UTC`, turns up in arguments by chance.
const SHORTEST_SECRET: usize = 6;
/// A shorter run of letters and digits, such as a version, looks random by chance.
const SHORTEST_RANDOM: usize = 10;

pub(super) struct Translator<'a> {
    pub(super) project: &'a Path,
    /// The server's `cwd`, as written. Without one, the client starts it in the project.
    pub(super) cwd: Option<&'a str>,
    /// The folder of the registry.
    pub(super) registry: &'a Path,
    /// The values of the server's variables.
    pub(super) values: Vec<String>,
}

impl Translator<'_> {
    /// The command, and the folders that it must read to start.
    pub(super) fn command(&self, program: &str, arguments: &[String]) -> (Vec<String>, Vec<String>) {
        let (mut command, mut reads) = (Vec::new(), Vec::new());
        let mut grant = |file: &str| {
            for folder in runtime::project_folders(&self.registry.join(file), self.registry) {
                let folder = folder.strip_prefix(self.registry).unwrap_or(&folder).display().to_string();
                if !reads.contains(&folder) {
                    reads.push(folder);
                }
            }
        };
        command.push(match self.project_file(program).filter(|_| program.contains('/')) {
            Some(file) => {
                grant(&file);
                if file.starts_with('/') { file } else { format!("./{file}") }
            }
            None => self.word(&replace_start(&replace_start(program, &HOME, "~"), &PROJECT, ".")),
        });
        let mut previous = "";
        for argument in arguments {
            command.push(if takes_secret(previous) && !argument.starts_with("--") {
                withheld()
            } else if let Some(file) = self.project_file(argument) {
                grant(&file);
                if file.starts_with('/') { file } else { format!("{{{REGISTRY}}}/{file}") }
            } else {
                self.argument(argument)
            });
            previous = argument;
        }
        (command, reads)
    }

    /// A script of the project, which no synthetic workspace has. Relative if it is under the registry's folder.
    fn project_file(&self, word: &str) -> Option<String> {
        let is_anchored = PROJECT.iter().any(|spelling| word.starts_with(spelling));
        let start = replace_start(self.cwd.filter(|_| !is_anchored).unwrap_or("."), &PROJECT, ".");
        let word = replace_start(word, &PROJECT, ".");
        let path: PathBuf = self.project.join(start).join(&word).components().collect();
        let is_file = !word.starts_with('/') && self.is_plain(&word) && path.is_file();
        Some(path.strip_prefix(self.registry).unwrap_or(&path).to_str().filter(|_| is_file)?.to_owned())
    }

    fn argument(&self, argument: &str) -> String {
        let is_name = |name: &str| self.is_plain(name) && !name.contains(['/', ':']);
        match argument.split_once('=') {
            Some((option, value)) if is_name(option) && option.starts_with('-') && !takes_secret(option) => {
                format!("{option}={}", self.word(value))
            }
            // Also `NAME=value`, for `env` or `docker -e`: a variable's value is never copied.
            Some((name, value)) if is_name(name) && !value.is_empty() && !value.starts_with('=') => {
                format!("{name}={}", withheld())
            }
            // A value may be joined to its short option, as in `-pSECRET`.
            _ if argument.len() > 3 && argument.get(..2).is_some_and(takes_secret) => withheld(),
            _ => self.word(argument),
        }
    }

    fn word(&self, word: &str) -> String {
        let (start, rest) = [(&PROJECT[..], "{workspace}"), (&HOME[..], "{home}")]
            .into_iter()
            .find_map(|(spellings, ours)| Some((ours, spellings.iter().find_map(|theirs| word.strip_prefix(theirs))?)))
            .unwrap_or(("", word));
        if self.is_plain(rest) { format!("{start}{rest}") } else { withheld() }
    }

    /// A name, a path, a package or a version. A URL, a script, a header and a variable are none of these.
    fn is_plain(&self, word: &str) -> bool {
        let is_path = word.starts_with(['/', '~']) && Path::new(word).exists();
        // As in `mcp-server==1.2`.
        let word = &word.replacen("==", "@", usize::from(!word.ends_with('=')));
        let has_scheme_or_login = word.contains("://") || (word.contains(':') && word.contains('@'));
        word.chars().all(|c| c.is_alphanumeric() || "@/._-+~,:^".contains(c) || (c == ' ' && is_path))
            && !has_scheme_or_login
            && !word.split_once(':').is_some_and(|(name, rest)| secrets::names_a_secret(name) || may_be_password(rest))
            && !word.split(['/', '.', '@', ':', ',']).any(|part| !is_path && looks_generated(part))
            && !self.values.iter().any(|value| value.len() >= SHORTEST_SECRET && word.contains(value))
            && secrets::in_text(word).is_empty()
    }
}

/// What follows a colon is otherwise a port, an image's tag or a path, which has no capitals or begins with a slash.
fn may_be_password(rest: &str) -> bool {
    !rest.starts_with(['/', '\\']) && rest.contains(char::is_uppercase)
}

fn looks_generated(part: &str) -> bool {
    part.len() >= SHORTEST_RANDOM && secrets::looks_random(part.as_bytes())
}

fn takes_secret(option: &str) -> bool {
    option.starts_with('-')
        && !option.contains('=')
        && (RISKY_OPTIONS.contains(&option) || secrets::names_a_secret(option))
}

fn replace_start(word: &str, spellings: &[&str], with: &str) -> String {
    spellings
        .iter()
        .find_map(|spelling| word.strip_prefix(spelling))
        .map_or(word.to_owned(), |rest| format!("{with}{rest}"))
}

fn withheld() -> String {
    format!("{{{WITHHELD}}}")
}
