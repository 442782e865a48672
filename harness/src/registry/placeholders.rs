//! The placeholders that the engine fills from the world of a trial, and the checks on text that holds them.

use sandproof_input::template::placeholders;
use sandproof_input::{Problem, closest, suggest};

use super::Place;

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

/// Refuses NUL, and a placeholder that is neither one of `inputs` nor the world's.
pub(super) fn check(text: &str, inputs: &[String], place: &Place) -> Result<(), Problem> {
    if text.contains('\0') {
        return Err(place.problem("a program cannot be given a NUL character", "remove it"));
    }
    let known = || inputs.iter().map(String::as_str).chain(WORLD);
    match placeholders(text).find(|name| !known().any(|known| known == *name)) {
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
