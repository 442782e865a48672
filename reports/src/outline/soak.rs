//! The figures of a soak, in words.

use bytesize::ByteSize;

use super::words::{count, duration, some_of};
use super::{Detail, Entry, Tone};
use crate::{Incidents, Latency, RunRecord, Soak};

pub(crate) const SOAK_TITLE: &str = "Soak";
const MOST_NAMES: usize = 4;

pub(super) fn entry(record: &RunRecord) -> Option<Entry> {
    let soak = record.soak.as_ref()?;
    let planned = soak.planned_ms.filter(|planned| *planned > soak.duration_ms);
    let text = format!(
        "{} in {}{}; {:.1} in flight on average, for a target of {} (expected concurrency {})",
        count(soak.calls as usize, "call"),
        duration(soak.duration_ms),
        planned.map(|planned| format!(" of {}", duration(planned))).unwrap_or_default(),
        soak.held_concurrency,
        soak.target_concurrency,
        soak.expected_concurrency
    );
    let details = Detail::list([
        ("seen", soak.incidents.iter().filter(|_| soak.calls > 0).map(incidents).collect()),
        ("latency", soak.latency.iter().map(latency).collect()),
        (
            "harness",
            soak.harness_peak_memory.iter().map(|peak| format!("at most {} resident", ByteSize(*peak))).collect(),
        ),
        ("no call", uncalled(soak).into_iter().collect()),
        ("seed", soak.seed.iter().map(u64::to_string).collect()),
    ]);
    Some(Entry { label: "SOAK", tone: Tone::Neutral, text, details })
}

/// Only what was seen: the results say whether each could have been.
fn incidents(incidents: &Incidents) -> String {
    let seen = incidents.named().into_iter().filter(|(_, calls)| *calls > 0);
    let seen: Vec<_> = seen.map(|(name, calls)| format!("{name} in {}", count(calls as usize, "call"))).collect();
    if seen.is_empty() { "no incident".to_owned() } else { seen.join(", ") }
}

fn latency(Latency { p50_ms, p90_ms, p99_ms, max_ms }: &Latency) -> String {
    format!("median {p50_ms:.1} ms, p90 {p90_ms:.1} ms, p99 {p99_ms:.1} ms, longest {max_ms:.1} ms")
}

fn uncalled(soak: &Soak) -> Option<String> {
    let ids: Vec<_> = soak.workloads.iter().filter(|it| it.calls == 0).map(|it| it.id.as_str()).collect();
    let (some, all) = (ids.len(), soak.workloads.len());
    (some > 0).then(|| format!("{some} of {all} workloads: {}", some_of(ids, MOST_NAMES)))
}
