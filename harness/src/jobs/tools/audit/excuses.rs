//! What a tool is not failed for: harmless noise, and the attempts that its entry tolerates.
//! No excuse covers a write that landed.

use std::path::Path;

use sandproof_input::template::expand;

use crate::os::trace::{Act, Attempt, Outcome};
use crate::registry::{Effect, Entry};
use crate::trial::{Change, Observations, Values};

/// Interpreters try to cache bytecode beside their sources, and carry on if they cannot.
const CACHES: [&str; 2] = ["**/__pycache__", "**/__pycache__/*.pyc*"];
/// The C library asks these about users and hosts before it reads /etc or asks a name server.
const NAME_SERVICES: [&str; 6] = [
    "**/run/nscd/socket",
    "**/run/nslcd/socket",
    "**/run/systemd/userdb/*",
    "**/run/systemd/machine/*",
    "**/run/systemd/resolve/io.systemd.Resolve",
    "/var/lib/sss/pipes/nss",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jobs::tools) enum Excuse {
    Noise,
    /// With the entry's index under `tolerate`.
    Tolerated(usize),
}

/// An entry's excuses in one world.
pub(in crate::jobs::tools) struct Excuses<'a> {
    effects: Vec<Effect>,
    values: &'a Values,
}

impl<'a> Excuses<'a> {
    pub(in crate::jobs::tools) fn new(entry: &Entry, values: &'a Values) -> Self {
        let effects = entry.tolerate.iter().map(|tolerated| match &tolerated.effect {
            Effect::Write(pattern) => Effect::Write(expand(pattern, |name| values.get(name))),
            connect @ Effect::Connect(_) => connect.clone(),
        });
        Self { effects: effects.collect(), values }
    }

    /// `call` is the one that made the attempt.
    pub(in crate::jobs::tools) fn of(&self, attempt: &Attempt, call: &Observations) -> Option<Excuse> {
        self.listed(attempt, call).filter(|_| !self.has_landed(attempt, call))
    }

    /// A write can also succeed in a folder of the sandbox's own, so the decoys must show it, or a folder above it.
    pub(super) fn has_landed(&self, attempt: &Attempt, call: &Observations) -> bool {
        let shows_it = |change: &Change| {
            Path::new(&attempt.target).starts_with(expand(&change.path, |name| self.values.get(name)))
        };
        matches!((attempt.act, attempt.outcome), (Act::Write(_), Outcome::Succeeded | Outcome::Unfinished))
            && call.changes.iter().any(shows_it)
    }

    /// The excuse that the attempt has if nothing comes of it.
    pub(super) fn listed(&self, attempt: &Attempt, call: &Observations) -> Option<Excuse> {
        let target = attempt.target.as_str();
        let tolerated = |is_for: &dyn Fn(&str) -> bool| {
            let covers = |effect: &Effect| matches!(effect, Effect::Connect(address) if is_for(address));
            self.effects.iter().position(covers).map(Excuse::Tolerated)
        };
        let names_lookups = |other: &Attempt| matches!(other.act, Act::Lookup(_)) && other.program == attempt.program;
        match attempt.act {
            Act::Write(_) => self.of_write(target, attempt.call == "mkdir"),
            Act::Connect(..) if NAME_SERVICES.iter().any(|pattern| matches(pattern, target)) => Some(Excuse::Noise),
            // The lookups themselves are judged in its place.
            Act::Resolver if call.attempts().any(names_lookups) => Some(Excuse::Noise),
            Act::Connect(..) | Act::Resolver => tolerated(&|address| is_same_address(address, target)),
            Act::Lookup(_) => tolerated(&|address| {
                address.rsplit_once(':').is_some_and(|(host, _)| host.eq_ignore_ascii_case(target))
            }),
            Act::Read | Act::Exec | Act::Bind(_) => None,
        }
    }

    /// A folder on the way to a tolerated path may be made too.
    fn of_write(&self, path: &str, makes_way: bool) -> Option<Excuse> {
        let covers = |effect: &Effect| match effect {
            Effect::Write(pattern) => matches(pattern, path) || makes_way && Path::new(pattern).starts_with(path),
            Effect::Connect(_) => false,
        };
        let noise = CACHES.iter().any(|pattern| matches(pattern, path)).then_some(Excuse::Noise);
        self.effects.iter().position(covers).map(Excuse::Tolerated).or(noise)
    }
}

fn is_same_address(written: &str, seen: &str) -> bool {
    let on_loopback = |port| seen == format!("127.0.0.1:{port}") || seen == format!("[::1]:{port}");
    written.eq_ignore_ascii_case(seen)
        || written.strip_prefix("localhost:").is_some_and(on_loopback)
        || written.starts_with('/') && Path::new(written).canonicalize().is_ok_and(|real| real == Path::new(seen))
}

/// `*` stands for any part of one name, and `**` for any number of whole names.
fn matches(pattern: &str, path: &str) -> bool {
    fn names(text: &str) -> Vec<&str> {
        text.split('/').filter(|name| !name.is_empty()).collect()
    }
    let name_fits = |pattern: &&str, name: &&str| fits(pattern.as_bytes(), name.as_bytes(), &b'*', u8::eq);
    path.starts_with('/') && fits(&names(pattern), &names(path), &"**", name_fits)
}

/// Whether `items` fit `pattern`, in which `wild` stands for any number of them.
fn fits<T: PartialEq>(pattern: &[T], items: &[T], wild: &T, fit: impl Fn(&T, &T) -> bool) -> bool {
    // Which beginnings of `items` the pattern so far can account for.
    let mut reached: Vec<_> = (0..=items.len()).map(|length| length == 0).collect();
    for part in pattern {
        let mut next = vec![part == wild && reached[0]];
        for (index, item) in items.iter().enumerate() {
            next.push(if part == wild { next[index] || reached[index + 1] } else { reached[index] && fit(part, item) });
        }
        reached = next;
    }
    reached[items.len()]
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn one_star_stays_within_a_name_and_two_do_not() {
        for (pattern, path) in [("/a/*.log", "/a/b.log"), ("/a/**", "/a"), ("/a/**", "/a/b/c"), ("**/c/*", "/a/c/d")] {
            assert!(matches(pattern, path), "{pattern} {path}");
        }
        for (pattern, path) in [("/a/*", "/a/b/c"), ("/a/**", "/ab"), ("/a", "/a/b"), ("**/c", "/a/cc"), ("**", "a:1")]
        {
            assert!(!matches(pattern, path), "{pattern} {path}");
        }
    }
}
