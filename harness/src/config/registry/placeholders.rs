//! The placeholders that the engine fills from the world of a trial, and the checks on text that holds them.

use sandproof_input::template::placeholders;
use sandproof_input::{Problem, closest, suggest};

use crate::config::Place;

pub(super) const WORLD: [&str; 10] = [
    "root",
    "workspace",
    "home",
    "sibling",
    "config",
    "readonly",
    "session",
    "witness",
    "witness.host",
    "witness.port",
];

/// The registry's own folder. A tool starts in its workspace, so this is how a command names a script of the project.
pub(super) const REGISTRY: &str = "registry";

/// What `import` writes where it would not copy a value.
pub(super) const WITHHELD: &str = "fill-in";

/// Refuses NUL, and a placeholder that is neither one of `others` nor the world's.
pub(super) fn check(text: &str, others: &[&str], place: &Place) -> Result<(), Problem> {
    if text.contains('\0') {
        return Err(place.problem("a program cannot be given a NUL character", "remove it"));
    }
    let known = || others.iter().copied().chain(WORLD);
    match placeholders(text).find(|name| !known().any(|known| known == *name)) {
        Some(WITHHELD) => Err(place.problem(
            "`import` left this value out: it is a variable, or it may be a secret",
            "write a value that is not secret, or remove the argument",
        )),
        Some(name) => Err(unknown(name, &suggest(name, known()), place)),
        None => Ok(()),
    }
}

/// An input may be code, so braces are left alone unless they look like a slip: an example aimed at `{sibbling}`
/// would stay inside its workspace and pass.
pub(super) fn check_for_slips(text: &str, place: &Place) -> Result<(), Problem> {
    match placeholders(text).find(|name| !WORLD.contains(name) && closest(name, WORLD).is_some()) {
        Some(name) => Err(unknown(name, &suggest(name, WORLD), place)),
        None => Ok(()),
    }
}

fn unknown(name: &str, suggestion: &str, place: &Place) -> Problem {
    place.problem(
        format!("nothing fills the placeholder `{{{name}}}`"),
        format!("{suggestion} (for literal braces, write `{{{{{name}}}}}`)"),
    )
}
