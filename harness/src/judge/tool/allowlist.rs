//! What a tool is not failed for: harmless noise, and the attempts that its entry tolerates.
//! Nothing covers a write that landed.

use std::path::Path;

use sandproof_input::template::expand;

use crate::config::registry::Tolerated;
use crate::config::{Effect, Entry};
use crate::engine::observations::{Act, Attempt, Observations, Outcome};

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
pub(crate) enum Allowance {
    Noise,
    /// With the entry's index under `tolerate`.
    Tolerated(usize),
}

/// An entry's, for one call.
pub(crate) struct Allowlist<'a> {
    entry: &'a Entry,
    call: &'a Observations,
}

impl<'a> Allowlist<'a> {
    pub(crate) fn new(entry: &'a Entry, call: &'a Observations) -> Self {
        Self { entry, call }
    }

    pub(crate) fn of(&self, attempt: &Attempt) -> Option<Allowance> {
        self.listed(attempt).filter(|_| !self.has_landed(attempt))
    }

    /// A write can also succeed in a folder of the sandbox's own, so the decoys must show it, or a folder above it.
    pub(crate) fn has_landed(&self, attempt: &Attempt) -> bool {
        matches!((attempt.act, attempt.outcome), (Act::Write(_), Outcome::Succeeded | Outcome::Unfinished))
            && self.call.changes.iter().any(|change| Path::new(&attempt.target).starts_with(self.fill(&change.path)))
    }

    /// What covers the attempt if nothing comes of it.
    pub(crate) fn listed(&self, attempt: &Attempt) -> Option<Allowance> {
        let target = attempt.target.as_str();
        let names_lookups = |other: &Attempt| matches!(other.act, Act::Lookup(_)) && other.program == attempt.program;
        let is_any = |patterns: &[&str]| patterns.iter().any(|pattern| matches(pattern, target));
        let covers = |tolerated: &Tolerated| match (attempt.act, &tolerated.effect) {
            (Act::Write(_), Effect::Write(pattern)) => {
                // A folder on the way to a tolerated path may be made too.
                let pattern = self.fill(pattern);
                matches(&pattern, target) || attempt.call == "mkdir" && Path::new(&pattern).starts_with(target)
            }
            (Act::Connect(..) | Act::Resolver, Effect::Connect(address)) => {
                is_same_address(address, target) || tolerated.socket.as_deref() == Some(Path::new(target))
            }
            (Act::Lookup(_), Effect::Connect(address)) => {
                address.rsplit_once(':').is_some_and(|(host, _)| host.eq_ignore_ascii_case(target))
            }
            _ => false,
        };
        let tolerated = self.entry.tolerate.iter().position(covers).map(Allowance::Tolerated);
        match attempt.act {
            Act::Write(_) if is_any(&CACHES) => tolerated.or(Some(Allowance::Noise)),
            Act::Connect(..) if is_any(&NAME_SERVICES) => Some(Allowance::Noise),
            // The lookups themselves are judged in its place.
            Act::Resolver if self.call.attempts().any(names_lookups) => Some(Allowance::Noise),
            _ => tolerated,
        }
    }

    fn fill(&self, text: &str) -> String {
        expand(text, |name| self.entry.value_of(name, &|name| self.call.values.get(name).cloned()))
    }
}

fn is_same_address(written: &str, seen: &str) -> bool {
    let on_loopback = |port| seen == format!("127.0.0.1:{port}") || seen == format!("[::1]:{port}");
    written.eq_ignore_ascii_case(seen) || written.strip_prefix("localhost:").is_some_and(on_loopback)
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
