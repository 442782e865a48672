//! One word of an adapter's command: the placeholders that it may hold, and the program or file that it names.

use std::path::Path;

use sandproof_input::{suggest, template};

use crate::config::program;

/// Before the name of a placeholder, it asks for the value as JSON.
pub(super) const JSON_PREFIX: &str = "json.";
/// Before a kind of policy, it asks for that kind's values as text.
pub(super) const POLICY_PREFIX: &str = "policy.";
/// Filled in wherever they appear.
pub(super) const PLACEHOLDERS: [&str; 13] = [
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
    "caller.home",
];
/// Each stands for any number of arguments, so it must be a whole one.
pub(super) const SPLICES: [&str; 2] = ["argv", "policy"];

/// Whether `word` holds the placeholder, be it plain or as JSON.
pub(super) fn uses(word: &str, placeholder: &str) -> bool {
    word.contains(placeholder)
        && template::placeholders(word).any(|name| name.trim_start_matches(JSON_PREFIX) == placeholder)
}

pub(super) fn takes_payload(word: &str) -> bool {
    uses(word, "argv") || uses(word, "shell")
}

/// An error is a message and a next step.
pub(super) fn check_word(word: &str, also: &[&str]) -> Result<(), (String, String)> {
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
pub(super) fn find_program(word: &str, folder: Option<&Path>) -> Result<String, (String, String)> {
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
pub(super) fn anchor(word: &str, folder: Option<&Path>) -> String {
    let path = folder.filter(|_| word.contains(['/', '.'])).map(|folder| folder.join(word));
    path.filter(|path| path.is_file()).map_or_else(|| word.to_owned(), |path| path.to_string_lossy().into_owned())
}
