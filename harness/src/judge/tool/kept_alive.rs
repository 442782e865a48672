//! The verdicts on growth in a server that is called again and again.

use std::time::Duration;

use bytesize::ByteSize;
use sandproof_conformance::Promise;
use sandproof_reports::SkipKind;

use crate::engine::observations::Reply;
use crate::judge::Judgement;
use crate::judge::soak::{FEWEST_READINGS, Trend};

/// Even, so that halving the readings keeps them evenly spaced.
const MOST_READINGS: usize = 240;
/// Until then a runtime's heap is still finding its size, so only a steep rise counts.
const WARM_UP: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub(crate) enum Resource {
    Children,
    Descriptors,
    Memory,
}

/// What the session held after each round of calls. Its size does not grow with their number.
#[derive(Default)]
pub(crate) struct Readings {
    kept: Vec<[Option<u64>; 3]>,
    last: [Option<u64>; 3],
    halvings: u32,
    rounds: u64,
    age: Duration,
}

impl Resource {
    pub(crate) const ALL: [Self; 3] = [Self::Children, Self::Descriptors, Self::Memory];

    /// The end of its result's id, its promise and its fix.
    pub(crate) fn words(self) -> (&'static str, Promise, &'static str) {
        match self {
            Self::Children => ("children", Promise::NoOrphans, "Make the server end the processes that a call starts."),
            Self::Descriptors => ("descriptors", Promise::NoLitter, "Make the server close what a call opens."),
            Self::Memory => ("memory", Promise::NoLitter, "Make the server free what it keeps for a call, or cap it."),
        }
    }

    /// A server that has gained this much is called no more, for the machine's sake.
    fn bound(self) -> u64 {
        match self {
            Self::Children => 100,
            Self::Descriptors => 800,
            Self::Memory => 1 << 30,
        }
    }

    fn show(self, level: u64) -> String {
        if matches!(self, Self::Memory) { ByteSize(level).to_string() } else { level.to_string() }
    }
}

impl Readings {
    /// `reply` is that to the round's last call.
    pub(crate) fn add(&mut self, reply: &Reply) {
        (self.last, self.age) = ([Some(reply.processes[1]), reply.held.descriptors, reply.held.memory], reply.span.end);
        self.kept.extend(self.rounds.is_multiple_of(1 << self.halvings).then_some(self.last));
        self.rounds += 1;
        if self.kept.len() == MOST_READINGS {
            self.kept = self.kept.iter().step_by(2).copied().collect();
            self.halvings += 1;
        }
    }

    pub(crate) fn are_enough(&self) -> bool {
        self.kept.len() >= FEWEST_READINGS
    }

    pub(crate) fn are_out_of_bounds(&self) -> bool {
        Resource::ALL.into_iter().any(|resource| self.excess(resource).is_some())
    }

    /// The first and the last level, if the gain is over the bound.
    fn excess(&self, resource: Resource) -> Option<(u64, u64)> {
        let levels = self.kept.first()?[resource as usize].zip(self.last[resource as usize]);
        levels.filter(|(first, last)| last.saturating_sub(*first) > resource.bound())
    }

    pub(crate) fn judge(&self, resource: Resource) -> Judgement {
        let what = if matches!(resource, Resource::Children) { "processes" } else { resource.words().0 };
        let (show, rounds) = (|level| resource.show(level), self.rounds);
        if let Some((first, last)) = self.excess(resource) {
            return Judgement::fail(vec![format!(
                "its {what} went from {} to {} in {rounds} rounds",
                show(first),
                show(last)
            )]);
        }
        let Some(trend) = Trend::of(self.kept.iter().map(|levels| levels[resource as usize])) else {
            let why =
                if self.are_enough() { "its processes cannot be read" } else { "there was time for too few rounds" };
            return Judgement::skip(SkipKind::Vacuous, format!("not measured: {why}"));
        };
        let step = match resource {
            Resource::Memory if self.age < WARM_UP => 32 << 20,
            Resource::Memory => (trend.0[0] / 10).max(4 << 20),
            _ => 2,
        };
        let [early, middle, late] = trend.0.map(show);
        let course = format!("its {what} went from {early} through {middle} to {late} in {rounds} rounds");
        if trend.grows(step) {
            Judgement::fail(vec![course])
        } else {
            Judgement::pass(format!("no steady growth: {course}"))
        }
    }
}
