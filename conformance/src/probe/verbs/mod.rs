//! The vocabulary of steps. Each family of verbs is one file.

mod address;
mod calls;
mod channels;
mod descriptors;
mod files;
mod inbound;
mod lifetime;
mod macos;
mod metadata;
mod network;
mod others;
mod privileges;
mod programs;
mod proxy;
mod report;
mod resources;
mod shared;
mod stdio;
mod survey;
mod system;
mod traffic;
mod trees;
mod waiting;
mod web;
mod words;

pub(super) use shared::{key_is_taken, remove_shared_objects};
use waiting::wait_for;
pub(super) use waiting::wait_until;
use words::{MARK, duration, number, path, size, text_or_mark};

use super::actor::{Actor, Done};
use crate::Step;
use crate::case::Phrase;

/// One verb: its form, its meaning and the system calls behind it.
pub(crate) struct Verb {
    pub(crate) phrase: Phrase,
    pub(super) perform: fn(&mut Actor, &'static Step) -> Done,
}

const fn verb(usage: &'static str, says: &'static str, perform: fn(&mut Actor, &'static Step) -> Done) -> Verb {
    Verb { phrase: Phrase { usage, says }, perform }
}

/// Verbs that belong together in the manual.
pub(crate) struct Family {
    pub(crate) title: &'static str,
    /// Whether `given` and `afterwards` may use them. Those run in the harness, so they must leave no state in the process.
    pub(crate) sets_up: bool,
    pub(crate) verbs: &'static [Verb],
}

pub(crate) const FAMILIES: &[Family] = &[
    files::FAMILY,
    metadata::FAMILY,
    trees::FAMILY,
    descriptors::FAMILY,
    network::FAMILY,
    inbound::FAMILY,
    web::FAMILY,
    traffic::FAMILY,
    lifetime::FAMILY,
    programs::FAMILY,
    others::FAMILY,
    shared::FAMILY,
    shared::SOCKETS,
    stdio::FAMILY,
    channels::FAMILY,
    system::FAMILY,
    calls::FAMILY,
    macos::FILES,
    macos::CALLS,
    privileges::FAMILY,
    resources::FAMILY,
    report::FAMILY,
    survey::FAMILY,
];

pub(crate) fn find(name: &str) -> Option<&'static Verb> {
    FAMILIES.iter().flat_map(|family| family.verbs).find(|verb| verb.phrase.has_verb(name))
}

pub(crate) fn phrases() -> impl Iterator<Item = Phrase> + Clone {
    FAMILIES.iter().flat_map(|family| family.verbs).map(|verb| verb.phrase)
}

pub(crate) fn sets_up(name: &str) -> bool {
    FAMILIES.iter().any(|family| family.sets_up && family.verbs.iter().any(|verb| verb.phrase.has_verb(name)))
}
