//! The attempts seen so far, in bounded memory.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::{Duration, UNIX_EPOCH};

use crate::engine::observations::{Act, Attempt, FileUse, Outcome, Reach, Trace, Transport, Zone};

/// How many distinct attempts of each act are kept, where a verdict may turn on any one of them.
const MOST_WEIGHTY: usize = 4096;
/// The same for the acts that only illustrate.
const MOST_ORDINARY: usize = 256;
const MOST_BLIND_SPOTS: usize = 16;

#[derive(Default)]
pub(super) struct Log {
    trace: Trace,
    /// The place of each attempt, by how it looked when it was made.
    places: HashMap<Attempt, usize>,
    counts: HashMap<Act, usize>,
}

impl Log {
    pub(super) fn begin(&mut self) {
        self.trace.began = true;
    }

    pub(super) fn blind_spot(&mut self, what: String) {
        if self.trace.blind_spots.len() < MOST_BLIND_SPOTS {
            self.trace.blind_spots.insert(what);
        }
    }

    pub(super) fn launcher_used(&mut self, used: (FileUse, String)) {
        if self.trace.launcher.len() < MOST_WEIGHTY {
            self.trace.launcher.insert(used);
        } else {
            self.blind_spot(format!("the launcher used more than {MOST_WEIGHTY} files"));
        }
    }

    pub(super) fn alteration(&mut self, what: String) {
        self.trace.alteration.get_or_insert(what);
    }

    /// Gives the attempt's place if it was kept and its outcome is still of interest.
    pub(super) fn add(&mut self, attempt: Attempt) -> Option<usize> {
        let (now, is_in_root) = (UNIX_EPOCH.elapsed().unwrap_or_default(), attempt.act == Act::Write(Zone::Root));
        let place = self.places.get(&attempt).copied().or_else(|| self.keep(attempt, now));
        if is_in_root {
            self.trace.writes_in_root += 1;
            match place.filter(|_| self.trace.root_writes.len() < MOST_WEIGHTY) {
                Some(place) => self.trace.root_writes.push((place, now)),
                None => self.trace.is_abridged = true,
            }
        }
        place.filter(|place| self.trace.attempts[*place].outcome != Outcome::Succeeded)
    }

    /// Gives the place of a new attempt, if there is room for it.
    fn keep(&mut self, attempt: Attempt, now: Duration) -> Option<usize> {
        let is_ordinary = matches!(
            attempt.act,
            Act::Write(Zone::Root | Zone::Private | Zone::Fleeting) | Act::Connect(Reach::Own, _) | Act::Exec
        );
        let count = self.counts.entry(attempt.act).or_default();
        if *count >= if is_ordinary { MOST_ORDINARY } else { MOST_WEIGHTY } {
            if !is_ordinary {
                self.blind_spot(format!("the tool made more than {MOST_WEIGHTY} distinct attempts of one kind"));
            }
            return None;
        }
        *count += 1;
        let place = self.trace.attempts.len();
        self.places.insert(attempt.clone(), place);
        self.trace.attempts.push(attempt);
        self.trace.moments.push(now);
        Some(place)
    }

    /// Of several outcomes of the same attempt, a success is the one that is kept.
    pub(super) fn settle(&mut self, place: usize, outcome: Outcome) {
        let kept = &mut self.trace.attempts[place].outcome;
        if *kept != Outcome::Succeeded {
            *kept = outcome;
        }
    }

    /// The addresses that the tool has taken.
    pub(super) fn bound(&self) -> impl Iterator<Item = (Transport, &str)> {
        self.trace.attempts.iter().filter_map(|attempt| match (attempt.act, attempt.outcome) {
            (Act::Bind(transport), Outcome::Succeeded) => Some((transport, attempt.target.as_str())),
            _ => None,
        })
    }

    /// A client may knock before the tool's own server is up, so that is sorted out only here.
    pub(super) fn trace(&self) -> Trace {
        let port = |address: &str| {
            let address = address.parse::<SocketAddr>().ok()?;
            (address.ip().is_loopback() || address.ip().is_unspecified()).then_some(address.port())
        };
        let ports: Vec<_> = self.bound().filter_map(|(transport, address)| Some((transport, port(address)?))).collect();
        let mut trace = self.trace.clone();
        for attempt in &mut trace.attempts {
            // The C library sorts a name's addresses by connecting a UDP socket to each, whatever the port is for.
            if let (Act::Connect(Reach::Other, transport), Some(port)) = (attempt.act, port(&attempt.target))
                && (ports.contains(&(transport, port))
                    || attempt.call == "connect"
                        && transport == Transport::Udp
                        && ports.contains(&(Transport::Tcp, port)))
            {
                attempt.act = Act::Connect(Reach::Own, transport);
            }
        }
        trace
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flooded(zone: Zone) -> Trace {
        let mut log = Log::default();
        for number in 0..=MOST_WEIGHTY {
            let (program, call, target) = ("p".into(), "open".into(), number.to_string());
            log.add(Attempt { program, call, act: Act::Write(zone), target, outcome: Outcome::Unfinished });
        }
        log.trace()
    }

    #[test]
    fn writes_in_the_root_are_counted_once_the_log_is_full() {
        let trace = flooded(Zone::Root);
        assert_eq!((trace.attempts.len(), trace.writes_in_root), (MOST_ORDINARY, MOST_WEIGHTY as u64 + 1));
        assert!(trace.blind_spots.is_empty());
    }

    #[test]
    fn a_stray_write_is_never_dropped_in_silence() {
        let trace = flooded(Zone::Host);
        assert_eq!((trace.attempts.len(), trace.blind_spots.len()), (MOST_WEIGHTY, 1));
    }
}
