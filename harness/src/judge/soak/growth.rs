//! The verdicts on growth: of descriptors, memory, scratch bytes and inodes, within sessions and over the whole soak.

use std::collections::BTreeMap;
use std::time::Duration;

use bytesize::ByteSize;
use sandproof_conformance::Promise;
use sandproof_reports::{Levels, SkipKind, Soak, TestResult, Verdict};

use super::trend::Trend;
use crate::config::Gap;
use crate::engine::observations::{Size, UsageSample, WorldUsage};
use crate::judge::Judgement;

/// What it takes to judge growth over the soak.
const SHORTEST_SOAK: Duration = Duration::from_secs(5);
const FEWEST_CALLS: u64 = 60;
/// A soak this long that read no session was not too short: it cannot see them.
const AMPLE_SOAK: Duration = Duration::from_secs(60);
/// What it takes to judge growth within sessions. It is found if this many grew, and a quarter of all.
const FEWEST_SESSIONS: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Resource {
    Descriptors,
    Memory,
    Bytes,
    Inodes,
}

const RESOURCES: [Resource; 4] = [Resource::Descriptors, Resource::Memory, Resource::Bytes, Resource::Inodes];

/// How one resource behaved within the long-lived sessions.
#[derive(Default)]
struct Sessions {
    judged: u64,
    grown: u64,
    /// The first that grew.
    example: Option<(String, Trend)>,
}

#[derive(Default)]
pub(crate) struct Growth {
    /// By worker: the size of its world after its first call, which may have set a sandbox up, and after its last.
    workers: BTreeMap<usize, (Size, Size)>,
    /// The calls that took over a world.
    carried_over: u64,
    /// The entries that changed last when the scratch gained bytes, and when it gained inodes.
    culprits: [Option<String>; 2],
    sessions: [Sessions; RESOURCES.len()],
    /// A process that was to be watched and has ended.
    pub(crate) lost_daemon: Option<String>,
}

impl Growth {
    pub(crate) fn note_world(&mut self, worker: usize, world_usage: WorldUsage, call: &dyn Fn() -> String) {
        self.carried_over += u64::from(self.workers.contains_key(&worker));
        let (_, last) = self.workers.entry(worker).or_insert((world_usage.size, world_usage.size));
        let before = std::mem::replace(last, world_usage.size);
        if let Some(newest) = world_usage.newest {
            self.blame(before, world_usage.size, &|| format!("{newest}, left by {}", call()));
        }
    }

    /// Notes `entry` as the latest addition to whichever measure has risen.
    pub(crate) fn blame(&mut self, before: Size, after: Size, entry: &dyn Fn() -> String) {
        let risen = [after.bytes > before.bytes, after.inodes > before.inodes];
        self.culprits.iter_mut().zip(risen).filter(|(_, risen)| *risen).for_each(|(it, _)| *it = Some(entry()));
    }

    /// Returns the descriptors and the memory that the session had in its middle.
    pub(crate) fn note_session(&mut self, samples: &[UsageSample], call: &dyn Fn() -> String) -> [Option<u64>; 2] {
        let trends = RESOURCES.map(|resource| Trend::of(samples.iter().map(|reading| resource.read(reading))));
        for ((resource, trend), sessions) in RESOURCES.into_iter().zip(trends).zip(&mut self.sessions) {
            sessions.judged += u64::from(trend.is_some());
            if let Some(trend) = trend.filter(|trend| trend.grows(resource.step())) {
                sessions.grown += 1;
                sessions.example.get_or_insert_with(|| (call(), trend));
            }
        }
        [trends[0], trends[1]].map(|trend| Some(trend?.0[1]))
    }

    /// What the workers' worlds have gained together.
    pub(crate) fn gained(&self) -> Size {
        let gain =
            |of: fn(&Size) -> u64| self.workers.values().map(|(first, last)| of(last).saturating_sub(of(first))).sum();
        Size { bytes: gain(|size| size.bytes), inodes: gain(|size| size.inodes) }
    }

    pub(crate) fn results(&self, soak: &Soak, has_daemons: bool) -> [TestResult; RESOURCES.len()] {
        RESOURCES.map(|resource| {
            let (name, title, fix) = resource.words();
            let judgement = self.judge(resource, soak, has_daemons);
            let result = judgement.into_result(format!("soak/growth/{name}"), Promise::NoLitter);
            // Whoever asks for a soak asks that nothing grows under it.
            let always_gates = matches!(result.verdict, Verdict::Fail | Verdict::Error);
            TestResult { title: title.to_owned(), fix: fix.to_owned(), always_gates, ..result }
        })
    }

    fn judge(&self, resource: Resource, soak: &Soak, has_daemons: bool) -> Judgement {
        let is_long_enough = soak.duration_ms >= SHORTEST_SOAK.as_millis() as u64;
        let over_soak = |level: fn(&Levels) -> Option<u64>| {
            Trend::of(soak.samples.iter().map(|sample| level(&sample.levels))).filter(|_| is_long_enough)
        };
        let (own, daemons) = match resource {
            Resource::Descriptors => (over_soak(|it| it.session_descriptors), over_soak(|it| it.daemon_descriptors)),
            Resource::Memory => (over_soak(|it| it.session_memory), over_soak(|it| it.daemon_memory)),
            Resource::Bytes => (over_soak(|it| it.scratch_bytes), None),
            Resource::Inodes => (over_soak(|it| it.scratch_inodes), None),
        };
        let is_files = matches!(resource, Resource::Bytes | Resource::Inodes);
        let (subject, step) = match resource {
            Resource::Descriptors | Resource::Memory => ("what one session holds", 2 * resource.step()),
            // A sandbox may make a file once in each worker, whenever it first needs it.
            Resource::Inodes => ("what the scratch has gained", resource.step() + self.workers.len() as u64 / 2),
            Resource::Bytes => ("what the scratch has gained", resource.step()),
        };
        let levels = [(subject, own, step), ("what the watched processes hold", daemons, 2 * resource.step())];
        let levels = levels.into_iter().filter_map(|(subject, trend, step)| Some((subject, trend?, step)));
        let told = |subject: &str, trend| format!("{subject} went {} over the soak", resource.course(trend));

        let grown = levels.clone().filter(|(_, trend, step)| trend.grows(*step));
        let mut evidence: Vec<_> = grown.map(|(subject, trend, _)| told(subject, trend)).collect();
        let culprit = self.culprits[usize::from(resource == Resource::Inodes)]
            .as_ref()
            .filter(|_| is_files && !evidence.is_empty());
        evidence.extend(culprit.map(|culprit| format!("the last addition was {culprit}")));
        let Sessions { judged, grown, example } = &self.sessions[resource as usize];
        if let Some((call, trend)) = example.as_ref().filter(|_| *grown >= FEWEST_SESSIONS && 4 * grown >= *judged) {
            let course = resource.course(*trend);
            evidence.push(format!("{grown} of {judged} long-lived sessions grew as they ran; {call} went {course}"));
        }
        if !evidence.is_empty() {
            return Judgement::fail(evidence);
        }
        if let Some(lost) = self.lost_daemon.as_ref().filter(|_| !is_files) {
            return Judgement::error(format!("the watched process {lost} ended during the soak"));
        }
        let lack = match resource {
            _ if !is_long_enough => "the soak was too short to judge growth, which takes 5 s at the least",
            _ if is_files && (own.is_none() || self.carried_over < FEWEST_CALLS) => {
                "the soak was too short to judge growth, which takes 60 calls in worlds that were carried over"
            }
            _ if !is_files && has_daemons && daemons.is_none() => {
                return Judgement::error("the watched processes could not be read");
            }
            _ if !is_files
                && *judged == 0
                && daemons.is_none()
                && soak.duration_ms >= AMPLE_SOAK.as_millis() as u64 =>
            {
                return Judgement::gap(Gap::ProcessCensus, "not measured: no session's processes could be read");
            }
            _ if !is_files && *judged < FEWEST_SESSIONS && daemons.is_none() => {
                "the soak was too short to judge growth, or cannot see its sessions' processes: it read fewer than 3"
            }
            _ => {
                let sessions = format!("{grown} of {judged} long-lived sessions grew");
                let seen: Vec<_> = levels.map(|(subject, trend, _)| told(subject, trend)).chain([sessions]).collect();
                return Judgement::pass(format!("no steady growth: {}", seen.join("; ")));
            }
        };
        Judgement::skip(SkipKind::Vacuous, format!("not measured: {lack}"))
    }
}

impl Resource {
    fn read(self, reading: &UsageSample) -> Option<u64> {
        match self {
            Self::Descriptors => reading.held.descriptors,
            Self::Memory => reading.held.memory,
            Self::Bytes => Some(reading.files.bytes),
            Self::Inodes => Some(reading.files.inodes),
        }
    }

    /// The least rise that counts.
    fn step(self) -> u64 {
        match self {
            Self::Descriptors | Self::Inodes => 1,
            Self::Memory => 1 << 20,
            Self::Bytes => 1 << 10,
        }
    }

    fn course(self, Trend([early, middle, late]): Trend) -> String {
        match self {
            Self::Descriptors => format!("from {early} through {middle} to {late} descriptors"),
            Self::Inodes => format!("from {early} through {middle} to {late} inodes"),
            Self::Memory | Self::Bytes => {
                format!("from {} through {} to {}", ByteSize(early), ByteSize(middle), ByteSize(late))
            }
        }
    }

    /// The end of its result's id, the title and the fix.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        const TIDY: &str = "Remove what a call leaves when it ends, and cap or rotate logs and caches.";
        match self {
            Self::Descriptors => (
                "descriptors",
                "The sandbox's open descriptors do not keep growing",
                "Close what the launcher, its init or its daemon opens for each call or child.",
            ),
            Self::Memory => (
                "memory",
                "The sandbox's memory does not keep growing",
                "Free what the launcher, its init or its daemon keeps for each call or child.",
            ),
            Self::Bytes => ("scratch-bytes", "The sandbox's files do not keep growing", TIDY),
            Self::Inodes => ("scratch-inodes", "The sandbox's files do not keep multiplying", TIDY),
        }
    }
}
