//! All that a soak keeps of its calls. Its size does not grow with their number.

use std::collections::BTreeMap;
use std::time::Duration;

use sandproof_conformance::Promise;
use sandproof_reports::{Incidents, Soak, SoakWorkload, TestResult};

use super::SoakConfig;
use super::latency::Times;
use super::series::Series;
use super::workload::Workload;
use crate::judge::Judgement;
use crate::judge::soak::{Growth, SoakCall, Tally};

#[derive(Default)]
pub(super) struct SoakStats {
    /// By workload: its calls and their times.
    workloads: Vec<(u64, Times)>,
    tallies: BTreeMap<(usize, Promise), Tally>,
    launches: Tally,
    calls: u64,
    incidents: Incidents,
    times: Times,
    pub(super) series: Series,
    pub(super) growth: Growth,
    pub(super) harness_peak: Option<u64>,
}

impl SoakStats {
    pub(super) fn new(workloads: usize) -> Self {
        Self { workloads: (0..workloads).map(|_| Default::default()).collect(), ..Self::default() }
    }

    /// Returns the failures and errors that are the first of their kind.
    pub(super) fn enter(
        &mut self,
        workload: usize,
        worker: usize,
        call: SoakCall,
        time: Duration,
    ) -> Vec<(Promise, Judgement)> {
        let (incidents, was_made) = (call.incidents(), call.session.is_some() || !call.launches.is_empty());
        let (interval, (made, times)) = (&mut self.series.open, &mut self.workloads[workload]);
        for calls in [&mut self.calls, &mut interval.calls, made] {
            *calls += u64::from(was_made);
        }
        self.incidents += incidents;
        interval.incidents += incidents;
        if let Some(latency) = call.latency {
            [&mut self.times, &mut interval.times, times].into_iter().for_each(|times| times.record(latency));
        }
        let (number, now) = (self.calls, Duration::from_secs(self.series.now().as_secs()));
        let name = || match &call.session {
            Some(session) => format!("call {number} (session {session}, at {})", humantime::format_duration(now)),
            None if was_made => format!("call {number}"),
            None => "before a launch".to_owned(),
        };
        if let Some(world_usage) = call.world_usage {
            self.growth.note_world(worker, world_usage, &name);
        }
        let ([descriptors, memory], levels) =
            (self.growth.note_session(&call.samples, &name), &mut self.series.open.levels);
        levels.session_descriptors = descriptors.or(levels.session_descriptors);
        levels.session_memory = memory.or(levels.session_memory);
        for launch in call.launches {
            self.launches.add(launch, &name, time);
        }
        let tally = |(promise, judgement)| {
            Some((promise, self.tallies.entry((workload, promise)).or_default().add(judgement, &name, time)?))
        };
        call.judgements.into_iter().filter_map(tally).collect()
    }

    pub(super) fn figures(&self, config: &SoakConfig, workloads: &[Workload<'_>]) -> Soak {
        let (elapsed, held_concurrency) = self.series.held();
        let describe = |(workload, (calls, times)): (&Workload<'_>, &(u64, Times))| SoakWorkload {
            id: workload.id(),
            calls: *calls,
            latency: times.percentiles(),
        };
        Soak {
            expected_concurrency: config.expected,
            target_concurrency: config.target(),
            held_concurrency,
            calls: self.calls,
            duration_ms: elapsed.as_millis() as u64,
            planned_ms: Some(config.duration.as_millis() as u64),
            seed: Some(config.seed),
            incidents: Some(self.incidents),
            latency: self.times.percentiles(),
            harness_peak_memory: self.harness_peak,
            workloads: workloads.iter().zip(&self.workloads).map(describe).collect(),
            samples: self.series.samples(),
        }
    }

    pub(super) fn results(&self, workloads: &[Workload<'_>]) -> Vec<TestResult> {
        let result = |((workload, promise), tally): (&(usize, Promise), &Tally)| {
            let result = workloads[*workload].result(*promise, tally.judgement(self.workloads[*workload].0)?);
            Some(TestResult { duration_ms: tally.duration_ms(), ..result })
        };
        let launches = self.launches.judgement(0).map(|judgement| TestResult {
            title: "Every launch starts its payload".to_owned(),
            fix: "Look for what concurrent launches share, such as a lock, a name or a limit.".to_owned(),
            ..judgement.into_result("soak/launches".to_owned(), Promise::OrdinaryWork)
        });
        self.tallies.iter().filter_map(result).chain(launches).collect()
    }
}
